package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Rewrite commits a compaction: it replaces fragments and index segments together.
//
// Rows that others have deleted or updated meanwhile are marked as deleted in the
// new fragments. A group whose columns or indexes have changed is left out, and
// that is a conflict only if a new segment holds its new addresses.
type Rewrite struct {
	// Groups have reserved ids for the fragments After, which Fragments holds.
	Groups    []rowids.Group
	Fragments map[uint32]NewFragment
	Swaps     []SegmentSwap
	// FileVersion is that of the new data files. If it is not the table's, the groups must have all fragments.
	FileVersion lancefile.Version
}

// SegmentSwap replaces segments of one index with one that has all their entries.
type SegmentSwap struct {
	Old []string
	// New has the fragments that the old ones covered in the version read.
	New IndexSegment
}

func (op Rewrite) check(ctx context.Context, read *Table) error {
	for _, group := range op.Groups {
		var rows int64
		for _, before := range group.Before {
			f, _ := read.Fragment(before.ID)
			rows += f.PhysicalRows - f.DeletedRows
		}
		for _, after := range group.After {
			if rows -= op.Fragments[after.ID].Rows; op.Fragments[after.ID].Rows != after.Rows {
				return fmt.Errorf("new fragment %d has %d rows, and should have %d", after.ID, op.Fragments[after.ID].Rows, after.Rows)
			}
		}
		if rows != 0 {
			return fmt.Errorf("the group of fragment %d would lose %d rows", group.Before[0].ID, rows)
		}
	}
	fragments := slices.Collect(maps.Values(op.Fragments))
	return store.InParallel(ctx, len(fragments)+len(op.Swaps), smallReads, func(ctx context.Context, i int) error {
		if i >= len(fragments) {
			return read.checkSegmentFiles(ctx, op.Swaps[i-len(fragments)].New)
		}
		path := read.root.Join(manifest.DataDir, fragments[i].File)
		info, err := path.Stat(ctx)
		if err == nil && info.Size != fragments[i].Size {
			err = fmt.Errorf("%s has %d bytes, and should have %d", path, info.Size, fragments[i].Size)
		}
		return err
	})
}

func memberIDs(members []rowids.Member) *roaring.Bitmap {
	ids := roaring.New()
	for _, m := range members {
		ids.Add(m.ID)
	}
	return ids
}

func (op Rewrite) apply(ctx context.Context, d *draft) error {
	if err := d.checkFileVersion(); err != nil {
		return err
	}
	if !proto.Equal(d.read.reuseIndex(), d.latest.reuseIndex()) {
		return errclass.Conflictf("another writer changed the fragment-reuse index")
	}
	segments, err := d.latest.Coverage(ctx)
	if err != nil {
		return err
	}
	obstacles, swapped, err := d.race.RebaseRewrite(op.change(segments))
	if err != nil {
		return err
	}
	txn := &tablepb.Transaction_Compact{}
	d.next.Transaction.Operation = &tablepb.Transaction_Compact_{Compact: txn}
	var groups []rowids.Group
	for i, group := range op.Groups {
		if obstacles[i] != "" {
			continue
		}
		replaced, err := op.replaceGroup(ctx, d, group)
		if err != nil {
			return err
		}
		groups, txn.Groups = append(groups, group), append(txn.Groups, replaced)
	}
	if err := op.setFragments(d, txn.Groups); err != nil {
		return err
	}
	for i, swap := range op.Swaps {
		if swapped[i] {
			if segments, err = swap.apply(d, txn, segments, groups); err != nil {
				return err
			}
		}
	}
	return d.moveCoverage(segments, groups)
}

func (op Rewrite) change(segments []conflict.Coverage) conflict.RewriteChange {
	change := conflict.RewriteChange{Segments: segments}
	for _, group := range op.Groups {
		change.Groups = append(change.Groups, memberIDs(group.Before))
	}
	for _, swap := range op.Swaps {
		described := conflict.Swap{Old: swap.Old}
		for _, s := range segments {
			for i, group := range change.Groups {
				if !s.HoldsRowIDs && slices.Contains(swap.Old, s.UUID) && swap.New.Fragments.Intersects(group) {
					described.Groups = append(described.Groups, i)
				}
			}
		}
		change.Swaps = append(change.Swaps, described)
	}
	return change
}

