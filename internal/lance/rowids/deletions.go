package rowids

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/checkedipc"
)

// maxArrowDeletions bounds the rows of an Arrow deletion file. Lance turns to
// Roaring long before.
const maxArrowDeletions = 1 << 24

var (
	errNotOffsets = errors.New("not an Arrow file with one column of 32-bit row offsets")
	errTooMany    = fmt.Errorf("it has more than the limit of %d rows", maxArrowDeletions)
)

// DecodeArrowDeletions parses a deletion file in Arrow's IPC format.
func DecodeArrowDeletions(data []byte) (deleted *roaring.Bitmap, err error) {
	defer func() {
		if recover() != nil {
			deleted, err = nil, errNotOffsets
		}
	}()
	// Arrow's reader copies the stored bytes, and then decompresses the offsets.
	mem := &budget{left: 2*len(data) + 4*maxArrowDeletions}
	file, err := checkedipc.OpenFile(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), mem)
	if err != nil || file.Schema.NumFields() != 1 {
		return nil, errNotOffsets
	}
	if id := file.Schema.Field(0).Type.ID(); id != arrow.UINT32 && id != arrow.INT32 {
		return nil, errNotOffsets
	}
	deleted, room := roaring.New(), int64(maxArrowDeletions)
	for i := range file.Batches {
		batch, err := file.Batch(i)
		switch {
		case mem.left < 0 || err == nil && batch.NumRows() > room:
			return nil, errTooMany
		case err != nil:
			return nil, errNotOffsets
		case batch.NumRows() == 0:
			continue
		}
		// The slice panics if the file has too few values.
		offsets := slices.Clip(batch.Column(0).Data().Buffers()[1].Bytes())[:4*batch.NumRows()]
		deleted.Or(bitmapOf(arrow.GetData[uint32](offsets)))
		room -= batch.NumRows()
	}
	return deleted, nil
}

// bitmapOf goes through a plain bit set where that is small, since Lance writes the
// offsets in no order, and Roaring would move its arrays for each.
func bitmapOf(offsets []uint32) *roaring.Bitmap {
	size := int(slices.Max(offsets))/64 + 1
	if size > 64*len(offsets) {
		return roaring.BitmapOf(offsets...)
	}
	words := make([]uint64, size)
	for _, offset := range offsets {
		words[offset/64] |= 1 << (offset % 64)
	}
	return roaring.FromDense(words, false)
}

// budget is an allocator that panics once it is used up.
type budget struct {
	memory.GoAllocator
	left int
}

func (b *budget) Allocate(size int) []byte {
	if b.left -= size; b.left < 0 {
		panic(errTooMany)
	}
	return b.GoAllocator.Allocate(size)
}
