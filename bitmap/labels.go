package bitmap

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// labelsAtOnce keeps a batch of long lists from growing manyfold as keys and ids.
const labelsAtOnce = 1 << 14

// labels are the elements of some whole rows' lists, each with its row's id.
type labels struct {
	sortkey.Entries
	// nulls has an id for each null element, and nullLists one for each null list.
	nulls, nullLists []uint64
	rows             int

	codec sortkey.Codec
	// ids has an id for each element, null or not.
	ids []uint64
}

// eachLabels calls visit with the labels of all rows, which are good only during the call.
func eachLabels(rows indexkind.Rows, codec sortkey.Codec, visit func(*labels) error) error {
	l := &labels{codec: codec}
	return rows.Each(func(values arrow.Array, ids []uint64) error {
		if lists, ok := values.(*array.LargeList); ok {
			return eachInBatch(l, lists, lists.Offsets(), ids, visit)
		}
		lists := values.(*array.List)
		return eachInBatch(l, lists, lists.Offsets(), ids, visit)
	})
}

func eachInBatch[T int32 | int64](l *labels, lists array.ListLike, offsets []T, ids []uint64, visit func(*labels) error) error {
	offsets = offsets[lists.Data().Offset():]
	hasNulls := lists.NullN() > 0
	for row := 0; row < len(ids); {
		first, start := row, int64(offsets[row])
		l.ids, l.nullLists = l.ids[:0], l.nullLists[:0]
		for adjacent := true; adjacent && row < len(ids) && len(l.ids) < labelsAtOnce; row++ {
			length := offsets[row+1] - offsets[row]
			if hasNulls && lists.IsNull(row) {
				// A null may span elements, which belong to no row.
				l.nullLists, adjacent = append(l.nullLists, ids[row]), length == 0
				continue
			}
			for range int(length) {
				l.ids = append(l.ids, ids[row])
			}
		}
		l.rows = row - first
		elements := array.NewSlice(lists.ListValues(), start, start+int64(len(l.ids)))
		err := l.split(elements)
		if elements.Release(); err != nil {
			return err
		}
		if err := visit(l); err != nil {
			return err
		}
	}
	return nil
}

// split sorts elements, whose ids are l.ids, into entries and nulls.
func (l *labels) split(elements arrow.Array) (err error) {
	dictionary, ok := elements.(*array.Dictionary)
	if !ok {
		l.nulls, err = l.codec.Split(&l.Entries, l.nulls[:0], elements, l.ids)
		return err
	}
	values, keys := dictionary.Dictionary(), sortkey.List{Wide: l.codec.Wide()}
	if err := l.codec.Append(&keys, values); err != nil {
		return err
	}
	l.Wide, l.nulls = keys.Wide, l.nulls[:0]
	l.Reset()
	var key []byte
	for i, id := range l.ids {
		index := dictionary.GetValueIndex(i)
		if dictionary.IsNull(i) || values.IsNull(index) {
			l.nulls = append(l.nulls, id)
			continue
		}
		key = keys.AppendKey(key[:0], index)
		l.Add(key)
		l.IDs = append(l.IDs, id)
	}
	return nil
}
