package structural

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lancefile/reader/collect"
)

// target is where one read of one leaf goes.
type target struct {
	// values is the leaf's builder.
	values *collect.Builder
	// steps are the leaf and its ancestors, innermost first like layers.
	steps []step
	// owned is how many steps this leaf fills. All leaves of a struct carry the
	// levels of the struct and of what is above it, and the first leaf's are used.
	owned int
	ends  []int64
}

type step struct {
	*collect.Builder
	// stride is how many entries make one element: more than 1 at and above a
	// fixed-size list of structs, whose levels are repeated for each struct.
	stride int
	seen   int
}

func newTarget(root *collect.Builder, route []int) *target {
	t := &target{values: root, steps: make([]step, len(route)+1), owned: len(route) + 1}
	for depth, child := range route {
		t.steps[len(route)-depth].Builder = t.values
		if t.values = t.values.Children[child]; child > 0 {
			t.owned = len(route) - depth
		}
	}
	t.steps[0] = step{Builder: t.values, stride: 1}
	for i := 1; i < len(t.steps); i++ {
		t.steps[i].stride = t.steps[i-1].stride
		if fixed, ok := t.steps[i].ValueType().(*arrow.FixedSizeListType); ok {
			t.steps[i].stride *= int(fixed.Len())
		}
	}
	return t
}

// check compares a page's layers with the field's type.
func (t *target) check(ls layers) error {
	fits := len(ls) == len(t.steps)
	for i := 0; fits && i < len(ls); i++ {
		fits = ls[i].list == (i > 0 && t.steps[i].Kind() == collect.List)
	}
	if !fits {
		return fmt.Errorf("the page's %d layers do not fit the type %s", len(ls), t.steps[len(t.steps)-1].ValueType())
	}
	return nil
}

// add records the nulls and the list offsets of n entries. The caller appends
// their leaf values afterwards.
func (t *target) add(ls layers, l levels, n int) {
	for i := range t.owned {
		s := &t.steps[i]
		if ls[i].list {
			t.addOffsets(s.Builder, ls[i], l)
		}
		if len(l.rep) == 0 && s.stride == 1 {
			if ls[i].nullable && len(l.def) > 0 {
				s.MaskLevels(s.seen, l.def, ls[i].inner)
			}
			s.seen += n
		} else {
			s.addNulls(ls[i], l, n)
		}
		if i > 0 && !ls[i].list {
			s.Len = s.seen / s.stride
		}
	}
}

func (s *step) addNulls(at layer, l levels, n int) {
	if at.minRep == 0 && len(l.def) == 0 {
		s.seen += n
		return
	}
	for i := range n {
		rep, def := l.at(i)
		if rep < at.minRep || def > at.maxDef {
			continue
		}
		if at.isNull(def) {
			s.SetNull(s.seen / s.stride)
		}
		s.seen++
	}
}

func (l levels) at(i int) (rep, def uint16) {
	if i < len(l.rep) {
		rep = l.rep[i]
	}
	if i < len(l.def) {
		def = l.def[i]
	}
	return rep, def
}

// addOffsets lets the first entries continue the list that was started last.
func (t *target) addOffsets(list *collect.Builder, at layer, l levels) {
	ends, end := t.ends[:0], int64(list.End())
	for i := range l.rep {
		rep, def := l.at(i)
		if rep >= at.minRep && def <= at.maxDef {
			ends = append(ends, end)
		}
		if rep >= at.minRep-1 && def <= at.inner {
			end++
		}
	}
	t.ends = append(ends, end)
	list.SetEnd(int(t.ends[0]))
	collect.AppendOffsets(list, t.ends)
}
