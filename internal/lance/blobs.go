package lance

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// The kinds of second-generation blob: in the data file, in a sidecar with others,
// in a sidecar of its own, or outside the table.
const (
	inlineBlob = iota
	packedBlob
	dedicatedBlob
	externalBlob
)

// packBytes is the size at which a sidecar of packed blobs is full.
const packBytes = 1 << 30

// HasBlobs reports whether any column holds blobs.
func (t *Table) HasBlobs() bool { return slices.ContainsFunc(t.schema.Fields, hasBlobs) }

func hasBlobs(f *schema.Field) bool { return f.Described() != f }

// CheckBlobsWritable refuses a blob among some fields, if the table's blobs are managed.
func (t *Table) CheckBlobsWritable(fields *schema.Schema) error {
	other := *t
	other.schema = fields
	return other.checkBlobs(t.fileVersion)
}

// checkBlobs refuses the blobs that a compaction cannot move to the given file version.
func (t *Table) checkBlobs(version lancefile.Version) error {
	for f := range t.schema.All() {
		switch {
		case !f.MarkedBlob():
		case t.manifest.ReaderFlags&manifest.FlagManagedBlobs != 0 || t.manifest.WriterFlags&manifest.FlagManagedBlobs != 0:
			return fmt.Errorf("column %q may hold managed blobs, which are not supported", f.Name)
		case t.fileVersion == lancefile.Legacy, f.BlobType() == schema.BlobV1Type && version == lancefile.V22 && t.fileVersion != version:
			return fmt.Errorf("the blobs of column %q have another form in file version %s: use stock Lance for that", f.Name, version)
		}
	}
	return nil
}

// sidecarFolder returns the folder of the blobs that belong to a data file.
func sidecarFolder(file store.Path) store.Path {
	file.Key = strings.TrimSuffix(file.Key, ".lance")
	return file
}

// sidecar returns one of them. Its name is its id in binary, backwards.
func sidecar(file store.Path, id uint32) store.Path {
	return sidecarFolder(file).Join(fmt.Sprintf("%032b.blob", bits.Reverse32(id)))
}

// Pack is a temporary file for blobs that share a sidecar.
type Pack interface {
	io.Writer
	// Finish closes it, and says where its bytes are.
	Finish() (store.Source, error)
}

// blobMover copies the blobs of live rows, and gives descriptors of the copies.
type blobMover struct {
	table   *Table
	out     *writer.Writer
	newPack func() (Pack, error)
	// sidecars has the bytes of the new file's sidecars, by id from 1 on.
	sidecars []store.Source

	pack     Pack
	packID   uint32
	packSize uint64

	open   map[string]store.File
	buffer []byte
}

// batch takes rows of one fragment.
func (m *blobMover) batch(ctx context.Context, f *tablepb.Fragment, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	defer func() {
		for _, file := range m.open {
			file.Close()
		}
		clear(m.open)
	}()
	columns := slices.Clone(batch.Columns())
	for i, field := range m.table.schema.Fields {
		data, err := m.move(ctx, f, field, columns[i].Data())
		if err != nil {
			return nil, inFragment(f, fmt.Errorf("column %q: %w", field.Name, err))
		}
		columns[i] = array.MakeFromData(data)
		defer columns[i].Release()
		data.Release()
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows()), nil
}

