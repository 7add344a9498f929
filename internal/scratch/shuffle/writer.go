// Package shuffle sorts records into buckets by way of scratch files.
//
// A writer holds records up to its budget, and then stores them all as one run:
//
//	run      a section for each bucket, then the directory
//	section  records, in the order written
//	record   u32 tag, varint size, payload
//	directory  for each bucket: u64 offset, u64 size and u64 count of its section
//
// So the number of files follows the amount of data and not the number of
// buckets, and a run's descriptor is just its name and size.
package shuffle

import (
	"bufio"
	"context"
	"encoding/binary"
	"sync"

	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	// MaxBuckets keeps sections large enough to read. A bucket that is too large
	// for memory is divided again by [Fit].
	MaxBuckets = 1024

	entrySize = 24
	chunkSize = 16 << 10
	maxHeader = 4 + binary.MaxVarintLen64
	// maxRun is large enough: longer runs only hold more memory.
	maxRun = 256 << 20
)

type chunk = [chunkSize]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// section is one bucket's records in memory. They run on from chunk to chunk.
type section struct {
	free   []byte
	count  int64
	chunks []*chunk
}

// Writer writes runs. It is not safe for concurrent use.
type Writer struct {
	ctx      context.Context
	work     scratch.Dir
	sections []section
	// held counts the bytes of full chunks.
	held, limit int64
	runs        []scratch.File
	err         error
}

// NewWriter returns a writer that holds about memory bytes.
func NewWriter(ctx context.Context, work scratch.Dir, buckets int, memory int64) *Writer {
	limit := max(min(memory-int64(buckets)*chunkSize, maxRun), memory/4)
	return &Writer{ctx: ctx, work: work, sections: make([]section, buckets), limit: limit}
}

// Add copies a record into a bucket. Errors show in [Writer.Err] and [Writer.Close].
func (w *Writer) Add(bucket int, tag uint32, payload []byte) {
	s := &w.sections[bucket]
	s.count++
	if size := len(payload); size < 0x80 && 5+size <= len(s.free) {
		binary.LittleEndian.PutUint32(s.free, tag)
		s.free[4] = byte(size)
		copy(s.free[5:], payload)
		s.free = s.free[5+size:]
		return
	}
	var header [maxHeader]byte
	w.extend(s, binary.AppendUvarint(binary.LittleEndian.AppendUint32(header[:0], tag), uint64(len(payload))))
	w.extend(s, payload)
	if w.held >= w.limit {
		w.flush()
	}
}

func (w *Writer) extend(s *section, data []byte) {
	for len(data) > 0 {
		if len(s.free) == 0 {
			if len(s.chunks) > 0 {
				w.held += chunkSize
			}
			fresh := chunks.Get().(*chunk)
			s.chunks, s.free = append(s.chunks, fresh), fresh[:]
		}
		n := copy(s.free, data)
		s.free, data = s.free[n:], data[n:]
	}
}

// Err returns the first error so far.
func (w *Writer) Err() error {
	if w.err != nil {
		return w.err
	}
	return w.ctx.Err()
}

// Close stores what is left, and returns all the runs.
func (w *Writer) Close() ([]scratch.File, error) {
	for _, s := range w.sections {
		if s.count > 0 {
			w.flush()
			break
		}
	}
	return w.runs, w.Err()
}

func (w *Writer) flush() {
	if w.err == nil {
		w.err = w.store()
	}
	for i, s := range w.sections {
		for _, c := range s.chunks {
			chunks.Put(c)
		}
		w.sections[i] = section{}
	}
	w.held = 0
}

func (w *Writer) store() error {
	file, err := w.work.Create(w.ctx, "rows")
	if err != nil {
		return err
	}
	defer file.Abort()
	out := bufio.NewWriterSize(file, 256<<10) // which keeps an error until Flush
	var directory []byte
	var offset int64
	for _, s := range w.sections {
		size := int64(len(s.chunks)*chunkSize - len(s.free))
		for i, c := range s.chunks {
			_, _ = out.Write(c[:min(chunkSize, size-int64(i)*chunkSize)])
		}
		for _, number := range []int64{offset, size, s.count} {
			directory = binary.LittleEndian.AppendUint64(directory, uint64(number))
		}
		offset += size
	}
	_, _ = out.Write(directory)
	if err := out.Flush(); err != nil {
		return err
	}
	run, err := file.Commit()
	w.runs = append(w.runs, run)
	return err
}

// Next takes the first record off records, which must be whole.
func Next(records []byte) (tag uint32, payload, rest []byte) {
	size, start := int(records[4]), 5
	if size >= 0x80 {
		long, n := binary.Uvarint(records[4:])
		size, start = int(long), 4+n
	}
	return binary.LittleEndian.Uint32(records), records[start : start+size], records[start+size:]
}
