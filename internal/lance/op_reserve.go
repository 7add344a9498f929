package lance

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// ReserveFragments sets this many fragment ids aside. They are the ones just below
// the NextFragmentID of the version that it makes.
type ReserveFragments uint32

func (ReserveFragments) check(context.Context, *Table) error { return nil }

func (op ReserveFragments) apply(_ context.Context, d *draft) error {
	last := nextFragmentID(d.next.Manifest) + uint64(op) - 1
	if last > math.MaxUint32 {
		return errors.New("the table has used up its fragment ids")
	}
	d.next.Manifest.MaxFragmentId = new(uint32(last))
	d.next.Transaction.Operation = &tablepb.Transaction_ReserveFragments{ReserveFragments: &tablepb.Transaction_Reserve{Fragments: uint32(op)}}
	return nil
}

// StillReserves reports whether some ids, which a transaction reserved in an earlier
// version, are still set aside and have not been used.
func (t *Table) StillReserves(ctx context.Context, transaction string, version uint64, first uint32, count int) bool {
	before, err := t.open(ctx, version-1)
	if err != nil || version > t.Version() || uint64(first)+uint64(count) > nextFragmentID(t.manifest) {
		return false
	}
	if own, err := before.FindCommit(ctx, transaction); err != nil || own.Version() != version {
		return false
	}
	// An overwrite or a restore may give the ids out again.
	h := newHistory(before, "")
	if _, err := h.reachNewest(ctx); err != nil || (conflict.Race{Read: before.state(), Latest: h.latest.state(), History: h.changes}).CheckTable() != nil {
		return false
	}
	return !slices.ContainsFunc(h.latest.manifest.Fragments, func(f *tablepb.Fragment) bool { return f.Id-uint64(first) < uint64(count) })
}
