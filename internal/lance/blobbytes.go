package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// BlobOptions says how [Table.WithBlobBytes] reads blobs.
type BlobOptions struct {
	// A batch has about BatchBytes of them. A row with more than RowBytes is an error.
	BatchBytes, RowBytes int64
	// RefuseExternal is for a reader that would replace a reference by a copy.
	RefuseExternal bool
}

// BlobColumns returns those of some columns, or of all for none, that hold blobs.
func (t *Table) BlobColumns(columns []string) []string {
	return slices.DeleteFunc(t.orAll(columns), func(name string) bool { return t.blobField(name) == nil })
}

func (t *Table) orAll(columns []string) []string {
	all := slices.Clone(columns)
	for i := 0; len(columns) == 0 && i < len(t.schema.Fields); i++ {
		all = append(all, quote(t.schema.Fields[i].Name))
	}
	return all
}

func (t *Table) blobField(column string) *schema.Field {
	if path, err := t.resolve(column); err == nil && hasBlobs(path.leaf()) {
		return path.leaf()
	}
	return nil
}

// WithBlobBytes gives the columns with each blob as its bytes. scan must read the columns
// that it is given, which may be more, in batches that do not span fragments.
func (t *Table) WithBlobBytes(
	ctx context.Context, columns []string, options BlobOptions, scan func(columns []string) (array.RecordReader, error),
) (array.RecordReader, error) {
	if len(t.BlobColumns(columns)) == 0 {
		return scan(columns)
	} else if err := t.checkBlobs(t.fileVersion); err != nil {
		return nil, err
	}
	r := &blobReader{ctx: ctx, table: t, BlobOptions: options}
	columns = t.orAll(columns)
	for _, name := range columns {
		r.fields = append(r.fields, t.blobField(name))
	}
	if r.address = slices.Index(columns, RowAddress); r.address < 0 {
		r.address, columns = len(columns), append(columns, RowAddress)
	}
	var err error
	if r.RecordReader, err = scan(columns); err != nil {
		return nil, err
	}
	fields := r.RecordReader.Schema().Fields()[:len(r.fields)]
	for i, field := range r.fields {
		if field != nil {
			fields[i] = withBytes(field, fields[i])
		}
	}
	r.schema = arrow.NewSchema(fields, new(r.RecordReader.Schema().Metadata()))
	return r, nil
}

func withBytes(field *schema.Field, f arrow.Field) arrow.Field {
	if field.BlobType() != nil {
		return schema.BlobBytes(f)
	} else if !hasBlobs(field) {
		return f
	}
	parts := slices.Clone(f.Type.(arrow.NestedType).Fields())
	for i := range parts {
		parts[i] = withBytes(field.Children[i], parts[i])
	}
	switch t := f.Type.(type) {
	case *arrow.StructType:
		f.Type = arrow.StructOf(parts...)
	case *arrow.MapType:
		entry := parts[0].Type.(*arrow.StructType)
		f.Type = arrow.MapOfFields(entry.Field(0), entry.Field(1))
	case *arrow.FixedSizeListType:
		f.Type = arrow.FixedSizeListOfField(t.Len(), parts[0])
	case *arrow.LargeListType:
		f.Type = arrow.LargeListOfField(parts[0])
	default:
		f.Type = arrow.ListOfField(parts[0])
	}
	return f
}

type blobReader struct {
	array.RecordReader
	BlobOptions
	ctx    context.Context
	table  *Table
	schema *arrow.Schema
	// fields is nil for a column without blobs, and address is where the row addresses are.
	fields  []*schema.Field
	address int

	// The scan's batch has been given up to done, last in a batch of so many rows.
	done, total, rows int64
	batch             arrow.RecordBatch
	err               error
}

func (r *blobReader) Schema() *arrow.Schema          { return r.schema }
func (r *blobReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *blobReader) Record() arrow.RecordBatch      { return r.batch }
func (r *blobReader) Err() error                     { return cmp.Or(r.err, r.RecordReader.Err()) }

func (r *blobReader) Next() bool {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
	for r.err == nil && r.done == r.total {
		if !r.RecordReader.Next() {
			return false
		}
		r.done, r.total = 0, r.RecordReader.RecordBatch().NumRows()
	}
	// Descriptors are cheap to look at, so the rows are halved until their blobs fit.
	for rows := min(max(2*r.rows, 1024), r.total-r.done); r.err == nil && r.batch == nil; rows = (rows + 1) / 2 {
		r.batch, r.err = r.read(rows)
	}
	return r.err == nil
}

// blobRun is the blobs of one field in a batch.
type blobRun struct {
	file        *tablepb.DataFile
	descriptors []descriptor
	// bytes is empty until the batch is known to fit.
	bytes   *memory.Buffer
	offsets []int64
}

