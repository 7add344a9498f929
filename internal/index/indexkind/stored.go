package indexkind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Stored is an existing segment, committed or not, as seen from one version of
// its table. Its files may hold dead entries, which [Stored.Locator] tells apart.
type Stored struct {
	lance.IndexSegment
	Table  *lance.Table
	Folder store.Path
	// HoldsRowIDs says that its ids are stable row ids, not addresses.
	HoldsRowIDs bool
	// Compaction, while the segment is remapped, says where its rows are going.
	Compaction []rowids.Group
	// RecallQueries is what a [RecallMeter] drew, while the segment is verified.
	RecallQueries []byte
}

// NewStored finds a segment of the given kind in its table.
func NewStored(table *lance.Table, kind Kind, segment lance.IndexSegment) (Stored, error) {
	folder, err := Folder(table, segment)
	holdsRowIDs := table.HasStableRowIDs() && kind.Traits().StoresRowIDs(segment.IndexVersion)
	return Stored{IndexSegment: segment, Table: table, Folder: folder, HoldsRowIDs: holdsRowIDs}, err
}

// Folder returns the folder of a segment's files.
func Folder(table *lance.Table, segment lance.IndexSegment) (store.Path, error) {
	uri := table.IndexURI(segment)
	if uri == "" {
		return store.Path{}, fmt.Errorf("segment %q has no valid UUID or base path", segment.UUID)
	}
	return store.Parse(uri, table.StorageOptions())
}

// Unbuilt reports whether the segment only holds an index's place and settings,
// as stock Lance leaves one that it was told not to train.
func (s Stored) Unbuilt(ctx context.Context) (bool, error) {
	if len(s.Files) > 0 || s.Fragments == nil || !s.Fragments.IsEmpty() {
		return false, nil
	}
	// Old releases did not record a segment's files.
	files, err := s.Folder.List(ctx)
	return len(files) == 0, err
}

// Locator returns what maps the segment's ids to the addresses of live rows.
func (s Stored) Locator(ctx context.Context) (*lance.Locator, error) {
	return s.Table.Locator(ctx, s.IndexSegment, !s.HoldsRowIDs)
}

// LiveIDs returns a function that drops dead ids, and turns the others into
// what a new segment stores: row ids if rowIDs is set, else their addresses after
// any Compaction.
func (s Stored) LiveIDs(ctx context.Context, rowIDs bool) (func(id uint64) (uint64, bool), error) {
	locator, err := s.Locator(ctx)
	if err != nil {
		return nil, err
	}
	if !rowIDs || !s.Table.HasStableRowIDs() {
		if s.Compaction == nil {
			return locator.Locate, nil
		}
		return locator.LocateAfter(s.Compaction), nil
	}
	if !s.HoldsRowIDs {
		return nil, fmt.Errorf("it holds row addresses, and cannot be merged into a segment of row ids")
	}
	return func(id uint64) (uint64, bool) {
		_, live := locator.Locate(id)
		return id, live
	}, nil
}

// IDs says, for the user, what the segment's entries point to.
func (s Stored) IDs() string {
	if s.HoldsRowIDs {
		return "stable row ids"
	}
	return "row addresses"
}

// FragmentRows returns a fragment's physical rows, or 0 if it is gone.
func (s Stored) FragmentRows(id uint32) int64 {
	fragment, _ := s.Table.Fragment(id)
	return fragment.PhysicalRows
}

// ErrUnreadable marks a segment's file that cannot be opened as a Lance file.
var ErrUnreadable = errors.New("the file cannot be read")

// Open opens one of the segment's files, and checks that its first columns have
// the given types.
func (s Stored) Open(ctx context.Context, name string, types ...arrow.DataType) (*reader.File, error) {
	place, err := s.Folder.Inside(name)
	if err != nil {
		return nil, err
	}
	var options reader.Options
	if i := slices.IndexFunc(s.Files, func(f lance.IndexFile) bool { return f.Name == name }); i >= 0 {
		options.Size = s.Files[i].Size
	}
	file, err := reader.Open(ctx, place, options)
	if err != nil {
		return nil, errclass.Mark(err, ErrUnreadable)
	}
	fields := file.Schema().Fields
	for i, want := range types {
		if i >= len(fields) || !arrow.TypeEqual(fields[i].Type, want) {
			_ = file.Close()
			return nil, fmt.Errorf("%s: column %d should be of type %s", place, i, want)
		}
	}
	return file, nil
}

// Number returns the positive number that a file's metadata has under key, or
// absent if it has no such key.
func Number(file *reader.File, key string, absent int) (int, error) {
	text, ok := file.Schema().Metadata[key]
	if !ok {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("its metadata gives %s as %q", key, text)
	}
	return int(n), nil
}

// ReadBatches calls visit with the given rows of a file, in batches of about
// the given size in bytes. A batch is good only during the call.
func ReadBatches(
	ctx context.Context, file *reader.File, rows lancefile.Range, size int64, visit func(first int64, batch arrow.RecordBatch) error,
) error {
	for batches := NewBatches(file, rows, size); batches.Left.Len() > 0; {
		first := batches.Left.Start
		batch, err := batches.Next(ctx)
		if err != nil {
			return err
		}
		err = visit(first, batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Batches reads a stretch of a file whose rows may be of any size. It starts
// small, and sizes each batch by the last.
type Batches struct {
	// Left is the rows not yet read.
	Left lancefile.Range

	file       *reader.File
	columns    []string
	size, rows int64
}

// NewBatches returns a reader of batches of about the given size in bytes, with
// the named columns or else all.
func NewBatches(file *reader.File, rows lancefile.Range, size int64, columns ...string) *Batches {
	return &Batches{Left: rows, file: file, columns: columns, size: size, rows: 2}
}

// Next reads a batch, which the caller releases. Some rows must be left.
func (b *Batches) Next(ctx context.Context) (arrow.RecordBatch, error) {
	rows := lancefile.Range{Start: b.Left.Start, End: min(b.Left.Start+b.rows, b.Left.End)}
	batch, err := b.file.Read(ctx, []lancefile.Range{rows}, b.columns...)
	if err != nil {
		return nil, err
	}
	size := int64(1)
	for _, column := range batch.Columns() {
		size += int64(column.Data().SizeInBytes())
	}
	b.Left.Start, b.rows = rows.End, max(min(rows.Len()*b.size/size, 32*b.rows, 1<<16), 1)
	return batch, nil
}

// Keys returns every value of an array in the form of sortkey.Codec.Key.
func Keys(codec sortkey.Codec, values arrow.Array) [][]byte {
	all := make([][]byte, values.Len())
	for i := range all {
		all[i] = codec.Key(values, i)
	}
	return all
}

// Adopt returns a spec for building what can be merged with the segment.
func Adopt(ctx context.Context, kind Kind, segment Stored, settings Settings) (Spec, error) {
	spec := Spec{Settings: settings, IndexVersion: segment.IndexVersion, Adopted: true}
	if err := kind.Adopt(ctx, &spec, segment); err != nil {
		return spec, fmt.Errorf("segment %s: %w", segment.UUID, err)
	}
	return spec, nil
}
