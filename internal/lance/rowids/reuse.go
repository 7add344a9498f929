package rowids

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// Members returns the ids of one side of a compaction.
func Members(members []*tablepb.ReuseLog_Member) *roaring.Bitmap {
	ids := roaring.New()
	for _, m := range members {
		ids.Add(uint32(m.Id))
	}
	return ids
}

// Coverage returns the fragments that a segment covers after the compactions in
// log. A compaction's output is covered only if all its input was; whole is
// false if that cost the segment some of its rows.
func Coverage(log *tablepb.ReuseLog, stored *roaring.Bitmap) (covered *roaring.Bitmap, whole bool) {
	covered, whole = stored.Clone(), true
	for _, compaction := range log.GetCompactions() {
		for _, group := range compaction.Groups {
			before := Members(group.Before)
			switch covered.AndCardinality(before) {
			case 0:
				continue
			case before.GetCardinality():
				covered.Or(Members(group.After))
			default:
				whole = false
			}
			covered.AndNot(before)
		}
	}
	return covered, whole
}

// LeadingTo returns the part of log by which rows came into the given fragments.
func LeadingTo(log *tablepb.ReuseLog, fragments *roaring.Bitmap) *tablepb.ReuseLog {
	wanted, part := fragments.Clone(), &tablepb.ReuseLog{}
	for _, compaction := range slices.Backward(log.GetCompactions()) {
		kept := &tablepb.ReuseLog_Compaction{TableVersion: compaction.TableVersion}
		for _, group := range compaction.Groups {
			if wanted.Intersects(Members(group.After)) {
				wanted.Or(Members(group.Before))
				kept.Groups = append(kept.Groups, group)
			}
		}
		if kept.Groups != nil {
			part.Compactions = append(part.Compactions, kept)
		}
	}
	slices.Reverse(part.Compactions)
	return part
}

// Moves translates the addresses of rows that compaction moved. The rows that
// survived, taken fragment by fragment, fill the new fragments in order.
type Moves struct {
	sources map[uint32]*source
	// denseWords counts the words of the sources that are held as plain bit sets.
	denseWords uint64
}

// maxDenseWords bounds what is spent on speed: a few bytes of a log can stand for
// a bit set of 512 MiB.
const maxDenseWords = 1 << 23

// source is one fragment that was compacted.
type source struct {
	// step orders the compactions, so that a damaged log cannot send a row in circles.
	step int
	rows uint64
	// rank returns how many rows before an offset were moved, and whether it was.
	rank func(offset uint64) (uint64, bool)
	// earlier counts the rows that the group moved before this fragment's.
	earlier uint64
	targets *targets
}

type targets struct {
	ids  []uint32
	ends []uint64
}

// NewMoves prepares the translation that log describes.
func NewMoves(log *tablepb.ReuseLog) (*Moves, error) {
	m := &Moves{sources: map[uint32]*source{}}
	for step, compaction := range log.GetCompactions() {
		for _, group := range compaction.Groups {
			if err := m.addGroup(step, group); err != nil {
				return nil, fmt.Errorf("compaction of fragments %v: %w", Members(group.Before), err)
			}
		}
	}
	return m, nil
}

func (m *Moves) addGroup(step int, group *tablepb.ReuseLog_Group) error {
	moved, err := DecodeAddresses(group.Moved)
	if err != nil {
		return err
	}
	to := &targets{}
	var rowsIn, rowsOut uint64
	for _, f := range group.After {
		rowsOut += f.PhysicalRows
		to.ids, to.ends = append(to.ids, uint32(f.Id)), append(to.ends, rowsOut)
	}
	for _, f := range group.Before {
		offsets := cmp.Or(moved[uint32(f.Id)], roaring.New())
		if !offsets.IsEmpty() && uint64(offsets.Maximum()) >= f.PhysicalRows {
			return fmt.Errorf("fragment %d has no row %d", f.Id, offsets.Maximum())
		}
		m.sources[uint32(f.Id)] = &source{step: step, rows: f.PhysicalRows, rank: m.ranker(offsets), earlier: rowsIn, targets: to}
		rowsIn += offsets.GetCardinality()
	}
	if rowsIn != rowsOut || !slices.IsSorted(to.ends) {
		return fmt.Errorf("%d rows went in and %d came out", rowsIn, rowsOut)
	}
	return nil
}

func (m *Moves) ranker(offsets *roaring.Bitmap) func(uint64) (uint64, bool) {
	if words := m.denseWords + offsets.DenseSize(); words <= maxDenseWords {
		m.denseWords = words
		return newRanked(offsets.ToDense()).rank
	}
	return func(offset uint64) (uint64, bool) {
		return offsets.Rank(uint32(offset)) - 1, offsets.Contains(uint32(offset))
	}
}

// DecodeAddresses parses the standard 64-bit Roaring format: a u64 count, then for
// each fragment its u32 id and a Roaring bitmap of offsets.
func DecodeAddresses(data []byte) (map[uint32]*roaring.Bitmap, error) {
	r := bytes.NewReader(data)
	var count uint64
	err := binary.Read(r, binary.LittleEndian, &count)
	offsets := map[uint32]*roaring.Bitmap{}
	for ; err == nil && count > 0; count-- {
		var fragment uint32
		if err = binary.Read(r, binary.LittleEndian, &fragment); err == nil {
			offsets[fragment], err = readBitmap(r)
		}
	}
	return offsets, err
}

// Rows returns the physical rows that a compacted fragment had, or 0 for any other.
func (m *Moves) Rows(fragment uint32) uint64 {
	if s := m.sources[fragment]; s != nil {
		return s.rows
	}
	return 0
}

// Translate returns where a row is now, or false if a compaction left it out.
func (m *Moves) Translate(address uint64) (uint64, bool) {
	for step := -1; ; {
		s := m.sources[uint32(address>>32)]
		if s == nil || s.step <= step {
			return address, true
		}
		rank, ok := s.rank(uint64(uint32(address)))
		if !ok {
			return 0, false
		}
		rank += s.earlier
		i, _ := slices.BinarySearch(s.targets.ends, rank+1)
		if i > 0 {
			rank -= s.targets.ends[i-1]
		}
		address, step = Address(s.targets.ids[i], uint32(rank)), s.step
	}
}
