package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// valueBytes returns the values of an array of fixed-size lists or of float32s, end to end.
func valueBytes(lists arrow.Array) []byte {
	if floats, ok := lists.(*array.Float32); ok {
		return arrow.GetBytes(floats.Float32Values())
	}
	t, items := lists.DataType().(*arrow.FixedSizeListType), lists.Data().Children()[0]
	size, n := t.Elem().(arrow.FixedWidthDataType).Bytes(), int(t.Len())
	if lists.NullN() == lists.Len() || items.Buffers()[1] == nil {
		return make([]byte, lists.Len()*n*size)
	}
	return items.Buffers()[1].Bytes()[(items.Offset()+lists.Data().Offset()*n)*size:][:lists.Len()*n*size]
}

// arrayOf undoes valueBytes, without copying.
func arrayOf(t arrow.DataType, rows int, values []byte) arrow.Array {
	list, ok := t.(*arrow.FixedSizeListType)
	if !ok {
		return sortkey.Numbers(t, arrow.GetData[float32](values))
	}
	items := array.NewData(list.Elem(), rows*int(list.Len()), []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0)
	defer items.Release()
	data := array.NewData(t, rows, []*memory.Buffer{nil}, []arrow.ArrayData{items}, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// vectors is a batch of a vector column.
type vectors struct {
	space model.Space
	// rows is nil unless each row is a list of vectors.
	rows  *array.List
	lists arrow.Array
	data  []byte
	// items is nil unless some components are null.
	items arrow.Array
}

func vectorsOf(space model.Space, column arrow.Array) vectors {
	v := vectors{space: space, lists: column}
	if space.Multi {
		v.rows = column.(*array.List)
		v.lists = v.rows.ListValues()
	}
	v.data = valueBytes(v.lists)
	if items := v.lists.(*array.FixedSizeList).ListValues(); items.NullN() > 0 {
		v.items = items
	}
	return v
}

// of returns the numbers of a row's vectors. If there are none, unfit says why.
func (v vectors) of(row int) (first, end int, unfit string) {
	switch {
	case v.rows == nil:
		return row, row + 1, ""
	case v.rows.IsNull(row):
		return 0, 0, model.Null
	}
	from, to := v.rows.ValueOffsets(row)
	return int(from), int(to), model.Empty
}

func (v vectors) at(i int) []byte {
	return v.data[i*v.space.VectorBytes():][:v.space.VectorBytes()]
}

// load sets point from a vector, or returns why it cannot be indexed.
func (v vectors) load(point []float32, i int) (unfit string) {
	if v.lists.IsNull(i) {
		return model.Null
	}
	if length := v.space.Length(); v.items != nil {
		first := v.items.Data().Offset() + (v.lists.Data().Offset()+i)*length
		if !bitutil.BitmapAllSet(v.items.NullBitmapBytes(), first, length) {
			return model.NullComponent
		}
	}
	return v.space.Load(point, v.at(i))
}

// eachVector calls visit with every vector that can be indexed. Its arguments are
// good only during the call.
func eachVector(space model.Space, rows indexkind.Rows, visit func(id uint64, vector []byte, point []float32)) error {
	point := make([]float32, space.Dim)
	return rows.Each(func(values arrow.Array, ids []uint64) error {
		batch := vectorsOf(space, values)
		for row, id := range ids {
			for i, end, _ := batch.of(row); i < end; i++ {
				if batch.load(point, i) == "" {
					visit(id, batch.at(i), point)
				}
			}
		}
		return nil
	})
}
