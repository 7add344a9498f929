// Package rowids says which rows a table has and where they are: deletion
// files, stable row ids, and the moves that a fragment-reuse index records.
//
// A row's address is its fragment's id in the high 32 bits and its physical
// offset in the low 32. A stable row id stays with the row when it moves. The
// old copy of an updated row keeps the id too, and is marked as deleted.
package rowids

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// Address returns the address of a physical row.
func Address(fragment, offset uint32) uint64 { return uint64(fragment)<<32 | uint64(offset) }

// Sequence holds the ids of one fragment's physical rows.
type Sequence struct {
	runs []run
	rows uint64
}

// run holds the ids of neighbouring rows: those in list, or else those from
// first up to end that are in present and not in holes.
type run struct {
	offset, rows uint64
	first, end   uint64
	holes        []uint64
	present      *ranked
	list         []uint64
}

// Decode parses the ids as a manifest stores them.
func Decode(data []byte) (*Sequence, error) {
	var stored tablepb.RowIds
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	s := &Sequence{}
	for _, p := range stored.Runs {
		r, err := decodeRun(p)
		if err != nil {
			return nil, err
		}
		if r.rows > math.MaxUint32-s.rows {
			return nil, errors.New("more ids than a fragment can have rows")
		}
		s.add(r)
	}
	return s, nil
}

func (s *Sequence) add(r run) {
	if r.rows > 0 {
		r.offset = s.rows
		s.runs, s.rows = append(s.runs, r), s.rows+r.rows
	}
}

// Append adds the ids of further rows, and keeps no reference to them.
func (s *Sequence) Append(ids []uint64) {
	// Below this length, a list is smaller than a run of its own.
	const worthARun = 32
	listed := 0
	for start, end := 0, 1; start < len(ids); start, end = end, end+1 {
		for end < len(ids) && ids[end] == ids[end-1]+1 {
			end++
		}
		if end-start >= worthARun && ids[start] <= ids[end-1] {
			s.add(listRun(slices.Clone(ids[listed:start])))
			s.add(run{rows: uint64(end - start), first: ids[start], end: ids[end-1] + 1})
			listed = end
		}
	}
	s.add(listRun(slices.Clone(ids[listed:])))
}

func listRun(ids []uint64) run { return run{rows: uint64(len(ids)), list: ids} }

func decodeRun(p *tablepb.IdRun) (run, error) {
	switch form := p.GetForm().(type) {
	case *tablepb.IdRun_Span_:
		return holedRun(form.Span.Start, form.Span.End, nil)
	case *tablepb.IdRun_Holed_:
		holes, err := decodeNumbers(form.Holed.Holes)
		if err != nil {
			return run{}, err
		}
		return holedRun(form.Holed.Start, form.Holed.End, holes)
	case *tablepb.IdRun_Masked_:
		return maskedRun(form.Masked)
	case *tablepb.IdRun_Ascending:
		ids, err := decodeNumbers(form.Ascending)
		return listRun(ids), err
	case *tablepb.IdRun_Unordered:
		ids, err := decodeNumbers(form.Unordered)
		return listRun(ids), err
	}
	return run{}, errors.New("a run of ids has an unknown encoding")
}

func holedRun(first, end uint64, holes []uint64) (run, error) {
	if end < first {
		return run{}, fmt.Errorf("ids run backwards from %d to %d", first, end)
	}
	slices.Sort(holes)
	for i, hole := range holes {
		if hole < first || hole >= end || (i > 0 && hole == holes[i-1]) {
			return run{}, fmt.Errorf("hole %d is repeated or outside ids %d to %d", hole, first, end)
		}
	}
	return run{rows: end - first - uint64(len(holes)), first: first, end: end, holes: holes}, nil
}

func maskedRun(p *tablepb.IdRun_Masked) (run, error) {
	span := p.End - p.Start
	if p.End < p.Start || span > 8*uint64(len(p.Present)) {
		return run{}, fmt.Errorf("a mask of %d bytes does not fit ids %d to %d", len(p.Present), p.Start, p.End)
	}
	words := make([]uint64, (span+63)/64)
	for i, b := range p.Present[:(span+7)/8] {
		words[i/8] |= uint64(b) << (i % 8 * 8)
	}
	if span%64 != 0 {
		words[len(words)-1] &= 1<<(span%64) - 1
	}
	present := newRanked(words)
	return run{rows: present.count, first: p.Start, end: p.End, present: present}, nil
}

func decodeNumbers(p *tablepb.Numbers) ([]uint64, error) {
	packed, width := p.GetEight(), 8
	if p.GetTwo() != nil {
		packed, width = p.GetTwo(), 2
	} else if p.GetFour() != nil {
		packed, width = p.GetFour(), 4
	}
	if packed == nil || len(packed.Data)%width != 0 {
		return nil, errors.New("a list of ids is cut short or has an unknown encoding")
	}
	numbers := make([]uint64, len(packed.Data)/width)
	var word [8]byte
	for i := range numbers {
		copy(word[:width], packed.Data[i*width:])
		numbers[i] = packed.Base + binary.LittleEndian.Uint64(word[:])
	}
	return numbers, nil
}

// Len returns the number of rows.
func (s *Sequence) Len() int64 { return int64(s.rows) }

// Fill writes the ids of the rows from offset on, all of which must exist.
func (s *Sequence) Fill(dst []uint64, offset uint64) {
	i := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].offset > offset }) - 1
	for ; len(dst) > 0; i++ {
		r := &s.runs[i]
		skip := offset - r.offset
		n := min(uint64(len(dst)), r.rows-skip)
		r.fill(dst[:n], skip)
		dst, offset = dst[n:], offset+n
	}
}

func (r *run) fill(dst []uint64, skip uint64) {
	switch {
	case r.list != nil:
		copy(dst, r.list[skip:])
	case r.present != nil:
		r.present.fill(dst, skip, r.first)
	default:
		passed := sort.Search(len(r.holes), func(i int) bool { return r.holes[i]-r.first-uint64(i) > skip })
		id, holes := r.first+skip+uint64(passed), r.holes[passed:]
		for i := range dst {
			for len(holes) > 0 && holes[0] == id {
				id, holes = id+1, holes[1:]
			}
			dst[i] = id
			id++
		}
	}
}

// find returns the row offset of an id between first and end.
func (r *run) find(id uint64) (uint32, bool) {
	if r.present != nil {
		rank, ok := r.present.rank(id - r.first)
		return uint32(r.offset + rank), ok
	}
	passed, isHole := slices.BinarySearch(r.holes, id)
	return uint32(r.offset + id - r.first - uint64(passed)), !isHole
}

// EncodeNew returns the stored ids and row versions of a fragment whose rows
// are all new at the given table version.
func EncodeNew(firstID, rows, version uint64) (ids, versions []byte, err error) {
	span := func(start uint64) *tablepb.IdRun {
		return &tablepb.IdRun{Form: &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{Start: start, End: start + rows}}}
	}
	if ids, err = proto.Marshal(&tablepb.RowIds{Runs: []*tablepb.IdRun{span(firstID)}}); err != nil {
		return nil, nil, err
	}
	versions, err = proto.Marshal(&tablepb.RowVersions{Runs: []*tablepb.RowVersions_Run{{Rows: span(0), Version: version}}})
	return ids, versions, err
}
