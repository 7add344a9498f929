package indexjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/job"
)

// request is a build that has been checked against its table.
type request struct {
	table  *lance.Table
	how    job.Options
	kind   indexkind.Kind
	column lance.Column
	name   string
	spec   indexkind.Spec

	purpose
	uncommitted bool
	// modelOutput is set if the job only trains.
	modelOutput string
	// paths are the files that the workers read or write, outside the table.
	paths []string

	segments []contents
	remove   []lance.IndexSegment
	// notes go into the summary.
	notes notes
}

// purpose is what a caller can ask for besides the options.
type purpose struct {
	onlyTrains bool
	// merge, unless nil, has the segments that an incremental build takes in.
	merge *[]string
}

// contents is what goes into one new segment.
type contents struct {
	fragments []lance.Fragment
	imports   []lance.IndexSegment
}

func (c contents) covered() *roaring.Bitmap {
	covered := indexmeta.IDs(c.fragments)
	for _, segment := range c.imports {
		covered.Or(segment.Fragments)
	}
	return covered
}

// fragmentsIn returns the table's fragments that have one of the ids, in its order.
func fragmentsIn(table *lance.Table, ids *roaring.Bitmap) []lance.Fragment {
	return slices.DeleteFunc(table.Fragments(), func(f lance.Fragment) bool { return !ids.Contains(f.ID) })
}

func liveRows(fragments []lance.Fragment) (rows int64) {
	for _, fragment := range fragments {
		rows += fragment.PhysicalRows - fragment.DeletedRows
	}
	return rows
}

