package zonemap

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// keys are values that have an order, and so bounds.
type keys struct {
	codec    sortkey.Codec
	hasSigns bool
	entries  sortkey.Entries
}

func (k *keys) load(nulls []uint64, column arrow.Array, addresses []uint64) ([]uint64, error) {
	return k.codec.Split(&k.entries, nulls, column, addresses)
}

func (k *keys) addTo(z *zone, start, end int) {
	var low, high []byte
	if k.entries.Wide {
		low, high = byteBounds(&k.entries.List, start, end)
	} else {
		lowWord, highWord := k.wordBounds(z, k.entries.Words[start:end])
		if lowWord > highWord {
			return
		}
		low, high = wordKey(lowWord), wordKey(highWord)
	}
	if z.min == nil || bytes.Compare(low, z.min) < 0 {
		z.min = low
	}
	if z.max == nil || bytes.Compare(high, z.max) > 0 {
		z.max = high
	}
}

func byteBounds(list *sortkey.List, start, end int) (low, high []byte) {
	low, high = list.Bytes(start), list.Bytes(start)
	for i := start + 1; i < end; i++ {
		key := list.Bytes(i)
		// Most keys are told from both bounds by their first eight bytes.
		if len(key) >= 8 && len(low) >= 8 && len(high) >= 8 {
			if word := binary.BigEndian.Uint64(key); word > binary.BigEndian.Uint64(low) && word < binary.BigEndian.Uint64(high) {
				continue
			}
		}
		if bytes.Compare(key, low) < 0 {
			low = key
		} else if bytes.Compare(key, high) > 0 {
			high = key
		}
	}
	return append([]byte{}, low...), append([]byte{}, high...)
}

// wordBounds counts NaNs, and leaves them out. If all are NaN, low is above high.
func (k *keys) wordBounds(z *zone, words []uint64) (low, high uint64) {
	low = math.MaxUint64
	for _, word := range words {
		low, high = min(low, word), max(high, word)
	}
	if !k.codec.IsFloat() {
		return low, high
	}
	negative, positive := k.codec.Infinities()
	if low >= negative && high <= positive {
		return low, high
	}
	low, high = math.MaxUint64, 0
	for _, word := range words {
		switch {
		case word < negative:
			z.nans, z.negativeNaNs = z.nans+1, z.negativeNaNs+1
		case word > positive:
			z.nans++
		default:
			low, high = min(low, word), max(high, word)
		}
	}
	return low, high
}

func (k *keys) fault(z *zone, i int) string {
	switch list := &k.entries.List; {
	case k.codec.IsNaN(list, i):
		count := z.nans - z.negativeNaNs
		if negative, _ := k.codec.Infinities(); k.hasSigns && list.Words[i] < negative {
			count = z.negativeNaNs
		}
		if count == 0 {
			return "the row is NaN, and its zone counts none"
		}
	case z.min == nil || z.max == nil:
		return unordered{}.fault(z, i)
	case list.Compare(i, z.min) < 0 || list.Compare(i, z.max) > 0:
		return "the row's value is outside its zone's bounds"
	}
	return ""
}

// unordered are the values of a dictionary or a nested column, whose zones have
// no bounds and only count nulls.
type unordered struct{}

func (unordered) load(nulls []uint64, column arrow.Array, addresses []uint64) ([]uint64, error) {
	isNull := column.IsNull
	if d, ok := column.(*array.Dictionary); ok && d.Dictionary().NullN() > 0 {
		isNull = func(i int) bool { return d.IsNull(i) || d.Dictionary().IsNull(d.GetValueIndex(i)) }
	} else if column.NullN() == 0 {
		return nulls, nil
	}
	for i, address := range addresses {
		if isNull(i) {
			nulls = append(nulls, address)
		}
	}
	return nulls, nil
}

func (unordered) addTo(*zone, int, int) {}

func (unordered) fault(z *zone, _ int) string {
	if !z.hasValues() {
		return "the row has a value, and its zone has none"
	}
	return ""
}
