package rowids

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/klauspost/compress/zstd"
)

// maxArrowDeletions bounds the rows of an Arrow deletion file. Lance turns to
// Roaring long before.
const maxArrowDeletions = 1 << 24

var (
	errNotOffsets = errors.New("not an Arrow file with one column of 32-bit row offsets")

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*maxArrowDeletions))
	})
)

// DecodeArrowDeletions parses a deletion file in Arrow's IPC format. Arrow's own
// reader is not used, since one damaged byte can make it ask for gigabytes.
//
// The file ends in a footer, its i32 size and "ARROW1". The footer and the
// message before each batch are flatbuffers; these are the fields that matter:
//
//	footer   1 schema, 3 batches: i64 offset, i32 message size, padding, i64 body size
//	schema   1 fields; of a field, 2 the kind of type (2 is integer) and 3 the type; of that, 0 bits
//	message  2 batch
//	batch    0 rows, 2 buffers: i64 offset in the body, i64 size; 3 compression, if any
func DecodeArrowDeletions(data []byte) (*roaring.Bitmap, error) {
	const magic, integer, blockSize = "ARROW1", 2, 24
	f := &flatFile{data: data}
	end := int64(len(data) - len(magic) - 4)
	footer := f.follow(end - f.int(end, 4))
	columns, first := f.vector(f.follow(f.field(footer, 1)), 1)
	column := f.follow(first)
	if !bytes.HasSuffix(data, []byte(magic)) || columns != 1 ||
		f.scalar(column, 2, 1) != integer || f.scalar(f.follow(f.field(column, 3)), 0, 4) != 32 {
		return nil, errNotOffsets
	}
	deleted, room := roaring.New(), int64(maxArrowDeletions)
	batches, block := f.vector(footer, 3)
	for i := int64(0); i < batches && !f.damaged; i++ {
		values, err := f.batchValues(block+i*blockSize, room)
		if err != nil {
			return nil, err
		}
		for room -= int64(len(values) / 4); len(values) > 0; values = values[4:] {
			deleted.Add(binary.LittleEndian.Uint32(values))
		}
	}
	if f.damaged {
		return nil, errNotOffsets
	}
	return deleted, nil
}

// batchValues returns the bytes of a batch's offsets, of which there may be at most room.
func (f *flatFile) batchValues(block, room int64) ([]byte, error) {
	const continuation, bufferSize = 0xFFFFFFFF, 16
	message := f.int(block, 8)
	body := message + f.int(block+8, 4)
	if f.int(message, 4) == continuation {
		message += 4
	}
	batch := f.follow(f.field(f.follow(message+4), 2))
	rows := f.scalar(batch, 0, 8)
	if rows < 0 || rows > room {
		return nil, fmt.Errorf("it has more than the limit of %d rows", maxArrowDeletions)
	}
	buffers, validity := f.vector(batch, 2)
	values := f.slice(body+f.int(validity+bufferSize, 8), f.int(validity+bufferSize+8, 8))
	if f.field(batch, 3) != 0 && len(values) > 0 {
		var err error
		if values, err = decompress(values); err != nil {
			return nil, err
		}
	}
	if buffers != 2 || int64(len(values)) < 4*rows {
		return nil, errNotOffsets
	}
	return values[:4*rows], nil
}

// decompress reads an i64 size and a ZSTD frame, or -1 and the bytes as they are.
func decompress(buffer []byte) ([]byte, error) {
	if len(buffer) < 8 {
		return nil, errNotOffsets
	}
	if int64(binary.LittleEndian.Uint64(buffer)) == -1 {
		return buffer[8:], nil
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(buffer[8:], nil)
}

// flatFile reads flatbuffers. A read outside the data, on which their own library
// panics, yields zero and sets damaged.
type flatFile struct {
	data    []byte
	damaged bool
}

func (f *flatFile) slice(at, size int64) []byte {
	if at < 0 || size < 0 || size > int64(len(f.data))-at {
		f.damaged = true
		return nil
	}
	return f.data[at : at+size]
}

func (f *flatFile) int(at, size int64) int64 {
	var word [8]byte
	copy(word[:], f.slice(at, size))
	return int64(binary.LittleEndian.Uint64(word[:]))
}

// follow returns the target of the relative offset at the given place.
func (f *flatFile) follow(at int64) int64 {
	f.damaged = f.damaged || at == 0
	return at + f.int(at, 4)
}

// field returns the place of a table's nth field, or 0 if it is absent.
func (f *flatFile) field(table, n int64) int64 {
	layout, entry := table-int64(int32(f.int(table, 4))), 4+2*n
	if entry >= f.int(layout, 2) || f.int(layout+entry, 2) == 0 {
		return 0
	}
	return table + f.int(layout+entry, 2)
}

func (f *flatFile) scalar(table, n, size int64) int64 {
	if at := f.field(table, n); at != 0 {
		return f.int(at, size)
	}
	return 0
}

// vector returns the length of a table's nth field, and the place of its first item.
func (f *flatFile) vector(table, n int64) (length, first int64) {
	at := f.follow(f.field(table, n))
	return f.int(at, 4), at + 4
}