func newRequest(ctx context.Context, table *lance.Table, options index.Options, how job.Options, purpose purpose) (*request, error) {
	if err := table.CheckOpen(); err != nil {
		return nil, err
	}
	if options.NumSegments < 0 {
		return nil, errclass.Usagef("the number of segments must be positive, not %d", options.NumSegments)
	}
	if options.LanceVersion < 0 {
		return nil, errclass.Usagef("the Lance version must be positive, not %d", options.LanceVersion)
	}
	r := &request{table: table, how: how, purpose: purpose, uncommitted: options.Uncommitted}
	existing, err := r.resolve(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := r.useSettings(options, r.onlyTrains); err != nil {
		return nil, err
	}
	wanted, err := chosenFragments(table, options.Fragments)
	if err != nil {
		return nil, err
	}
	var kept []lance.IndexSegment
	switch {
	case options.Incremental:
		for _, segment := range existing {
			wanted.AndNot(segment.Fragments)
		}
		r.remove, kept, err = indexmeta.Displace(existing, wanted)
	case options.Uncommitted:
	case options.Fragments != nil:
		r.remove, kept, err = indexmeta.Displace(existing, wanted)
	default:
		r.remove = existing
	}
	if err != nil {
		return nil, err
	}
	if options.NoReplace && !options.Incremental && len(r.remove) > 0 {
		return nil, fmt.Errorf("index %q already exists, and replacing it was not allowed: give another --name, or refresh it with --incremental", r.name)
	}
	if idle, err := r.awaitsRows(ctx, options, existing); idle || err != nil {
		r.remove = nil
		return r, err
	}
	// An empty table gets an empty index, which later refreshes fill.
	if !wanted.IsEmpty() || len(kept) == 0 || r.merge != nil && len(*r.merge) > 1 {
		if err := r.assign(ctx, wanted, options.NumSegments); err != nil {
			return nil, err
		}
	}
	followed, err := r.matchKept(ctx, options, kept)
	if err != nil {
		return nil, err
	}
	if err := r.inherit(ctx, options, existing); err != nil {
		return nil, err
	}
	r.warnOfWholeJSON()
	return r, r.chooseVersion(ctx, options.LanceVersion, followed)
}

// warnOfWholeJSON warns of a new index that compares the bytes of documents.
func (r *request) warnOfWholeJSON() {
	serves := r.kind.Traits().Serves
	if jsonb.IsStored(r.column.Field) && !r.spec.Adopted && (serves == indexkind.Comparisons || serves == indexkind.Equality) {
		r.notes.warnf("column %q holds JSON, and no JSON filter will use a %s of whole documents: give --type json --path KEY",
			r.column.Path, indexkind.Name(r.kind))
	}
}

// awaitsRows reports whether this refreshes an untrained index of an empty table.
func (r *request) awaitsRows(ctx context.Context, options index.Options, existing []lance.IndexSegment) (bool, error) {
	if !options.Incremental || len(existing) != 1 || r.table.CountRows() > 0 {
		return false, nil
	}
	stored, err := indexkind.NewStored(r.table, r.kind, existing[0])
	if err != nil {
		return false, err
	}
	return stored.Unbuilt(ctx)
}

// resolve settles the column, kind and name, and returns the segments of that name.
func (r *request) resolve(ctx context.Context, options index.Options) (existing []lance.IndexSegment, err error) {
	if options.Type, err = typeOf(options); err != nil {
		return nil, err
	} else if options.Type != "" {
		if r.kind, err = registry.Named(options.Type); err != nil {
			return nil, err
		}
	}
	if options.Column != "" {
		if r.column, err = findColumn(r.table, options.Column); err != nil {
			return nil, err
		}
		if options.Name == "" {
			if options.Name, err = indexmeta.DefaultName(ctx, r.table, r.kind, options.Column, r.column, pathOf(r.kind, options)); err != nil {
				return nil, err
			}
		}
	}
	r.name = options.Name
	if strings.HasPrefix(r.name, "__lance") {
		return nil, errclass.Usagef("the index name %q is reserved for Lance itself", r.name)
	}
	if existing, err = indexmeta.Named(ctx, r.table, r.name); err != nil {
		return nil, err
	}
	if options.Incremental && len(existing) > 0 {
		kind, column, err := kindAndColumn(ctx, r.table, existing[0])
		if err != nil {
			return nil, err
		}
		if r.kind != nil && r.kind != kind || options.Column != "" && r.column.ID != column.ID {
			return nil, fmt.Errorf("index %q is a %s on column %q: an incremental build cannot change that", r.name, indexkind.Name(kind), column.Path)
		}
		r.kind, r.column = kind, column
	}
	if r.kind == nil || r.column.Path == "" {
		return nil, errclass.Usagef("a new index needs a column and a type (%s)", strings.Join(registry.Names(), ", "))
	}
	if len(existing) > 0 && !options.Uncommitted {
		return existing, indexmeta.CheckReplaceable(r.table, r.kind, r.column, pathOf(r.kind, options), existing[0])
	}
	return existing, nil
}

func findColumn(table *lance.Table, path string) (lance.Column, error) {
	column, err := table.Column(path)
	if names := strings.Split(path, ","); err != nil && len(names) > 1 {
		return column, errclass.Usagef("an index takes one column, and %q names %d: build one index for each", path, len(names))
	}
	if column.Blob {
		return column, errclass.Usagef("column %q holds blobs, which cannot be indexed", column.Path)
	}
	return column, err
}

func kindAndColumn(ctx context.Context, table *lance.Table, segment lance.IndexSegment) (indexkind.Kind, lance.Column, error) {
	kind, err := registry.Require(ctx, table, segment)
	if err != nil {
		return nil, lance.Column{}, errclass.Mark(fmt.Errorf("index %q: %w", segment.Name, err), errclass.ErrUnsupported)
	}
	column, ok := table.ColumnByID(segment.FieldIDs[0])
	if !ok {
		return nil, column, fmt.Errorf("index %q is on a column that the table no longer has", segment.Name)
	}
	return kind, column, nil
}

func chosenFragments(table *lance.Table, ids []uint32) (*roaring.Bitmap, error) {
	all := indexmeta.Fragments(table)
	if ids == nil {
		return all, nil
	}
	if len(ids) == 0 {
		return nil, errclass.Usagef("the list of fragments is empty")
	}
	chosen := roaring.BitmapOf(ids...)
	if missing := roaring.AndNot(chosen, all); !missing.IsEmpty() {
		return nil, fmt.Errorf("version %d has no fragment %s: its fragments are %s",
			table.Version(), indexmeta.Format(missing), cmp.Or(indexmeta.Format(all), "none"))
	}
	return chosen, nil
}

// assign shares the wanted fragments out among segments, neighbours together.
func (r *request) assign(ctx context.Context, wanted *roaring.Bitmap, count int) error {
	fragments := fragmentsIn(r.table, wanted)
	if len(fragments) == 0 {
		r.segments = []contents{{}}
		return nil
	}
	if count > len(fragments) {
		engine.Notef(r.how, "building %d segments, not %d: there are only that many fragments", len(fragments), count)
	}
	if count == 0 {
		width, err := r.bytesPerRow(ctx, fragments)
		if err != nil {
			return err
		}
		count = defaultSegmentCount(liveRows(fragments), width)
	}
	sizes := make([]int64, len(fragments))
	for i := range fragments {
		sizes[i] = liveRows(fragments[i : i+1])
	}
	start := 0
	for _, end := range evenCuts(sizes, min(count, len(fragments))) {
		r.segments, start = append(r.segments, contents{fragments: fragments[start:end]}), end
	}
	return nil
}

// bytesPerRow judges by one fragment, and only where the width could matter.
func (r *request) bytesPerRow(ctx context.Context, fragments []lance.Fragment) (float64, error) {
	sample := fragments[len(fragments)/2]
	if liveRows(fragments) < 1_000_000 || sample.PhysicalRows == 0 {
		return 0, nil
	}
	extents, err := r.table.ColumnSizes(ctx, sample.ID, []string{r.column.Path})
	var size int64
	for _, extent := range extents {
		size += extent.Bytes
	}
	return float64(size) / float64(sample.PhysicalRows), err
}
