package extsort

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// A page holds the row ids as a frame, and then the keys: a frame of words, or
// the key bytes behind their rows+1 offsets (i32). A frame is
//
//	u64 base, u64 bytes per value (0 to 8), each value minus base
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
	width := (bits.Len64(high-low) + 7) / 8
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, low), uint64(width))
	end := len(dst) + width*len(values)
	dst = slices.Grow(dst, width*len(values)+8)
	// Each value overwrites the zeros of the one before it.
	out := unsafe.Pointer(&dst[:end+8][len(dst)])
	for i, v := range values {
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(out, i*width))[:], v-low)
	}
	return pad(dst[:end])
}

func parseFrame(dst []uint64, data []byte, rows int) (values []uint64, rest []byte, err error) {
	if len(data) < 16 {
		return nil, nil, errBadPage
	}
	base, width := binary.LittleEndian.Uint64(data), int(data[8])
	size := bitutil.CeilByte(width * rows)
	if width > 8 || len(data) < 16+size {
		return nil, nil, errBadPage
	}
	values = slices.Grow(dst[:0], rows)[:rows]
	if width == 0 {
		for i := range values {
			values[i] = base
		}
		return values, data[16:], nil
	}
	// Each value is the top of the word that it ends, so no load goes past the frame.
	words, shift := unsafe.Pointer(&data[8+width]), uint(64-8*width)&63
	for i := range values {
		values[i] = base + binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(words, i*width))[:])>>shift
	}
	return values, data[16+size:], nil
}

func pad(buf []byte) []byte {
	var zeros [8]byte
	return append(buf, zeros[:-len(buf)&7]...)
}
