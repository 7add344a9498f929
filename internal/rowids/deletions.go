package rowids

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maxArrowDeletions bounds one buffer of an Arrow deletion file. Lance turns to
// Roaring long before.
const maxArrowDeletions = 64 << 20

// DecodeArrowDeletions parses a deletion file that is an Arrow IPC file with
// one column of row offsets.
func DecodeArrowDeletions(data []byte) (deleted *roaring.Bitmap, err error) {
	// The IPC reader panics on some damage.
	defer func() {
		if p := recover(); p != nil {
			deleted, err = nil, fmt.Errorf("invalid Arrow file: %v", p)
		}
	}()
	r, err := ipc.NewMappedFileReader(data, ipc.WithAllocator(boundedAllocator{memory.NewGoAllocator()}))
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	if s := r.Schema(); s.NumFields() != 1 || s.Field(0).Type.ID() != arrow.UINT32 {
		return nil, fmt.Errorf("expected one uint32 column, found %v", s.Fields())
	}
	deleted = roaring.New()
	for i := range r.NumRecords() {
		batch, err := r.RecordBatch(i)
		if err != nil {
			return nil, err
		}
		deleted.AddMany(batch.Column(0).(*array.Uint32).Uint32Values())
	}
	return deleted, nil
}

// boundedAllocator stops a damaged length from exhausting memory.
type boundedAllocator struct{ memory.Allocator }

func (a boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a boundedAllocator) Reallocate(size int, b []byte) []byte {
	if size > maxArrowDeletions {
		panic(fmt.Sprintf("a buffer has %d bytes, and the limit is %d", size, maxArrowDeletions))
	}
	return a.Allocator.Reallocate(size, b)
}
