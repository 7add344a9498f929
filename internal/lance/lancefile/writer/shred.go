package writer

import (
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// source is one Arrow array. Its methods take indexes as the array's users see them.
type source struct {
	arrow.ArrayData
	offset int
	// validity is nil if nothing is null.
	validity []byte
	// main holds the values, keys or offsets.
	main []byte
	// One of these is main again, if that holds offsets.
	narrow []int32
	large  []int64
}

func newSource(data arrow.ArrayData) source {
	s := source{ArrayData: data, offset: data.Offset()}
	if s.main = s.buffer(1); data.NullN() != 0 {
		s.validity = s.buffer(0)
	}
	switch storage(data.DataType()).ID() {
	case arrow.LIST, arrow.MAP, arrow.STRING, arrow.BINARY:
		s.narrow = arrow.GetData[int32](s.main)
	case arrow.LARGE_LIST, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		s.large = arrow.GetData[int64](s.main)
	}
	return s
}

func (s *source) buffer(i int) []byte {
	if buffers := s.Buffers(); i < len(buffers) && buffers[i] != nil && buffers[i].Len() > 0 {
		return buffers[i].Bytes()
	}
	return nil
}

func (s *source) valid(i int) bool {
	return s.validity == nil || bitutil.BitIsSet(s.validity, s.offset+i)
}

// start returns where a list or variable value begins.
func (s *source) start(i int) int {
	if s.large != nil {
		return int(s.large[s.offset+i])
	}
	return int(s.narrow[s.offset+i])
}

type run struct {
	start, end int
	valid      bool
}

// runs divides a range into stretches that are all valid or all null.
func (s *source) runs(start, end int) iter.Seq[run] {
	return func(yield func(run) bool) {
		for start < end {
			r := run{start, end, s.valid(start)}
			if s.validity != nil {
				r.end = s.runEnd(start, end, r.valid)
			}
			if !yield(r) {
				return
			}
			start = r.end
		}
	}
}

func (s *source) runEnd(i, end int, valid bool) int {
	var whole byte
	if valid {
		whole = 0xFF
	}
	for i < end && s.valid(i) == valid {
		if at := s.offset + i; s.validity[at/8] == whole {
			i += 8 - at%8
		} else {
			i++
		}
	}
	return min(i, end)
}

// shredder copies one column of a batch into its stage, and records the nesting
// as levels. A repetition level says how many lists start at a value, and a
// definition level which field on the path is null or empty, if any.
type shredder struct {
	*column
	// sources has the array of each step of the path.
	sources []source
	// inner has the arrays inside a vector, or a dictionary's values.
	inner []source
	// numbers are those of the dictionary's values in the stage, once they are there.
	numbers []uint32
}

func newShredder(c *column, data arrow.ArrayData) *shredder {
	s := &shredder{column: c, sources: []source{newSource(data)}}
	for _, step := range c.path[1:] {
		data = data.Children()[step.child]
		s.sources = append(s.sources, newSource(data))
	}
	for range c.shape.dims {
		data = data.Children()[0]
		s.inner = append(s.inner, newSource(data))
	}
	if c.shape.keys != nil {
		s.inner = append(s.inner, newSource(data.Dictionary()))
	}
	return s
}

// below returns the range of the next step's array that a range at depth covers.
func (s *shredder) below(depth, start, end int) (int, int) {
	src, step := &s.sources[depth], &s.path[depth]
	if step.list {
		return src.start(start), src.start(end)
	}
	return src.offset + start, src.offset + end
}

// weigh returns about how many bytes the given rows will add to the stage.
func (s *shredder) weigh(start, end int) (weight int) {
	last := len(s.path) - 1
	for depth := 0; depth < last && start < end; depth++ {
		if s.path[depth].list {
			weight += 4 * (end - start)
		}
		start, end = s.below(depth, start, end)
	}
	if start == end {
		return weight
	}
	src := &s.sources[last]
	switch {
	case s.shape.members != nil:
		return weight + s.shape.weighPacked(src, start, end)
	case s.shape.kind != variable:
		return weight + (end-start)*max(1, s.shape.size)
	}
	return weight + 4*(end-start) + src.start(end) - src.start(start)
}

// shred takes a range of the array at the given depth. Its first value starts at
// repetition level rep.
func (s *shredder) shred(depth, start, end int, rep uint16) error {
	step := &s.path[depth]
	for r := range s.sources[depth].runs(start, end) {
		var err error
		switch {
		case !r.valid || depth == len(s.path)-1 && s.shape.kind == nulls:
			err = s.addNulls(depth, r.end-r.start, rep)
		case depth == len(s.path)-1:
			err = s.addValues(r.start, r.end, rep)
		case step.list && !s.unnested:
			err = s.addLists(depth, r.start, r.end, rep)
		default:
			from, to := s.below(depth, r.start, r.end)
			err = s.shred(depth+1, from, to, rep)
		}
		if err != nil {
			return err
		}
		rep = step.rep
	}
	return nil
}

func (s *shredder) addLists(depth, start, end int, rep uint16) error {
	step, lists, items := &s.path[depth], &s.sources[depth], &s.sources[depth+1]
	// Plain items are copied for many lists at once, each of which then gets its first level.
	plain := depth+2 == len(s.path) && items.validity == nil && s.shape.keys == nil && s.shape.kind != nulls
	for i := start; i < end; rep = step.rep {
		first, level := i, s.staged.levels
		for i++; plain && i < end && lists.start(i-1) < lists.start(i) && lists.start(i) < lists.start(i+1); {
			i++
		}
		from, to := s.below(depth, first, i)
		if from == to {
			s.addLevels(1, rep, rep, step.null+1)
		} else if err := s.shred(depth+1, from, to, rep); err != nil {
			return err
		}
		for list := first + 1; list < i; list++ {
			s.staged.rep[level+lists.start(list)-from] = step.rep
		}
	}
	return nil
}

func (s *shredder) addNulls(depth, n int, rep uint16) error {
	step := &s.path[depth]
	switch {
	case !step.field.Nullable && step.field.Type.ID() != arrow.NULL:
		return fmt.Errorf("field %q is not nullable, but holds a null", step.field.Name)
	case s.unnested && step.field.Type.ID() == arrow.STRUCT && step.field.BlobType() == nil:
		return errors.New("file version 2.0 cannot hold a null struct; 2.1 can")
	case s.unnested && step.list:
		return nil
	}
	s.addLevels(n, rep, step.rep, step.null)
	if step.rep == 0 {
		s.staged.addEmpty(n)
	}
	return nil
}

// addLevels records n values, of which the first has its own repetition level.
func (s *shredder) addLevels(n int, firstRep, rep, def uint16) {
	st := s.staged
	if s.maxRep() > 0 {
		st.rep = appendCopies(st.rep, rep, n)
		st.rep[st.levels] = firstRep
	}
	st.def = appendLazily(st.def, st.levels, def, n)
	st.levels += n
}

func (s *shredder) addValues(start, end int, rep uint16) error {
	src := &s.sources[len(s.path)-1]
	if s.shape.keys != nil {
		return s.addKeys(src, start, end, rep)
	}
	if s.addLevels(end-start, rep, 0, 0); s.shape.members != nil {
		return s.staged.addPacked(src, start, end)
	}
	s.staged.copyFrom(src, s.inner, start, end)
	return nil
}

// addEmpty adds the slots of n nulls.
func (v *values) addEmpty(n int) {
	if v.kind == variable {
		v.offsets = appendCopies(v.offsets, uint32(len(v.data)), n)
	}
	v.data = appendCopies(v.data, 0, n*v.size)
	for depth, flags := range v.itemNulls {
		v.itemNulls[depth] = appendLazily(flags, v.n*v.items(depth), 0, n*v.items(depth))
	}
	v.n += n
}

// copyFrom adds a range of valid values. inner has the arrays inside a vector.
func (v *values) copyFrom(src *source, inner []source, start, end int) {
	before := v.n
	v.n += end - start
	for depth, size := range v.dims {
		start, end, src = (src.offset+start)*size, (src.offset+end)*size, &inner[depth]
		for r := range src.runs(start, end) {
			var flag byte
			if !r.valid {
				flag = 1
			}
			v.itemNulls[depth] = appendLazily(v.itemNulls[depth], before*v.items(depth)+r.start-start, flag, r.end-r.start)
		}
	}
	switch v.kind {
	case fixed:
		v.data = append(reserve(v.data, (end-start)*v.itemSize), src.main[(src.offset+start)*v.itemSize:(src.offset+end)*v.itemSize]...)
	case booleans:
		var added []byte
		v.data, added = extend(v.data, end-start)
		for i := range added {
			at := src.offset + start + i
			added[i] = src.main[at/8] >> (at % 8) & 1
		}
	case listLengths:
		for i := start; i < end; i++ {
			v.data = le.AppendUint64(reserve(v.data, 8), uint64(src.start(i+1)-src.start(i)))
		}
	case variable:
		if src.large != nil {
			copyVariable(v, src.large[src.offset+start:src.offset+end+1], src.buffer(2))
		} else {
			copyVariable(v, src.narrow[src.offset+start:src.offset+end+1], src.buffer(2))
		}
	}
}

func copyVariable[O int32 | int64](v *values, offsets []O, data []byte) {
	shift := uint32(len(v.data)) - uint32(offsets[0])
	data = data[offsets[0]:offsets[len(offsets)-1]]
	v.data = append(reserve(v.data, len(data)), data...)
	var added []uint32
	v.offsets, added = extend(v.offsets, len(offsets)-1)
	for i, end := range offsets[1:] {
		added[i] = uint32(end) + shift
	}
}
