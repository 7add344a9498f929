package parquetcolumn

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lancebeam/lancebeam/internal/base/short"
)

var le = binary.LittleEndian

// layout is the bytes of a value as Parquet stores it and as Arrow does. Both are 0 for strings.
type layout struct {
	stored, width int
	bigEndian     bool
}

func layoutOf(leaf *schema.Column, t arrow.DataType) (_ layout, ok bool) {
	physical := leaf.PhysicalType()
	switch t.ID() {
	case arrow.INT32, arrow.UINT32, arrow.DATE32:
		return layout{stored: 4, width: 4}, physical == parquet.Types.Int32
	case arrow.INT64, arrow.UINT64, arrow.TIMESTAMP:
		return layout{stored: 8, width: 8}, physical == parquet.Types.Int64
	case arrow.FLOAT32:
		return layout{stored: 4, width: 4}, physical == parquet.Types.Float
	case arrow.FLOAT64:
		return layout{stored: 8, width: 8}, physical == parquet.Types.Double
	case arrow.STRING, arrow.LARGE_STRING, arrow.BINARY, arrow.LARGE_BINARY:
		return layout{}, physical == parquet.Types.ByteArray
	case arrow.DECIMAL128:
		if size := leaf.TypeLength(); physical == parquet.Types.FixedLenByteArray {
			return layout{stored: size, width: 16, bigEndian: true}, size >= 1 && size <= 16
		}
		return layout{stored: physical.ByteSize(), width: 16}, physical == parquet.Types.Int32 || physical == parquet.Types.Int64
	}
	return layout{}, false
}

// values is the buffers of an Arrow array that grows.
type values struct {
	layout
	room *Room
	data []byte
	// offsets has one more than there are strings.
	offsets []int32
}

func (v *values) clear() {
	v.data, v.offsets = v.data[:0], append(v.offsets[:0], 0)
}

// addNulls adds n slots of zeros, or empty strings.
func (v *values) addNulls(n int) {
	if v.width > 0 {
		clear(extend(v.room, &v.data, n*v.width))
		return
	}
	ends := extend(v.room, &v.offsets, n)
	for i := range ends {
		ends[i] = int32(len(v.data))
	}
}

// addPlain adds the first n values of a page, and returns the rest.
func (v *values) addPlain(page []byte, n int) []byte {
	if v.width == 0 {
		return v.addStrings(page, n)
	}
	check(n*v.stored <= len(page))
	if added := extend(v.room, &v.data, n*v.width); v.width == v.stored && !v.bigEndian {
		copy(added, page)
	} else {
		v.widen(arrow.GetData[int64](added), page)
	}
	return page[n*v.stored:]
}

// widen makes decimals, each a low and a high word.
func (l layout) widen(words []int64, page []byte) {
	for ; len(words) >= 2; words, page = words[2:], page[l.stored:] {
		var low, high int64
		switch {
		case l.bigEndian:
			low = int64(int8(page[0]))
			high = low >> 63
			for _, b := range page[1:l.stored] {
				low, high = low<<8|int64(b), high<<8|int64(uint64(low)>>56)
			}
		case l.stored == 4:
			low = int64(int32(le.Uint32(page)))
			high = low >> 63
		default:
			low = int64(le.Uint64(page))
			high = low >> 63
		}
		words[0], words[1] = low, high
	}
}

// addStrings takes values that each follow their u32 length.
func (v *values) addStrings(page []byte, n int) []byte {
	ends := extend(v.room, &v.offsets, n)
	data := v.data
	for i := range ends {
		size := int(le.Uint32(page))
		check(size <= len(page)-4)
		if len(data)+size > cap(data) {
			v.data = data
			extend(v.room, &v.data, size)
			data = v.data[:len(data)]
		}
		short.Copy(data[len(data):len(data)+size], page[4:4+size])
		data = data[:len(data)+size]
		ends[i], page = int32(len(data)), page[4+size:]
	}
	v.data = data
	return page
}

// addFrom adds the values of a dictionary that keys name.
func (v *values) addFrom(dictionary *values, keys []uint32) {
	switch added := extend(v.room, &v.data, len(keys)*v.width); v.width {
	case 0:
		v.gatherStrings(dictionary, keys)
	case 4:
		gather(arrow.GetData[uint32](added), arrow.GetData[uint32](dictionary.data), keys)
	case 8:
		gather(arrow.GetData[uint64](added), arrow.GetData[uint64](dictionary.data), keys)
	default:
		gather(arrow.GetData[decimal128.Num](added), arrow.GetData[decimal128.Num](dictionary.data), keys)
	}
}

func gather[T any](dst, dictionary []T, keys []uint32) {
	dst = dst[:len(keys)]
	for i, key := range keys {
		dst[i] = dictionary[key]
	}
}

func (v *values) gatherStrings(dictionary *values, keys []uint32) {
	ends, starts := extend(v.room, &v.offsets, len(keys)), dictionary.offsets
	at := len(v.data)
	end := at
	for i, key := range keys {
		end += int(starts[int(key)+1] - starts[key])
		ends[i] = int32(end)
	}
	extend(v.room, &v.data, end-at)
	dst, src := v.data, dictionary.data
	for i, key := range keys {
		end := int(ends[i])
		short.Copy(dst[at:], src[starts[key]:][:end-at])
		at = end
	}
}

// Room is the bytes that some readers may still allocate.
type Room int64

// extend makes a slice longer by n elements of any value, and returns those. The slice
// stays within the reach of 32-bit offsets, and has room after it for [short.Copy].
func extend[T byte | int32 | int64](room *Room, s *[]T, n int) []T {
	length := len(*s) + n
	if length+short.Bytes > cap(*s) {
		capacity := length + length/4 + short.Bytes
		*room -= Room((capacity - cap(*s)) * binary.Size(T(0)))
		check(*room >= 0 && capacity <= math.MaxInt32)
		*s = append(make([]T, 0, capacity), *s...)
	}
	*s = (*s)[:length]
	return (*s)[length-n:]
}
