package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// listBytes returns the values of an array of fixed-size lists, end to end.
func listBytes(lists arrow.Array) []byte {
	t, items := lists.DataType().(*arrow.FixedSizeListType), lists.Data().Children()[0]
	size, n := t.Elem().(arrow.FixedWidthDataType).Bytes(), int(t.Len())
	if lists.NullN() == lists.Len() || items.Buffers()[1] == nil {
		return make([]byte, lists.Len()*n*size)
	}
	return items.Buffers()[1].Bytes()[(items.Offset()+lists.Data().Offset()*n)*size:][:lists.Len()*n*size]
}

// listsOf undoes listBytes, without copying.
func listsOf(t arrow.DataType, rows int, values []byte) arrow.Array {
	list := t.(*arrow.FixedSizeListType)
	items := array.NewData(list.Elem(), rows*int(list.Len()), []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0)
	defer items.Release()
	data := array.NewData(t, rows, []*memory.Buffer{nil}, []arrow.ArrayData{items}, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// vectors is a batch of a vector column.
type vectors struct {
	space model.Space
	lists arrow.Array
	data  []byte
	// items is nil unless some components are null.
	items arrow.Array
}

func vectorsOf(space model.Space, lists arrow.Array) vectors {
	v := vectors{space: space, lists: lists, data: listBytes(lists)}
	if items := lists.(*array.FixedSizeList).ListValues(); items.NullN() > 0 {
		v.items = items
	}
	return v
}

func (v vectors) at(row int) []byte {
	return v.data[row*v.space.VectorBytes():][:v.space.VectorBytes()]
}

// load sets point from a row, or returns why the row cannot be indexed.
func (v vectors) load(point []float32, row int) (unfit string) {
	if v.lists.IsNull(row) {
		return model.Null
	}
	if dim := v.space.Dim; v.items != nil {
		first := v.items.Data().Offset() + (v.lists.Data().Offset()+row)*dim
		if !bitutil.BitmapAllSet(v.items.NullBitmapBytes(), first, dim) {
			return model.NullComponent
		}
	}
	return v.space.Load(point, v.at(row))
}

// eachVector calls visit with every row that can be indexed. Its arguments are
// good only during the call.
func eachVector(space model.Space, rows indexkind.Rows, visit func(id uint64, vector []byte, point []float32)) error {
	point := make([]float32, space.Dim)
	return rows.Each(func(values arrow.Array, ids []uint64) error {
		batch := vectorsOf(space, values)
		for row, id := range ids {
			if batch.load(point, row) == "" {
				visit(id, batch.at(row), point)
			}
		}
		return nil
	})
}
