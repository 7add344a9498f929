package fetch

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/store"
)

// request is one read, which covers spans[first:end] and the gaps between them.
type request struct {
	Span
	first, end int
	wanted     int64 // the sum of the spans' sizes
	gapless    bool
}

func (s *Source) join(spans []Span) []request {
	var requests []request
	for i, span := range spans {
		if n := len(requests); n > 0 && s.absorb(&requests[n-1], span) {
			continue
		}
		requests = append(requests, request{Span: span, first: i, end: i + 1, wanted: span.Size, gapless: true})
	}
	return requests
}

func (s *Source) absorb(r *request, span Span) bool {
	if span.Offset < r.Offset || span.Offset > r.End()+s.gap || span.End() > r.Offset+s.request {
		return false
	}
	r.gapless = r.gapless && span.Offset == r.End()
	r.Size = max(r.Size, span.End()-r.Offset)
	r.wanted += span.Size
	r.end++
	return true
}

func (r request) part(data []byte, span Span) []byte {
	return data[span.Offset-r.Offset:][:span.Size:span.Size]
}

type response struct {
	data []byte // from the recycling allocator
	err  error
}

func (s *Source) load(ctx context.Context, r request) response {
	if err := checkWhole(r.Size); err != nil {
		return response{err: err}
	}
	data := bufpool.Allocator.Allocate(int(r.Size))
	return response{data, s.readAt(ctx, data, r.Offset)}
}

// Each calls visit with the bytes of each span, in order and on the caller's
// goroutine. The bytes are valid only during the call. The spans must lie in
// the file, and are joined best when they ascend.
func (s *Source) Each(ctx context.Context, spans []Span, visit func(i int, data []byte) error) error {
	requests := s.join(spans)
	next := func(i int) response { return s.load(ctx, requests[i]) }
	if s.inFlight > 1 && len(requests) > 1 {
		ahead, cancel := context.WithCancel(ctx)
		defer cancel()
		next = s.prefetch(ahead, requests)
	}
	for i, r := range requests {
		got := next(i)
		for j := r.first; j < r.end && got.err == nil; j++ {
			got.err = visit(j, r.part(got.data, spans[j]))
		}
		bufpool.Allocator.Free(got.data)
		if got.err != nil {
			return got.err
		}
	}
	return nil
}

// prefetch returns a function that must be called with 0, 1, 2 and so on.
func (s *Source) prefetch(ctx context.Context, requests []request) func(int) response {
	var started []chan response
	return func(i int) response {
		for len(started) < min(len(requests), i+s.inFlight) {
			r, done := requests[len(started)], make(chan response, 1)
			started = append(started, done)
			go func() {
				var got response
				defer func() { done <- got }()
				defer panics.Recover(&got.err)
				got = s.load(ctx, r)
			}()
		}
		return <-started[i]
	}
}

// Into fills dst with the spans, one after another. Bytes that are contiguous
// in the file go there directly.
func (s *Source) Into(ctx context.Context, dst []byte, spans []Span) error {
	if s.inFlight > 1 {
		spans = s.divide(spans)
	}
	requests := s.join(spans)
	targets := make([][]byte, len(requests))
	for i, r := range requests {
		targets[i], dst = dst[:r.wanted], dst[r.wanted:]
	}
	return s.Concurrently(ctx, len(requests), func(ctx context.Context, i int) error {
		r, target := requests[i], targets[i]
		if r.gapless {
			return s.readAt(ctx, target, r.Offset)
		}
		got := s.load(ctx, r)
		defer bufpool.Allocator.Free(got.data)
		for _, span := range spans[r.first:r.end] {
			target = target[copy(target, r.part(got.data, span)):]
		}
		return got.err
	})
}

// divide cuts long spans, so that their pieces can be in flight together.
func (s *Source) divide(spans []Span) []Span {
	pieces := make([]Span, 0, len(spans))
	for _, span := range spans {
		for at := span.Offset; at < span.End(); at += s.request {
			pieces = append(pieces, Span{at, min(s.request, span.End()-at)})
		}
	}
	return pieces
}

// Concurrently runs n tasks that read from s: several at once if it is remote,
// and otherwise in order. It returns when none is running.
func (s *Source) Concurrently(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	if s.inFlight == 1 || n == 1 {
		for i := range n {
			if err := task(ctx, i); err != nil {
				return err
			}
		}
		return nil
	}
	return store.InParallel(ctx, n, s.inFlight, task)
}