// replaceGroup describes a group's new fragments, less the rows that are no longer live.
func (op Rewrite) replaceGroup(ctx context.Context, d *draft, group rowids.Group) (*tablepb.Transaction_Compact_Group, error) {
	deleted, err := d.deletedSince(ctx, group)
	if err != nil {
		return nil, err
	}
	replaced := &tablepb.Transaction_Compact_Group{}
	for _, before := range group.Before {
		if f := d.latest.fragments[before.ID]; f != nil {
			replaced.Before = append(replaced.Before, f)
		}
	}
	for _, after := range group.After {
		if d.latest.fragments[after.ID] != nil || uint64(after.ID) >= nextFragmentID(d.latest.manifest) {
			return nil, errclass.Conflictf("fragment id %d is no longer reserved", after.ID)
		}
		f := op.Fragments[after.ID].proto(after.ID, op.FileVersion)
		if rows := deleted[after.ID]; rows != nil && rows.GetCardinality() == f.PhysicalRows {
			continue
		} else if rows != nil {
			if f.Deletions, err = d.writeDeletions(ctx, after.ID, rows); err != nil {
				return nil, err
			}
		}
		replaced.After = append(replaced.After, f)
	}
	return replaced, nil
}

// deletedSince returns the offsets in each new fragment of the rows that have been
// deleted from the old ones since they were read.
func (d *draft) deletedSince(ctx context.Context, group rowids.Group) (map[uint32]*roaring.Bitmap, error) {
	offsets := map[uint32]*roaring.Bitmap{}
	for _, member := range group.Before {
		was, now := d.read.fragments[member.ID], d.latest.fragments[member.ID]
		if now != nil && proto.Equal(was.Deletions, now.Deletions) {
			continue
		}
		earlier, err := d.read.readDeletions(ctx, was)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errclass.Conflictf("rows of fragment %d were deleted, and version %d has been cleaned up", member.ID, d.read.Version())
		} else if err != nil {
			return nil, inFragment(was, err)
		}
		since := roaring.Flip(roaring.New(), 0, was.PhysicalRows)
		if now != nil {
			if since, err = d.latest.readDeletions(ctx, now); err != nil {
				return nil, inFragment(now, err)
			}
		}
		if since.AndCardinality(earlier) != earlier.GetCardinality() {
			return nil, errclass.Conflictf("deleted rows of fragment %d have come back", member.ID)
		}
		moves := rowids.NewRelocation([]rowids.Group{group}, func(id uint32) *roaring.Bitmap {
			return map[uint32]*roaring.Bitmap{member.ID: earlier}[id]
		})
		for offset := range roaring.Values(roaring.AndNot(since, earlier)) {
			address, _ := moves.Fragment(member.ID).Address(offset)
			id := uint32(address >> 32)
			if offsets[id] == nil {
				offsets[id] = roaring.New()
			}
			offsets[id].Add(uint32(address))
		}
	}
	return offsets, nil
}

// writeDeletions leaves its file to a clean-up if the commit fails.
func (d *draft) writeDeletions(ctx context.Context, fragment uint32, rows *roaring.Bitmap) (*tablepb.DeletionFile, error) {
	file := &tablepb.DeletionFile{Format: tablepb.DeletionFile_ROARING, ReadVersion: d.latest.Version(), Id: rand.Uint64(), Rows: rows.GetCardinality()}
	data, err := rows.ToBytes()
	if err != nil {
		return nil, err
	}
	d.next.Manifest.ReaderFlags |= manifest.FlagDeletions
	d.next.Manifest.WriterFlags |= manifest.FlagDeletions
	return file, d.latest.root.Join(manifest.DeletionsDir, manifest.DeletionFileName(uint64(fragment), file)).Put(ctx, data)
}

// setFragments keeps the fragments in the order of their ids, as stock Lance requires.
func (op Rewrite) setFragments(d *draft, groups []*tablepb.Transaction_Compact_Group) error {
	m, removed := d.next.Manifest, map[uint64]bool{}
	for _, group := range groups {
		for _, f := range group.Before {
			removed[f.Id] = true
		}
		m.Fragments = append(m.Fragments, group.After...)
	}
	m.Fragments = slices.DeleteFunc(m.Fragments, func(f *tablepb.Fragment) bool { return removed[f.Id] })
	slices.SortFunc(m.Fragments, func(a, b *tablepb.Fragment) int { return cmp.Compare(a.Id, b.Id) })
	used, err := fileVersionsInUse(m)
	switch uniform := !slices.ContainsFunc(used, func(v lancefile.Version) bool { return v != op.FileVersion }); {
	case err != nil:
		return err
	case uniform:
		m.ReaderFlags &^= manifest.FlagMixedFileVersions
		m.WriterFlags &^= manifest.FlagMixedFileVersions
	case op.FileVersion != d.latest.fileVersion:
		return errclass.Conflictf("another writer left files of version %s, so the table cannot move to %s yet", d.latest.fileVersion, op.FileVersion)
	}
	if m.FileFormat = (&tablepb.FileFormat{Name: "lance", Version: string(op.FileVersion)}); d.latest.fileVersion == lancefile.Legacy {
		for _, field := range m.Fields {
			field.LegacyDictionary = nil // its values are in the data files now
		}
	}
	return nil
}

