// Package datafile writes a table's data files from plain rows, in which a blob is its
// bytes and a dictionary may be its values. A file can be made of pieces that were
// written on different machines.
package datafile

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
)

// Layout is a file's columns and version.
type Layout struct {
	Schema  *schema.Schema
	Version lancefile.Version
}

// Plain returns the columns as a [Writer] takes them.
func (l Layout) Plain() *arrow.Schema {
	fields := l.Schema.Arrow().Fields()
	for i := range fields {
		fields[i] = Plain(fields[i])
	}
	return arrow.NewSchema(fields, nil)
}

// Plain does that for one column.
func Plain(f arrow.Field) arrow.Field {
	if d, ok := f.Type.(*arrow.DictionaryType); ok {
		f.Type = d.ValueType
	} else if schema.IsBlob(f) {
		return schema.BlobBytes(f)
	}
	return f
}

// Writer writes one file, or one piece of pages.
type Writer struct {
	*writer.Writer
	fields []*schema.Field
}

// NewWriter refuses the columns that cannot be written.
func (l Layout) NewWriter(out io.Writer, memory int64) (*Writer, error) {
	for _, f := range l.Schema.Fields {
		if f.BlobType() == nil && f.Described() != f {
			return nil, fmt.Errorf("column %q: a blob inside a struct or a list cannot be written", f.Name)
		}
	}
	w, err := writer.New(out, l.Schema, l.Version, writer.Options{Memory: int(memory), Descriptors: true})
	return &Writer{w, l.Schema.Fields}, err
}

// Write keeps no reference to the batch.
func (w *Writer) Write(batch arrow.RecordBatch) (err error) {
	columns, fields, changed := slices.Clone(batch.Columns()), batch.Schema().Fields(), false
	for i, f := range w.fields {
		if described := f.BlobType(); described != nil {
			columns[i], err = w.writeBlobs(columns[i], described)
		} else if d, ok := f.Type.(*arrow.DictionaryType); ok && columns[i].DataType().ID() != arrow.DICTIONARY {
			columns[i], err = withKeys(columns[i], d)
		} else {
			continue
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		fields[i].Type, changed = columns[i].DataType(), true
	}
	if changed {
		batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
		defer batch.Release()
	}
	return w.Writer.Write(batch)
}

// writeBlobs stores the bytes in the file itself, and returns their descriptors.
func (w *Writer) writeBlobs(values arrow.Array, described *arrow.StructType) (arrow.Array, error) {
	blobs, ok := values.(*array.LargeBinary)
	if !ok {
		return nil, fmt.Errorf("values of type %s are not blobs", values.DataType())
	}
	b := array.NewStructBuilder(memory.NewGoAllocator(), described)
	at, _ := described.FieldIdx("position")
	for i := range blobs.Len() {
		if blobs.IsNull(i) {
			b.AppendNull()
			continue
		}
		var position uint64 // which must be 0 for an empty blob
		data := blobs.Value(i)
		if len(data) > 0 {
			var err error
			if position, err = w.WriteBlob(func(out io.Writer) error { _, err := out.Write(data); return err }); err != nil {
				return nil, err
			}
		}
		b.Append(true)
		for member := range b.NumField() {
			switch member {
			case at:
				b.FieldBuilder(member).(*array.Uint64Builder).Append(position)
			case at + 1:
				b.FieldBuilder(member).(*array.Uint64Builder).Append(uint64(len(data)))
			default: // the zero values mean an inline blob
				b.FieldBuilder(member).AppendEmptyValue()
			}
		}
	}
	return b.NewArray(), nil
}

// withKeys makes a dictionary of values. Arrow's builder of those panics on large strings.
func withKeys(values arrow.Array, t *arrow.DictionaryType) (arrow.Array, error) {
	keys, firstRows := array.NewInt64Builder(memory.NewGoAllocator()), array.NewInt64Builder(memory.NewGoAllocator())
	known := map[string]int64{}
	for row := range values.Len() {
		if values.IsNull(row) {
			keys.AppendNull()
			continue
		}
		text := values.ValueStr(row)
		key, ok := known[text]
		if !ok {
			key = int64(len(known))
			known[text] = key
			firstRows.Append(int64(row))
		}
		keys.Append(key)
	}
	if capacity, _ := writer.KeyCapacity(t.IndexType); len(known) > capacity {
		return nil, fmt.Errorf("it has more than the %d values that %s keys can number", capacity, t.IndexType)
	}
	distinct, err := compute.TakeArray(context.Background(), values, firstRows.NewArray())
	if err != nil {
		return nil, err
	}
	narrow, err := compute.CastToType(context.Background(), keys.NewArray(), t.IndexType)
	if err != nil {
		return nil, err
	}
	return array.NewDictionaryArray(t, narrow, distinct), nil
}
