package indexmeta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Fragments returns the ids of a table's fragments.
func Fragments(table *lance.Table) *roaring.Bitmap { return IDs(table.Fragments()) }

// IDs returns the ids of some fragments.
func IDs(fragments []lance.Fragment) *roaring.Bitmap {
	ids := roaring.New()
	for _, fragment := range fragments {
		ids.Add(fragment.ID)
	}
	return ids
}

// LiveRows counts the rows of the given fragments that are not deleted.
func LiveRows(table *lance.Table, fragments []uint32) (rows int64) {
	for _, id := range fragments {
		fragment, _ := table.Fragment(id)
		rows += fragment.PhysicalRows - fragment.DeletedRows
	}
	return rows
}

// Segments returns all segments of a table's indexes, each claiming only
// fragments that still exist.
func Segments(ctx context.Context, table *lance.Table) ([]lance.IndexSegment, error) {
	segments, err := table.Indexes(ctx)
	if err != nil {
		return nil, err
	}
	existing := Fragments(table)
	for i, segment := range segments {
		segments[i].Fragments = roaring.And(segment.Fragments, existing)
	}
	return segments, nil
}

// Named is [Segments] for one index, which need not exist. A segment without a
// kind is completed.
func Named(ctx context.Context, table *lance.Table, name string) ([]lance.IndexSegment, error) {
	segments, err := Segments(ctx, table)
	segments = slices.DeleteFunc(segments, func(s lance.IndexSegment) bool { return s.Name != name })
	for i := range segments {
		if err == nil && segments[i].DetailsURL == "" {
			err = Complete(ctx, table, &segments[i])
		}
	}
	return segments, err
}

// Existing is [Named] for an index that must exist.
func Existing(ctx context.Context, table *lance.Table, name string) ([]lance.IndexSegment, error) {
	if segments, err := Named(ctx, table, name); err != nil || len(segments) > 0 {
		return segments, err
	}
	names, err := Names(ctx, table)
	if err != nil {
		return nil, err
	} else if len(names) == 0 {
		return nil, fmt.Errorf("index %q %w: the table has no index", name, errclass.ErrNotFound)
	}
	return nil, fmt.Errorf("index %q %w: the table has %q", name, errclass.ErrNotFound, names)
}

// Names returns those of a table's indexes, sorted.
func Names(ctx context.Context, table *lance.Table) (names []string, _ error) {
	all, err := table.Indexes(ctx)
	for _, segment := range all {
		names = append(names, segment.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Displace sorts an index's segments into those that new ones covering the given
// fragments replace, and those that stay. To cover part of one is an error: an
// index never loses coverage by accident.
func Displace(existing []lance.IndexSegment, covered *roaring.Bitmap) (replaced, kept []lance.IndexSegment, err error) {
	for _, segment := range existing {
		switch rest := roaring.AndNot(segment.Fragments, covered); {
		case rest.IsEmpty():
			replaced = append(replaced, segment)
		case segment.Fragments.Intersects(covered):
			return nil, nil, fmt.Errorf(
				"the new segments overlap only part of segment %s of index %q: cover its fragments %s as well, or none of %s",
				segment.UUID, segment.Name, Format(rest), Format(segment.Fragments))
		default:
			kept = append(kept, segment)
		}
	}
	return replaced, kept, nil
}

// Stored checks that segments are all of one kind, on one column, and fit to be
// in one index. It returns them with the spec that each was built to.
func Stored(
	ctx context.Context, table *lance.Table, kind indexkind.Kind, column lance.Column, segments []lance.IndexSegment,
) ([]indexkind.Stored, []indexkind.Spec, error) {
	stored, specs := make([]indexkind.Stored, len(segments)), make([]indexkind.Spec, len(segments))
	for i, segment := range segments {
		if !kind.Owns(segment) {
			return nil, nil, fmt.Errorf("segment %s is of type %s, not %s: one index cannot mix types", segment.UUID, registry.NameOf(segment), indexkind.Name(kind))
		}
		if _, err := registry.Require(ctx, table, segment); err != nil {
			return nil, nil, fmt.Errorf("segment %s: %w", segment.UUID, err)
		}
		if !slices.Equal(segment.FieldIDs, []int32{column.ID}) {
			return nil, nil, fmt.Errorf("segment %s is on another column than %q: one index cannot mix columns", segment.UUID, column.Path)
		}
		var err error
		if stored[i], err = indexkind.NewStored(table, kind, segment); err != nil {
			return nil, nil, err
		}
		if specs[i], err = indexkind.Adopt(ctx, kind, stored[i], indexkind.Settings{}); err != nil {
			return nil, nil, err
		}
		if specs[i].IndexKey != specs[0].IndexKey {
			return nil, nil, fmt.Errorf("segment %s has %s and segment %s has %s: one index cannot mix them",
				segments[0].UUID, specs[0].IndexKey, segment.UUID, specs[i].IndexKey)
		}
	}
	return stored, specs, nil
}

// Disjoint returns the fragments that the segments cover, and refuses an overlap.
func Disjoint(segments []lance.IndexSegment) (*roaring.Bitmap, error) {
	covered := roaring.New()
	for i, segment := range segments {
		if covered.Intersects(segment.Fragments) {
			other := segments[slices.IndexFunc(segments[:i], func(s lance.IndexSegment) bool { return s.Fragments.Intersects(segment.Fragments) })]
			return nil, fmt.Errorf("segments %s and %s overlap: both cover fragments %s",
				other.UUID, segment.UUID, Format(roaring.And(other.Fragments, segment.Fragments)))
		}
		covered.Or(segment.Fragments)
	}
	return covered, nil
}

// CheckFiles checks that the segments' files exist, with the sizes that they give.
func CheckFiles(ctx context.Context, table *lance.Table, segments []lance.IndexSegment) error {
	group, ctx := panics.WithContext(ctx)
	group.SetLimit(16)
	for _, segment := range segments {
		group.Go(func() error {
			if err := checkFiles(ctx, table, segment); err != nil {
				return fmt.Errorf("segment %s: %w", segment.UUID, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func checkFiles(ctx context.Context, table *lance.Table, segment lance.IndexSegment) error {
	folder, err := indexkind.Folder(table, segment)
	if err != nil {
		return err
	}
	for _, file := range segment.Files {
		place, err := folder.Inside(file.Name)
		if err != nil {
			return err
		}
		info, err := place.Stat(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its file %s is missing", place)
		} else if err != nil {
			return err
		}
		if info.Size != file.Size {
			return fmt.Errorf("%s has %d bytes, and should have %d", place, info.Size, file.Size)
		}
	}
	return nil
}

// Format writes fragment ids as the command line takes them, such as 0-3,7. It
// cuts a long list short.
func Format(fragments *roaring.Bitmap) string {
	var text []byte
	for ids := fragments.ToArray(); len(ids) > 0; {
		if len(text) > 60 {
			return string(text) + "..."
		}
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		if text = fmt.Append(text, ids[0]); n > 1 {
			text = fmt.Appendf(text, "-%d", ids[n-1])
		}
		if ids = ids[n:]; len(ids) > 0 {
			text = append(text, ',')
		}
	}
	return string(text)
}
