package extsort

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// A page holds the row ids as a frame, and then the keys: a frame of words, or
// the key bytes behind their rows+1 offsets (i32). A frame is
//
//	u64 base, u64 bytes per value (0, 1, 2, 4 or 8), each value minus base
//
// padded to 8 bytes, as is the page, so that values can be read in place.
const (
	pageRows     = 2048
	pageKeyBytes = 128 << 10
)

var errBadPage = errors.New("a page is damaged")

func appendPage(dst []byte, page *sortkey.Entries) []byte {
	low, high := page.IDs[0], page.IDs[0]
	for _, id := range page.IDs {
		low, high = min(low, id), max(high, id)
	}
	dst = appendFrame(dst, page.IDs, low, high)
	if !page.Wide {
		return appendFrame(dst, page.Words, page.Words[0], page.Words[len(page.Words)-1])
	}
	return pad(append(append(dst, arrow.GetBytes(page.Offsets)...), page.Data...))
}

// parsePage fills page from data that has passed its checksum. Wide keys stay in data.
func parsePage(page *sortkey.Entries, data []byte, rows int) (err error) {
	if page.IDs, data, err = parseFrame(page.IDs, data, rows); err != nil {
		return err
	}
	if !page.Wide {
		page.Words, _, err = parseFrame(page.Words, data, rows)
		return err
	}
	if len(data) < 4*(rows+1) {
		return errBadPage
	}
	page.Offsets, page.Data = arrow.GetData[int32](data)[:rows+1], data[4*(rows+1):]
	return nil
}

func appendFrame(dst []byte, values []uint64, low, high uint64) []byte {
	width := [9]int{0, 1, 2, 4, 4, 8, 8, 8, 8}[(bits.Len64(high-low)+7)/8]
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, low), uint64(width))
	start := len(dst)
	dst = slices.Grow(dst, width*len(values)+8)[:start+width*len(values)]
	switch out := dst[start:]; width {
	case 1:
		narrow(out, values, low)
	case 2:
		narrow(arrow.GetData[uint16](out), values, low)
	case 4:
		narrow(arrow.GetData[uint32](out), values, low)
	case 8:
		narrow(arrow.GetData[uint64](out), values, low)
	}
	return pad(dst)
}

func parseFrame(dst []uint64, data []byte, rows int) (values []uint64, rest []byte, err error) {
	if len(data) < 16 {
		return nil, nil, errBadPage
	}
	base, width := binary.LittleEndian.Uint64(data), int(data[8])
	size := bitutil.CeilByte(width * rows)
	if data = data[16:]; len(data) < size {
		return nil, nil, errBadPage
	}
	values = slices.Grow(dst[:0], rows)[:rows]
	switch width {
	case 0:
		for i := range values {
			values[i] = base
		}
	case 1:
		widen(values, data, base)
	case 2:
		widen(values, arrow.GetData[uint16](data), base)
	case 4:
		widen(values, arrow.GetData[uint32](data), base)
	case 8:
		widen(values, arrow.GetData[uint64](data), base)
	default:
		return nil, nil, errBadPage
	}
	return values, data[size:], nil
}

func narrow[T arrow.UintType](dst []T, src []uint64, base uint64) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = T(v - base)
	}
}

func widen[T arrow.UintType](dst []uint64, src []T, base uint64) {
	for i, v := range src[:len(dst)] {
		dst[i] = uint64(v) + base
	}
}

func pad(buf []byte) []byte {
	var zeros [8]byte
	return append(buf, zeros[:-len(buf)&7]...)
}
