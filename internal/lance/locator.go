package lance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Locator finds the rows that an index segment's entries stand for, and tells
// the dead entries from the living. It is safe for concurrent use.
type Locator struct {
	// stable is set if ids are stable row ids, and the rest if they are addresses.
	stable     *rowids.Index
	moves      *rowids.Moves
	fragments  rowids.ByFragment[liveRows]
	translated bool
}

type liveRows struct {
	physical uint32
	// deleted is nil if no row is.
	deleted *roaring.Bitmap
	// words is deleted again as plain bits, where it has so many that searching it is slow.
	words []uint64
}

func (r *liveRows) isDeleted(offset uint32) bool {
	if r.words != nil {
		return int(offset/64) < len(r.words) && r.words[offset/64]>>(offset%64)&1 != 0
	}
	return r.deleted != nil && r.deleted.Contains(offset)
}

// Locator prepares to look up the ids that a segment stores. Set idsAreAddresses
// for a kind of index that stores addresses even where row ids are stable.
//
// A segment with nothing but Fragments set gives a lookup of this version's own
// row ids in those fragments. On an excerpt, only its fragments have live rows.
func (t *Table) Locator(ctx context.Context, segment IndexSegment, idsAreAddresses bool) (*Locator, error) {
	if segment.Fragments == nil {
		return nil, fmt.Errorf("segment %q has no set of fragments", segment.UUID)
	}
	l := &Locator{}
	covered := segment.Fragments
	if segment.UUID != "" {
		var err error
		if covered, err = l.followCompactions(ctx, t, segment); err != nil {
			return nil, err
		}
	}
	stable := t.HasStableRowIDs() && !idsAreAddresses
	fragments, err := t.loadRows(ctx, covered, stable)
	if err != nil {
		return nil, err
	}
	if stable {
		l.stable = rowids.NewIndex(fragments)
		return l, nil
	}
	byID := map[uint32]*liveRows{}
	for _, f := range fragments {
		rows := &liveRows{physical: uint32(t.fragments[f.ID].PhysicalRows)}
		if !f.Deleted.IsEmpty() {
			rows.deleted = f.Deleted
		}
		if f.Deleted.DenseSize() < 16*f.Deleted.GetCardinality() {
			rows.words = f.Deleted.ToDense()
		}
		byID[f.ID] = rows
	}
	l.fragments = rowids.NewByFragment(byID)
	return l, nil
}

// followCompactions sets up translation, and returns what the segment covers after it.
func (l *Locator) followCompactions(ctx context.Context, t *Table, segment IndexSegment) (*roaring.Bitmap, error) {
	log, err := t.reuseLog(ctx)
	if err != nil {
		return nil, err
	}
	covered, _ := rowids.Coverage(log, segment.Fragments)
	if log = rowids.LeadingTo(log, covered); len(log.Compactions) == 0 {
		return covered, nil
	}
	if l.moves, err = rowids.NewMoves(log); err != nil {
		return nil, fmt.Errorf("the fragment-reuse index of table %s is damaged: %w", t.root, err)
	}
	l.translated = !covered.Equals(segment.Fragments) ||
		slices.ContainsFunc(log.Compactions, func(c *tablepb.ReuseLog_Compaction) bool { return segment.TableVersion <= c.TableVersion })
	return covered, nil
}

// loadRows reads the deletions, and perhaps the row ids, of those fragments that exist.
func (t *Table) loadRows(ctx context.Context, ids *roaring.Bitmap, withRowIDs bool) ([]rowids.Fragment, error) {
	var fragments []rowids.Fragment
	for _, f := range t.manifest.Fragments {
		if ids.Contains(uint32(f.Id)) {
			fragments = append(fragments, rowids.Fragment{ID: uint32(f.Id)})
		}
	}
	return fragments, store.InParallel(ctx, len(fragments), smallReads, func(ctx context.Context, i int) (err error) {
		f, stored := &fragments[i], t.fragments[fragments[i].ID]
		if f.Deleted, err = t.readDeletions(ctx, stored); err == nil && withRowIDs {
			f.IDs, err = t.readRowIDs(ctx, stored)
		}
		return inFragment(stored, err)
	})
}

// Locate returns the present address of the row that the segment calls id. It
// is ok only for a live row in a fragment that the segment covers.
func (l *Locator) Locate(id uint64) (address uint64, ok bool) {
	if l.stable != nil {
		return l.stable.Find(id)
	}
	if l.moves != nil {
		if id, ok = l.moves.Translate(id); !ok {
			return 0, false
		}
	}
	rows, offset := l.fragments.Get(uint32(id>>32)), uint32(id)
	if rows == nil || offset >= rows.physical || rows.isDeleted(offset) {
		return 0, false
	}
	return id, true
}

// End returns the address after the last that a fragment has, or had before a
// compaction. It is for a locator that translates.
func (l *Locator) End(fragment uint32) uint64 {
	return uint64(fragment)<<32 + max(uint64(l.rowsOf(fragment).physical), l.moves.Rows(fragment))
}

// Translates reports whether compaction has moved rows that the segment covers,
// so that it holds addresses from before. Ranges of addresses then mean nothing.
func (l *Locator) Translates() bool { return l.translated }

// Relocation returns where a compaction takes the addresses that a locator of addresses gives.
func (l *Locator) Relocation(groups []rowids.Group) *rowids.Relocation {
	return rowids.NewRelocation(groups, func(id uint32) *roaring.Bitmap { return l.rowsOf(id).deleted })
}

func (l *Locator) rowsOf(fragment uint32) *liveRows {
	return cmp.Or(l.fragments.Get(fragment), &liveRows{})
}

// LocateAfter is [Locator.Locate] for the address that a row has after a compaction.
func (l *Locator) LocateAfter(groups []rowids.Group) func(id uint64) (address uint64, ok bool) {
	relocation := l.Relocation(groups)
	return func(id uint64) (address uint64, ok bool) {
		if l.moves != nil {
			if id, ok = l.moves.Translate(id); !ok {
				return 0, false
			}
		}
		fragment, offset := uint32(id>>32), uint32(id)
		rows := l.fragments.Get(fragment)
		if rows == nil || offset >= rows.physical {
			return 0, false
		} else if moved := relocation.Fragment(fragment); moved != nil {
			return moved.Address(offset)
		}
		return id, !rows.isDeleted(offset)
	}
}
