package lance

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// maxValueSize bounds the types of fixed size, whose nulls take memory too.
const maxValueSize = 1 << 28

// output is one column of a scan.
type output struct {
	field arrow.Field
	// stored is the top-level column, without the children that are not on the
	// path. It is nil for a row id, address or version.
	stored *schema.Field
	// descent names the struct members from stored down to the field.
	descent []string
}

func (t *Table) project(columns []string) ([]output, error) {
	if len(columns) == 0 {
		for _, f := range t.schema.Fields {
			columns = append(slices.Clip(columns), f.Name)
		}
	}
	outputs := make([]output, len(columns))
	for i, name := range columns {
		if t.isSystemColumn(name) {
			if IsRowVersion(name) && !t.HasStableRowIDs() {
				return nil, fmt.Errorf("only a table with stable row ids has the column %s", name)
			}
			outputs[i].field = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Uint64}
			continue
		}
		path, err := t.resolve(name)
		if err != nil {
			return nil, err
		}
		if t.fileVersion != lancefile.Legacy {
			path = described(path)
		}
		if outputs[i], err = outputOf(name, path); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// described replaces the blobs on and below path with their descriptors.
func described(path fieldPath) fieldPath {
	out := make(fieldPath, len(path))
	for i, f := range path {
		out[i] = f.Described()
	}
	return out
}

func outputOf(name string, path fieldPath) (output, error) {
	o := output{field: path.leaf().Arrow()}
	if len(path) > 1 {
		o.field.Name = name
	}
	for i, parent := range path[:len(path)-1] {
		if parent.Type.ID() != arrow.STRUCT || parent.MarkedBlob() {
			return output{}, fmt.Errorf("column %q lies inside %q, which is not a plain struct, so read that whole", name, path[:i+1])
		}
		o.field.Nullable = o.field.Nullable || parent.Nullable
		o.descent = append(o.descent, path[i+1].Name)
	}
	if slotSize(path.leaf().Type) > maxValueSize {
		return output{}, fmt.Errorf("a value of column %q takes more than the limit of %d bytes", name, maxValueSize)
	}
	stored := path.stored()
	o.stored = stored.leaf()
	for _, parent := range slices.Backward(stored[:len(stored)-1]) {
		o.stored = parent.WithChildren(o.stored)
	}
	return o, nil
}

// descend consumes an array of o.stored, and returns the field that was asked for.
func (o output) descend(values arrow.Array, mem memory.Allocator) arrow.Array {
	for _, name := range o.descent {
		parent := values.(*array.Struct)
		i, _ := parent.DataType().(*arrow.StructType).FieldIdx(name)
		values = withParentNulls(parent.Field(i), parent, mem)
		parent.Release()
	}
	return values
}

func withParentNulls(child, parent arrow.Array, mem memory.Allocator) arrow.Array {
	if parent.NullN() == 0 || child.DataType().ID() == arrow.NULL {
		child.Retain()
		return child
	}
	data := child.Data()
	offset, rows := data.Offset(), data.Len()
	validity := newBitmap(mem, offset+rows)
	defer validity.Release()
	bitutil.CopyBitmap(parent.NullBitmapBytes(), parent.Data().Offset(), rows, validity.Bytes(), offset)
	if child.NullN() > 0 {
		at := int64(offset)
		bitutil.BitmapAnd(validity.Bytes(), child.NullBitmapBytes(), at, at, validity.Bytes(), at, int64(rows))
	}
	buffers := append([]*memory.Buffer{validity}, data.Buffers()[1:]...)
	folded := array.NewData(data.DataType(), rows, buffers, data.Children(), array.UnknownNullCount, offset)
	if data.DataType().ID() == arrow.DICTIONARY {
		folded.SetDictionary(data.Dictionary())
	}
	return finish(folded)
}

// finish turns data into an array, and gives up the caller's reference.
func finish(data arrow.ArrayData) arrow.Array {
	defer data.Release()
	return array.MakeFromData(data)
}

func newBuffer(mem memory.Allocator, size int) *memory.Buffer {
	b := memory.NewResizableBuffer(mem)
	b.Resize(size)
	return b
}

func newBitmap(mem memory.Allocator, bits int) *memory.Buffer {
	b := newBuffer(mem, int(bitutil.BytesForBits(int64(bits))))
	clear(b.Bytes())
	return b
}

func releaseAll[T interface {
	comparable
	Release()
}](values []T) {
	var none T
	for _, v := range values {
		if v != none {
			v.Release()
		}
	}
}
