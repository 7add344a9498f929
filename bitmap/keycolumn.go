package bitmap

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
)

// keyColumn converts the file's keys. For lists of dictionary values they are a
// dictionary too, since stock Lance compares only values of the very same type.
type keyColumn struct {
	stored arrow.DataType
	// codec is for a dictionary's values.
	codec sortkey.Codec
}

func newKeyColumn(t arrow.DataType) (c keyColumn, err error) {
	c.stored = t
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	c.codec, err = sortkey.For(t)
	return c, err
}

// all returns the keys of an array, in the form of sortkey.Codec.Key.
func (c keyColumn) all(column arrow.Array) [][]byte {
	dictionary, ok := column.(*array.Dictionary)
	if !ok {
		return indexkind.Keys(c.codec, column)
	}
	keys := make([][]byte, column.Len())
	for i := range keys {
		if column.IsValid(i) {
			keys[i] = c.codec.Key(dictionary.Dictionary(), dictionary.GetValueIndex(i))
		}
	}
	return keys
}

// array is the reverse of all, for ascending keys.
func (c keyColumn) array(keys [][]byte) (arrow.Array, error) {
	t, ok := c.stored.(*arrow.DictionaryType)
	if !ok {
		return c.codec.Array(keys), nil
	}
	nulls := 0
	if keys[0] == nil {
		nulls = 1
	}
	if err := c.checkCount(int64(len(keys) - nulls)); err != nil {
		return nil, err
	}
	width := t.IndexType.(arrow.FixedWidthDataType).Bytes()
	validity, indices := make([]byte, len(keys)/8+1), make([]byte, len(keys)*width+8)
	for i := nulls; i < len(keys); i++ {
		bitutil.SetBit(validity, i)
		binary.LittleEndian.PutUint64(indices[i*width:], uint64(i-nulls))
	}
	values := c.codec.Array(keys[nulls:])
	defer values.Release()
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(indices[:len(keys)*width])}
	data := array.NewDataWithDictionary(t, len(keys), buffers, nulls, 0, values.Data().(*array.Data))
	defer data.Release()
	return array.MakeFromData(data), nil
}

// checkCount refuses more keys than a dictionary's indices can number. Each
// fragment has a dictionary of its own, so a table can hold that many.
func (c keyColumn) checkCount(keys int64) error {
	if t, ok := c.stored.(*arrow.DictionaryType); ok {
		if capacity, _ := writer.KeyCapacity(t.IndexType); keys > int64(capacity) {
			return fmt.Errorf("the lists have more distinct elements than their dictionary's %s indices can number: raise --num_segments", t.IndexType)
		}
	}
	return nil
}