// read returns nil if the next rows' blobs are too large together.
func (r *blobReader) read(rows int64) (arrow.RecordBatch, error) {
	slice := r.RecordReader.RecordBatch().NewSlice(r.done, r.done+rows)
	defer slice.Release()
	address := slice.Column(r.address).(*array.Uint64).Value(0)
	fragment := r.table.fragments[uint32(address>>32)]
	columns := slices.Clone(slice.Columns()[:len(r.fields)])
	var runs []*blobRun
	contents := map[int]arrow.ArrayData{}
	for i, field := range r.fields {
		if field == nil {
			continue
		}
		// This leaves no offset, and no child's value that is not the slice's.
		own, err := array.Concatenate(columns[i:i+1], memory.NewGoAllocator())
		if err != nil {
			return nil, err
		}
		contents[i] = locateBlobs(fragment, field, own.Data(), r.schema.Field(i).Type, &runs)
	}
	var size float64
	for _, run := range runs {
		for _, d := range run.descriptors {
			size += float64(d.size)
		}
	}
	if size > float64(r.BatchBytes) && rows > 1 {
		return nil, nil
	}
	// The size of an external blob may be known only now.
	size, err := r.measure(runs)
	if err == nil && size > float64(r.BatchBytes) && rows > 1 {
		return nil, nil
	} else if err == nil && size > float64(r.RowBytes) {
		err = fmt.Errorf("the blobs of row %d take %s, and the memory budget has room for %s: raise --memory",
			uint32(address), humanize.IBytes(uint64(min(size, math.MaxInt64))), humanize.IBytes(uint64(r.RowBytes)))
	}
	for i := 0; err == nil && i < len(runs); i++ {
		err = r.fill(runs[i])
	}
	if err != nil {
		return nil, inFragment(fragment, err)
	}
	for i, data := range contents {
		columns[i] = array.MakeFromData(data)
	}
	r.done, r.rows = r.done+rows, rows
	return array.NewRecordBatch(r.schema, columns, rows), nil
}

// locateBlobs returns data as type to, with buffers that are to be filled for the runs that it adds.
func locateBlobs(fragment *tablepb.Fragment, field *schema.Field, data arrow.ArrayData, to arrow.DataType, runs *[]*blobRun) arrow.ArrayData {
	if field.BlobType() == nil {
		children := slices.Clone(data.Children())
		for i := range children {
			if hasBlobs(field.Children[i]) {
				children[i] = locateBlobs(fragment, field.Children[i], children[i], to.(arrow.NestedType).Fields()[i].Type, runs)
			}
		}
		return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
	}
	in, valid, nulls := array.NewStructData(data), make([]byte, bitutil.BytesForBits(int64(data.Len()))), 0
	run := &blobRun{
		file: holder(fragment, field.ID), descriptors: make([]descriptor, in.Len()),
		bytes: memory.NewResizableBuffer(memory.NewGoAllocator()), offsets: make([]int64, in.Len()+1),
	}
	for i := range run.descriptors {
		if d, ok := descriptorAt(in, i); ok && run.file != nil {
			run.descriptors[i] = d
			bitutil.SetBit(valid, i)
		} else {
			nulls++
		}
	}
	*runs = append(*runs, run)
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(arrow.GetBytes(run.offsets)), run.bytes}
	return array.NewData(to, data.Len(), buffers, nil, nulls, 0)
}

// measure looks up the external blobs that are whole files, and returns the size of all.
func (r *blobReader) measure(runs []*blobRun) (size float64, _ error) {
	for _, run := range runs {
		for i := range run.descriptors {
			d := &run.descriptors[i]
			if d.kind == externalBlob && r.RefuseExternal {
				return 0, errors.New("it has an external blob, which would be replaced by a copy: use stock Lance for this column")
			} else if d.kind == externalBlob && d.size == 0 {
				place, err := r.table.blobPlace(run.file, *d)
				if err != nil {
					return 0, err
				}
				info, err := place.Stat(r.ctx)
				if err != nil {
					return 0, err
				}
				d.size = uint64(info.Size)
			}
			if size += float64(d.size); size > float64(max(r.BatchBytes, r.RowBytes)) {
				return size, nil
			}
		}
	}
	return size, nil
}

func (r *blobReader) fill(run *blobRun) error {
	for i, d := range run.descriptors {
		run.offsets[i+1] = run.offsets[i] + int64(d.size)
	}
	run.bytes.Resize(int(run.offsets[len(run.descriptors)]))
	requests := smallReads
	if r.table.root.IsLocal() {
		requests = 1
	}
	return store.InParallel(r.ctx, len(run.descriptors), requests, func(ctx context.Context, i int) error {
		d := run.descriptors[i]
		if d.size == 0 {
			return nil
		}
		place, err := r.table.blobPlace(run.file, d)
		if err != nil {
			return err
		} else if d.position > math.MaxInt64-d.size {
			return fmt.Errorf("%s cannot have a blob of %d bytes at %d", place, d.size, d.position)
		}
		return place.ReadAt(ctx, run.bytes.Bytes()[run.offsets[i]:run.offsets[i+1]], int64(d.position))
	})
}

// blobPlace returns the file that has the bytes of one of a data file's blobs.
func (t *Table) blobPlace(file *tablepb.DataFile, d descriptor) (store.Path, error) {
	switch {
	case d.kind == externalBlob && d.id != 0: // the id is that of a base path
		return t.locate(&d.id, "", d.uri)
	case d.kind == externalBlob && (strings.Contains(d.uri, "://") || strings.HasPrefix(d.uri, "/")):
		return store.Parse(d.uri, t.root.Options)
	case d.kind >= externalBlob:
		return store.Path{}, fmt.Errorf("a blob of kind %d at %q is not supported", d.kind, d.uri)
	}
	place, err := t.locate(file.BaseId, manifest.DataDir, file.Path)
	if d.kind != inlineBlob {
		place = sidecar(place, d.id)
	}
	return place, err
}
