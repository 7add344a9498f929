package shuffle

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// remoteReads is how many requests to a bucket store are in flight at once.
	remoteReads = 16
	window      = 4 << 20
	maxWays     = 256
)

// Bucket is the records of one bucket in some runs. Their tags are from Low up
// to but not including High.
type Bucket struct {
	Low, High    int64
	Bytes, Count int64

	work    scratch.Dir
	extents []extent
}

type extent struct {
	file                store.Path
	offset, size, count int64
}

// Open finds bucket number of count in runs. Its tags are all below high.
func Open(ctx context.Context, work scratch.Dir, runs []scratch.File, number, count int, high int64) (Bucket, error) {
	b := Bucket{High: high, work: work, extents: make([]extent, len(runs))}
	group := b.readers()
	for i, run := range runs {
		group.Go(func() error {
			var entry [entrySize]byte
			file := work.Locate(run)
			if err := file.ReadAt(ctx, entry[:], run.Size-int64(count-number)*entrySize); err != nil {
				return err
			}
			field := func(i int) int64 { return int64(binary.LittleEndian.Uint64(entry[8*i:])) }
			e := extent{file, field(0), field(1), field(2)}
			if min(e.offset, e.size, e.count) < 0 || e.size > run.Size-e.offset || e.count > e.size || (e.count == 0) != (e.size == 0) {
				return fmt.Errorf("temporary file %s is damaged", file)
			}
			b.extents[i] = e
			return nil
		})
	}
	err := group.Wait()
	b.extents = slices.DeleteFunc(b.extents, func(e extent) bool { return e.size == 0 })
	for _, e := range b.extents {
		b.Bytes, b.Count = b.Bytes+e.size, b.Count+e.count
	}
	return b, err
}

func (b Bucket) readers() *panics.Group {
	group := panics.NewGroup()
	if group.SetLimit(remoteReads); b.work.Path.IsLocal() {
		group.SetLimit(1)
	}
	return group
}

// read fills buf from the bucket's sections, as if they lay end to end.
func (b Bucket) read(ctx context.Context, buf []byte, skip int64) error {
	group := b.readers()
	for _, e := range b.extents {
		if n := min(e.size-skip, int64(len(buf))); n > 0 {
			part, offset := buf[:n], e.offset+skip
			group.Go(func() error { return e.file.ReadAt(ctx, part, offset) })
			buf = buf[n:]
		}
		skip = max(skip-e.size, 0)
	}
	return group.Wait()
}

// whole measures the sound records that data starts with.
func (b Bucket) whole(data []byte) (length int, count int64) {
	for ; len(data)-length > 4; count++ {
		tag, size, n := int64(binary.LittleEndian.Uint32(data[length:])), uint64(data[length+4]), 1
		if size >= 0x80 {
			size, n = binary.Uvarint(data[length+4:])
		}
		if n <= 0 || size > uint64(len(data)-length-4-n) || tag < b.Low || tag >= b.High {
			break
		}
		length += 4 + n + int(size)
	}
	return length, count
}

func (b Bucket) errDamaged() error {
	return fmt.Errorf("a temporary file in %s is damaged", b.work.Path)
}

// Scan hands all records to use, some at a time. They are valid during the call.
func (b Bucket) Scan(ctx context.Context, use func(records []byte) error) error {
	buf := bufpool.Allocator.Allocate(int(min(b.Bytes, window)))
	defer func() { bufpool.Allocator.Free(buf) }()
	for done := int64(0); done < b.Bytes; {
		data := buf[:min(int64(len(buf)), b.Bytes-done)]
		if err := b.read(ctx, data, done); err != nil {
			return err
		}
		length, _ := b.whole(data)
		if length == 0 && int64(len(data)) == b.Bytes-done {
			return b.errDamaged()
		} else if length == 0 {
			buf = bufpool.Allocator.Reallocate(2*len(buf), buf)
		}
		if err := use(data[:length:length]); err != nil {
			return err
		}
		done += int64(length)
	}
	return nil
}

// Load hands all records to use at once. They are valid during the call.
//
// A bucket that [Fit] could not bring below memory has a single tag. Then use gets
// as many records as fit, which is enough to name a repeated one, and if it has
// no complaint Load fails.
func (b Bucket) Load(ctx context.Context, memory int64, use func(records []byte) error) error {
	buf := bufpool.Allocator.Allocate(int(min(b.Bytes, memory)))
	defer bufpool.Allocator.Free(buf)
	if err := b.read(ctx, buf, 0); err != nil {
		return err
	}
	length, count := b.whole(buf)
	if count > b.Count || b.Bytes <= memory && (length < len(buf) || count < b.Count) {
		return b.errDamaged()
	}
	if err := use(buf[:length]); err != nil || b.Bytes <= memory {
		return err
	}
	return fmt.Errorf("a row of about %d bytes does not fit the memory budget: allow more memory or fewer threads", b.Bytes/b.Count)
}

// Fit calls use with parts of the buckets, in the order of their tags, such that
// the first one's part costs at most memory. All buckets are cut at the same tags.
func Fit(ctx context.Context, buckets []Bucket, memory int64, cost func(Bucket) int64, use func([]Bucket) error) error {
	first := buckets[0]
	tags := first.High - first.Low
	if first.Count == 0 || tags == 1 || cost(first) <= memory {
		return use(buckets)
	}
	ways := min(2*cost(first)/memory+1, maxWays)
	step := (tags + ways - 1) / ways
	ways = (tags + step - 1) / step
	runs := make([][]scratch.File, len(buckets))
	for i, b := range buckets {
		var err error
		if runs[i], err = b.divide(ctx, int(ways), step, memory); err != nil {
			return err
		}
	}
	for way := range ways {
		parts := make([]Bucket, len(buckets))
		for i := range parts {
			var err error
			if parts[i], err = Open(ctx, first.work, runs[i], int(way), int(ways), min(first.Low+(way+1)*step, first.High)); err != nil {
				return err
			}
			parts[i].Low = first.Low + way*step
		}
		if err := Fit(ctx, parts, memory, cost, use); err != nil {
			return err
		}
	}
	for _, run := range slices.Concat(runs...) {
		_ = first.work.Locate(run).Remove(ctx) // what stays goes with the job's folder
	}
	return nil
}

func (b Bucket) divide(ctx context.Context, ways int, step, memory int64) ([]scratch.File, error) {
	w := NewWriter(ctx, b.work, ways, memory)
	err := b.Scan(ctx, func(records []byte) error {
		for len(records) > 0 {
			tag, payload, rest := Next(records)
			w.Add(int((int64(tag)-b.Low)/step), tag, payload)
			records = rest
		}
		return w.Err()
	})
	if err != nil {
		return nil, err
	}
	return w.Close()
}
