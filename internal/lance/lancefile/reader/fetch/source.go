// Package fetch reads byte spans of one file. It joins neighbouring spans, and
// keeps several requests in flight when the file is remote.
package fetch

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// MaxMetadata is the most that a file's trailing metadata may take.
	MaxMetadata = 1 << 30
	// MaxSpan is the largest buffer that a page may have.
	MaxSpan = 1 << 36
	// MaxWhole is the largest span that is loaded in one piece.
	MaxWhole = 4 << 30
)

// Span is a run of bytes in a file.
type Span struct {
	Offset, Size int64
}

// End returns the offset after the last byte.
func (s Span) End() int64 { return s.Offset + s.Size }

// Slice returns part of s, given offsets from its start that may be corrupt.
func (s Span) Slice(from, to int64) (Span, error) {
	if from < 0 || from > to || to > s.Size {
		return Span{}, fmt.Errorf("bytes %d to %d lie outside a buffer of %d", from, to, s.Size)
	}
	return Span{s.Offset + from, to - from}, nil
}

// Source is an open file whose last bytes are kept in memory. Apart from
// [Source.Keep], its methods are safe for concurrent use.
type Source struct {
	file store.File
	size int64
	tail []byte
	policy
}

// policy says how to trade bytes read in vain against requests.
type policy struct {
	gap      int64 // the most unwanted bytes between two spans of one request
	request  int64 // the size at which a request takes no more spans
	tailSize int64
	inFlight int
}

var (
	// A local request is small enough to be decoded out of the processor's cache.
	localPolicy  = policy{gap: 8 << 10, request: 256 << 10, tailSize: 16 << 10, inFlight: 1}
	remotePolicy = policy{gap: 256 << 10, request: 4 << 20, tailSize: 128 << 10, inFlight: 8}
)

// Open opens a file and reads its tail. A size of 0 means that it is unknown.
func Open(ctx context.Context, path store.Path, size int64) (*Source, error) {
	file, err := path.Open(ctx)
	if err != nil {
		return nil, err
	}
	s, err := New(ctx, file, size, !path.IsLocal())
	if err != nil {
		file.Close()
	}
	return s, err
}

// New is [Open] for a file that is open already.
func New(ctx context.Context, file store.File, size int64, remote bool) (s *Source, err error) {
	s = &Source{file: file, size: size, policy: localPolicy}
	if remote {
		s.policy = remotePolicy
	}
	if size <= 0 {
		if s.size, err = file.Size(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.Keep(ctx, s.size-min(s.size, 1))
}

// InMemory returns a source that serves data.
func InMemory(data []byte) *Source {
	return &Source{size: int64(len(data)), tail: data, policy: localPolicy}
}

// Close closes the file.
func (s *Source) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// Whole returns the span of the whole file.
func (s *Source) Whole() Span { return Span{0, s.size} }

// InFlight returns how many requests are worth making at once.
func (s *Source) InFlight() int { return s.inFlight }

// Span checks an offset and a size that were read from the file.
func (s *Source) Span(offset, size uint64) (Span, error) {
	if offset > uint64(s.size) || size > uint64(s.size)-offset {
		return Span{}, fmt.Errorf("%w or corrupt: it has %d bytes, but refers to %d at offset %d", errclass.ErrTruncated, s.size, size, offset)
	}
	if size > MaxSpan {
		return Span{}, fmt.Errorf("a buffer has %d bytes, and the limit is %d", size, MaxSpan)
	}
	return Span{int64(offset), int64(size)}, nil
}

func (s *Source) tailStart() int64 { return s.size - int64(len(s.tail)) }

// Keep makes sure that everything from an offset onwards is in memory. It reads
// a little more, because the schema usually comes just before.
func (s *Source) Keep(ctx context.Context, from int64) error {
	if from >= s.tailStart() {
		return nil
	}
	if from < 0 || s.size-from > MaxMetadata {
		return fmt.Errorf("metadata starts at offset %d of %d, and may take at most %d bytes", from, s.size, MaxMetadata)
	}
	from = max(0, from-s.tailSize)
	tail := make([]byte, s.size-from)
	missing := s.tailStart() - from
	if err := s.file.ReadAt(ctx, tail[:missing], from); err != nil {
		return err
	}
	copy(tail[missing:], s.tail)
	s.tail = tail
	return nil
}

// Kept returns bytes that [Source.Keep] has loaded. They must not be changed.
func (s *Source) Kept(offset, size uint64) ([]byte, error) {
	span, err := s.Span(offset, size)
	if err != nil {
		return nil, err
	}
	if span.Offset < s.tailStart() {
		return nil, fmt.Errorf("offset %d lies before the file's metadata", offset)
	}
	return s.tail[span.Offset-s.tailStart():][:size:size], nil
}

// Bytes returns a copy of a span.
func (s *Source) Bytes(ctx context.Context, span Span) ([]byte, error) {
	if err := checkWhole(span.Size); err != nil {
		return nil, err
	}
	data := make([]byte, span.Size)
	return data, s.Into(ctx, data, []Span{span})
}

func checkWhole(size int64) error {
	if size > MaxWhole {
		return fmt.Errorf("%d bytes are needed in one piece, and the limit is %d", size, MaxWhole)
	}
	return nil
}

func (s *Source) readAt(ctx context.Context, dst []byte, offset int64) error {
	if len(dst) > 0 && offset < s.tailStart() {
		return s.file.ReadAt(ctx, dst, offset)
	}
	if len(dst) > 0 {
		copy(dst, s.tail[offset-s.tailStart():])
	}
	return ctx.Err()
}