// apply puts the new segment in the place of the first old one, covering what they
// all do. It returns segments after the same change.
func (swap SegmentSwap) apply(d *draft, txn *tablepb.Transaction_Compact, segments []conflict.Coverage, groups []rowids.Group) ([]conflict.Coverage, error) {
	isOld := func(s conflict.Coverage) bool { return slices.Contains(swap.Old, s.UUID) }
	merged := segments[slices.IndexFunc(segments, isOld)]
	merged.UUID, merged.Fragments = swap.New.UUID, roaring.New()
	for _, s := range segments {
		if isOld(s) {
			merged.Fragments.Or(s.Fragments)
		}
	}
	if !merged.HoldsRowIDs {
		merged.Fragments.And(swap.New.Fragments)
	}
	// Stock Lance masks the entries of a fragment that is gone only if the segment still names it.
	for _, group := range groups {
		if before := memberIDs(group.Before); swap.New.Fragments.Intersects(before) {
			merged.Fragments.Or(before)
		}
	}
	segment := swap.New
	segment.Fragments, segment.TableVersion, segment.CreatedAt = merged.Fragments, d.read.Version(), time.Now()
	stored, err := encodeSegment(segment)
	if err != nil {
		return nil, err
	}
	wasOld := func(p *tablepb.IndexSegment) bool { return slices.Contains(swap.Old, storedUUID(p)) }
	for _, p := range d.next.Indexes {
		if wasOld(p) {
			txn.Swaps = append(txn.Swaps, &tablepb.Transaction_Compact_Swap{
				Before: p.Uuid, After: stored.Uuid, Details: stored.Details, IndexVersion: uint32(segment.IndexVersion), Files: stored.Files,
			})
		}
	}
	d.next.Indexes[slices.IndexFunc(d.next.Indexes, wasOld)] = stored
	d.next.Indexes = slices.DeleteFunc(d.next.Indexes, wasOld)
	return append(slices.DeleteFunc(segments, isOld), merged), nil
}

// moveCoverage has each segment that covered a group cover its new fragments instead.
func (d *draft) moveCoverage(segments []conflict.Coverage, groups []rowids.Group) (err error) {
	swappedIn := func(s conflict.Coverage) bool { return !d.latest.hasSegment(IndexSegment{UUID: s.UUID}) }
	for _, s := range segments {
		covered := s.Fragments.Clone()
		for _, group := range groups {
			covers := func(m rowids.Member) bool {
				return covered.Contains(m.ID) && (d.latest.fragments[m.ID] != nil || swappedIn(s))
			}
			if slices.ContainsFunc(group.Before, covers) {
				covered.AndNot(memberIDs(group.Before))
				covered.Or(memberIDs(group.After))
			}
		}
		if covered.Equals(s.Fragments) {
			continue
		}
		at := slices.IndexFunc(d.next.Indexes, func(p *tablepb.IndexSegment) bool { return storedUUID(p) == s.UUID })
		d.next.Indexes[at] = proto.CloneOf(d.next.Indexes[at])
		if d.next.Indexes[at].Fragments, err = covered.ToBytes(); err != nil {
			return err
		}
	}
	return nil
}

// Coverage returns the fragments of each segment, and whether its entries survive a compaction.
func (t *Table) Coverage(ctx context.Context) ([]conflict.Coverage, error) {
	segments, _, err := t.loadIndexes(ctx)
	all := make([]conflict.Coverage, len(segments))
	for i, s := range segments {
		last, known := lastRowIDVersionOf(s)
		all[i] = conflict.Coverage{UUID: s.UUID, Name: s.Name, Fragments: s.Fragments, HoldsRowIDs: t.HasStableRowIDs() && known && s.IndexVersion <= last}
	}
	return all, err
}
