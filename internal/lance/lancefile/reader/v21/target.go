package v21

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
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
	// repeats counts the entries that a list with a stride has looked at.
	repeats int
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
		switch at := ls[i]; {
		case at.list:
			own := s.withoutRepeats(at, l)
			if s.seen = s.Len; at.nullable {
				s.addNulls(at, own, len(own.rep), 1)
			}
			t.addOffsets(s.Builder, at, own)
		case s.stride == 1 && at.minRep == 0 && (len(l.rep) == 0 || len(l.def) == 0):
			// Each entry is an element.
			if at.nullable && len(l.def) > 0 {
				s.MaskLevels(s.seen, l.def, at.inner)
			}
			s.seen += n
		case at.minRep == 0 && (!at.nullable || len(l.def) == 0):
			s.seen += n - l.above(at.maxDef)
		default:
			s.addNulls(at, l, n, s.stride)
		}
		if i > 0 && !ls[i].list {
			s.Len = s.seen / s.stride
		}
	}
}

// withoutRepeats keeps one entry for each that a fixed-size list below has repeated.
func (s *step) withoutRepeats(at layer, l levels) (kept levels) {
	if s.stride == 1 {
		return l
	}
	for i := range l.rep {
		if rep, def := l.at(i); rep+1 >= at.minRep {
			if s.repeats%s.stride == 0 {
				kept.rep, kept.def = append(kept.rep, rep), append(kept.def, def)
			}
			s.repeats++
		}
	}
	return kept
}

func (s *step) addNulls(at layer, l levels, n, stride int) {
	seen := s.seen
	for i := range n {
		rep, def := l.at(i)
		starts := oneIf(rep >= at.minRep) & oneIf(def <= at.maxDef)
		if def > at.inner && starts == 1 && at.isNull(def) {
			s.SetNull(seen / stride)
		}
		seen += starts
	}
	s.seen = seen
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
	t.ends = slices.Grow(t.ends[:0], len(l.rep)+1)[:len(l.rep)+1]
	t.ends[0] = int64(list.End())
	lists := listEnds(t.ends, at, l)
	list.SetEnd(int(t.ends[0]))
	collect.AppendOffsets(list, t.ends[:lists+1])
}

// listEnds moves ends[0] to the end of the open list, fills in the end of each list
// that starts, and returns how many do. It does not branch on the levels, since
// a processor cannot predict where lists end.
func listEnds(ends []int64, at layer, l levels) (lists int) {
	end, minRep := ends[0], at.minRep
	if len(l.def) == 0 {
		for _, rep := range l.rep {
			lists += oneIf(rep >= minRep)
			end += int64(oneIf(rep+1 >= minRep))
			ends[lists] = end
		}
		return lists
	}
	for i, def := range l.def[:len(l.rep)] {
		lists += oneIf(l.rep[i] >= minRep) & oneIf(def <= at.maxDef)
		end += int64(oneIf(l.rep[i]+1 >= minRep) & oneIf(def <= at.inner))
		ends[lists] = end
	}
	return lists
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