// move returns a reference to data with the descriptors in it replaced.
func (m *blobMover) move(ctx context.Context, f *tablepb.Fragment, field *schema.Field, data arrow.ArrayData) (arrow.ArrayData, error) {
	if field.BlobType() != nil {
		return m.moveDescribed(ctx, holder(f, field.ID), data)
	} else if !hasBlobs(field) {
		data.Retain()
		return data, nil
	}
	children := make([]arrow.ArrayData, len(field.Children))
	for i, child := range field.Children {
		var err error
		if children[i], err = m.move(ctx, f, child, data.Children()[i]); err != nil {
			return nil, err
		}
		defer children[i].Release()
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

// descriptor says where a blob is. Those of the first generation are all inline.
type descriptor struct {
	kind           uint8
	position, size uint64
	id             uint32
	uri            string
}

// descriptorAt returns false for a null.
func descriptorAt(in *array.Struct, i int) (d descriptor, ok bool) {
	if in.NumField() == schema.BlobV1Type.NumFields() {
		d.position, d.size = in.Field(0).(*array.Uint64).Value(i), in.Field(1).(*array.Uint64).Value(i)
		// File version 2.0 has no null struct, and marks a null by its position.
		return d, in.IsValid(i) && (d.size != 0 || d.position == 0)
	}
	d.kind, d.id, d.uri = in.Field(0).(*array.Uint8).Value(i), in.Field(3).(*array.Uint32).Value(i), in.Field(4).(*array.String).Value(i)
	d.position, d.size = in.Field(1).(*array.Uint64).Value(i), in.Field(2).(*array.Uint64).Value(i)
	return d, in.IsValid(i)
}

func (m *blobMover) moveDescribed(ctx context.Context, file *tablepb.DataFile, data arrow.ArrayData) (arrow.ArrayData, error) {
	in := array.NewStructData(data)
	defer in.Release()
	out := array.NewStructBuilder(memory.DefaultAllocator, data.DataType().(*arrow.StructType))
	// A descriptor of the second generation has its kind first, and then the same two members.
	isV2, at := in.NumField() > 2, 0
	if isV2 {
		at = 1
	}
	for i := range in.Len() {
		d, ok := descriptorAt(in, i)
		if !ok || file == nil {
			out.AppendNull()
			continue
		}
		d, err := m.moveBlob(ctx, file, d)
		if err != nil {
			return nil, err
		}
		out.Append(true)
		out.FieldBuilder(at).(*array.Uint64Builder).Append(d.position)
		out.FieldBuilder(at + 1).(*array.Uint64Builder).Append(d.size)
		if isV2 {
			out.FieldBuilder(0).(*array.Uint8Builder).Append(d.kind)
			out.FieldBuilder(3).(*array.Uint32Builder).Append(d.id)
			out.FieldBuilder(4).(*array.StringBuilder).Append(d.uri)
		}
	}
	return out.NewArray().Data(), nil
}

func (m *blobMover) moveBlob(ctx context.Context, file *tablepb.DataFile, d descriptor) (_ descriptor, err error) {
	from, err := m.table.locate(file.BaseId, manifest.DataDir, file.Path)
	switch old := d; {
	case err != nil || d.kind == externalBlob:
	case d.kind == inlineBlob && d.size == 0:
		d.position = 0
	case d.kind == inlineBlob:
		d.position, err = m.out.WriteBlob(func(w io.Writer) error { return m.copy(ctx, w, from, old) })
	case d.kind == dedicatedBlob:
		m.sidecars = append(m.sidecars, store.Source{Path: sidecar(from, d.id), Size: int64(d.size)})
		d.id = uint32(len(m.sidecars))
	case d.kind == packedBlob:
		if err = m.makeRoom(); err == nil {
			d.id, d.position, m.packSize = m.packID, m.packSize, m.packSize+d.size
			err = m.copy(ctx, m.pack, sidecar(from, old.id), old)
		}
	default:
		err = fmt.Errorf("a blob is of kind %d, which is not supported", d.kind)
	}
	return d, err
}

func (m *blobMover) makeRoom() (err error) {
	if m.pack != nil && m.packSize < packBytes {
		return nil
	} else if err := m.finishPack(); err != nil {
		return err
	}
	m.sidecars = append(m.sidecars, store.Source{})
	m.packID, m.packSize = uint32(len(m.sidecars)), 0
	m.pack, err = m.newPack()
	return err
}

func (m *blobMover) finishPack() (err error) {
	if m.pack != nil {
		m.sidecars[m.packID-1], err = m.pack.Finish()
	}
	m.pack = nil
	return err
}

// copy passes a blob through a small buffer, whatever its size.
func (m *blobMover) copy(ctx context.Context, to io.Writer, from store.Path, d descriptor) (err error) {
	if d.size > math.MaxInt64 || d.position > math.MaxInt64-d.size {
		return fmt.Errorf("%s cannot have a blob of %d bytes at %d", from, d.size, d.position)
	}
	file := m.open[from.Key]
	if file == nil {
		if file, err = from.Open(ctx); err != nil {
			return err
		}
		m.open[from.Key] = file
	}
	for done := uint64(0); done < d.size && err == nil; done += uint64(len(m.buffer)) {
		chunk := m.buffer[:min(uint64(len(m.buffer)), d.size-done)]
		if err = file.ReadAt(ctx, chunk, int64(d.position+done)); err == nil {
			_, err = to.Write(chunk)
		}
	}
	return err
}
