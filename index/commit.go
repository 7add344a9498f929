package index

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Commit adds segments to the index of the given name, in one transaction, and
// returns the new version. They replace the index's segments that they cover
// whole, and the others stay. If the index has them all already, it returns table.
//
// It refuses segments that overlap each other or part of an existing one, mix
// types or columns, lack files, show damage when read, or were built from data
// that has changed since. It never replaces an index that serves other queries.
func Commit(ctx context.Context, table *lanceio.Table, name string, segments []Segment) (*lanceio.Table, error) {
	committed, err := commit(ctx, (*lance.Table)(table), name, segments)
	return (*lanceio.Table)(committed), err
}

func commit(ctx context.Context, table *lance.Table, name string, segments []Segment) (*lance.Table, error) {
	if err := table.CheckOpen(); err != nil {
		return nil, err
	}
	if name == "" || len(segments) == 0 {
		return nil, errors.New("a commit needs an index name and at least one segment")
	}
	existing, err := indexmeta.Segments(ctx, table)
	if err != nil {
		return nil, err
	}
	var change lance.CreateIndex
	var given []lance.IndexSegment
	for _, segment := range segments {
		i := slices.IndexFunc(existing, func(s lance.IndexSegment) bool { return s.UUID == segment.UUID })
		switch {
		case i < 0:
			added, err := unchanged(ctx, table, segment)
			if err != nil {
				return nil, err
			}
			added.Name = name
			given, change.Add = append(given, added), append(change.Add, added)
		case existing[i].Name == name:
			given, existing = append(given, existing[i]), slices.Delete(existing, i, i+1)
		default:
			return nil, fmt.Errorf("segment %s is already part of index %q", segment.UUID, existing[i].Name)
		}
	}
	covered, err := indexmeta.Disjoint(given)
	if err != nil {
		return nil, err
	}
	existing = slices.DeleteFunc(existing, func(s lance.IndexSegment) bool { return s.Name != name })
	var kept []lance.IndexSegment
	if change.Remove, kept, err = indexmeta.Displace(existing, covered); err != nil {
		return nil, err
	}
	kind, stored, err := checkFit(ctx, table, slices.Concat(given, kept), len(given))
	if err != nil {
		return nil, err
	}
	if len(change.Add) == 0 {
		return table, nil
	}
	if err := checkStale(ctx, table, kind, stored, segments, change.Add); err != nil {
		return nil, err
	}
	if err := checkChange(ctx, table, kind, stored, change); err != nil {
		return nil, err
	}
	change.Traits = kind.Traits().Traits
	return table.Commit(ctx, lance.Transaction{Operation: change})
}

// unchanged returns a segment's metadata, if it is still right for table.
func unchanged(ctx context.Context, table *lance.Table, s Segment) (lance.IndexSegment, error) {
	if err := indexmeta.CheckDescription(s); err != nil {
		return lance.IndexSegment{}, err
	}
	if _, ok := table.ColumnByID(s.FieldID); !ok {
		return lance.IndexSegment{}, fmt.Errorf("segment %s is on column %q, which the table no longer has", s.UUID, s.Column)
	}
	changes, err := indexmeta.Changes(ctx, table, s)
	if err == nil && len(changes) > 0 {
		err = fmt.Errorf("the data of segment %s has changed since version %d, so build it again: %s", s.UUID, s.StampedAt, changes[0])
	}
	return indexmeta.Metadata(s), err
}

// checkFit checks that segments can form one index, and that the first n have their files.
func checkFit(ctx context.Context, table *lance.Table, segments []lance.IndexSegment, n int) (indexkind.Kind, []indexkind.Stored, error) {
	kind, err := registry.Require(ctx, table, segments[0])
	if err != nil {
		return nil, nil, fmt.Errorf("segment %s cannot be checked here: %w", segments[0].UUID, err)
	}
	if err := indexmeta.CheckFiles(ctx, table, segments[:n]); err != nil {
		return nil, nil, err
	}
	column, _ := table.ColumnByID(segments[0].FieldIDs[0])
	stored, _, err := indexmeta.Stored(ctx, table, kind, column, segments)
	return kind, stored, err
}

// checkChange checks what the removed segments serve, and reads the added ones.
func checkChange(ctx context.Context, table *lance.Table, kind indexkind.Kind, all []indexkind.Stored, change lance.CreateIndex) error {
	column, _ := table.ColumnByID(change.Add[0].FieldIDs[0])
	for _, segment := range change.Remove {
		if err := indexmeta.Complete(ctx, table, &segment); err != nil {
			return err
		}
		if err := indexmeta.CheckReplaceable(table, kind, column, indexmeta.PathOf(change.Add[0]), segment); err != nil {
			return err
		}
	}
	for _, segment := range all {
		if !slices.ContainsFunc(change.Add, func(s lance.IndexSegment) bool { return s.UUID == segment.UUID }) {
			continue
		}
		if err := indexmeta.CheckEntries(ctx, kind, column, segment); err != nil {
			return fmt.Errorf("segment %s cannot be committed: %w", segment.UUID, err)
		}
	}
	return nil
}

// checkStale refuses to put a segment beside one that covers rows for which it
// may hold old entries. all is the index as it would be.
func checkStale(
	ctx context.Context, table *lance.Table, kind indexkind.Kind, all []indexkind.Stored, given []Segment, added []lance.IndexSegment,
) error {
	stale, err := indexmeta.NewStale(ctx, table, kind, added[0].Name, added[0].FieldIDs[0])
	if err != nil {
		return err
	}
	everything, fresh, isAdded := roaring.New(), roaring.New(), map[string]bool{}
	for _, segment := range all {
		everything.Or(segment.Fragments)
	}
	for _, segment := range added {
		fresh.Or(segment.Fragments)
		isAdded[segment.UUID] = true
	}
	// The stamps of a segment as it was built vouch for all of its addresses.
	asBuilt := map[string]bool{}
	for _, segment := range given {
		asBuilt[segment.UUID] = segment.StampedAt == segment.DatasetVersion
	}
	for _, segment := range all {
		others := fresh
		if isAdded[segment.UUID] {
			if asBuilt[segment.UUID] && !segment.HoldsRowIDs {
				continue
			}
			others = roaring.AndNot(everything, segment.Fragments)
		}
		if mayHold, err := stale.MayHoldStaleEntries(ctx, segment, others); err != nil {
			return err
		} else if mayHold {
			return fmt.Errorf("segment %s may hold old values of rows that another segment covers, which queries would match: "+
				"merge it, alone or with others, and commit the result along with the rest", segment.UUID)
		}
	}
	return nil
}

// Drop removes an index, and returns the new version. Its files stay for older
// versions, until Lance's clean-up removes those.
func Drop(ctx context.Context, table *lanceio.Table, name string) (*lanceio.Table, error) {
	read := (*lance.Table)(table)
	segments, err := indexmeta.Existing(ctx, read, name)
	if err != nil {
		return nil, err
	}
	committed, err := read.Commit(ctx, lance.Transaction{Operation: lance.CreateIndex{Remove: segments}})
	return (*lanceio.Table)(committed), err
}
