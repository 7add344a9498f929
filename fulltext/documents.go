package fulltext

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

func checkType(column arrow.DataType) error {
	for t := column; ; t = t.(arrow.ListLikeType).Elem() {
		switch t.ID() {
		case arrow.STRING, arrow.LARGE_STRING:
			return nil
		case arrow.LIST, arrow.LARGE_LIST:
		default:
			return fmt.Errorf("it is of type %s, and full-text search is for strings and lists of strings", column)
		}
	}
}

// eachText visits the text of each row, which is good only during the call, and returns
// the number of rows. As in stock Lance, a null string has none, and a null list has "".
func eachText(rows indexkind.Rows, visit func(id uint64, text []byte) error) (count int64, _ error) {
	var text []byte
	err := rows.Each(func(values arrow.Array, ids []uint64) error {
		_, isList := values.(array.ListLike)
		for i, id := range ids {
			if isList || values.IsValid(i) {
				text = appendText(text[:0], values, i)
				if err := visit(id, text); err != nil {
					return err
				}
			}
		}
		count += int64(len(ids))
		return nil
	})
	return count, err
}

// appendText adds the strings in a value, with a space before each unless dst is empty.
func appendText(dst []byte, values arrow.Array, i int) []byte {
	if values.IsNull(i) {
		return dst
	}
	if lists, ok := values.(array.ListLike); ok {
		for at, end := lists.ValueOffsets(i); at < end; at++ {
			dst = appendText(dst, lists.ListValues(), int(at))
		}
		return dst
	}
	if len(dst) > 0 {
		dst = append(dst, ' ')
	}
	return append(dst, values.(array.StringLike).Value(i)...)
}
