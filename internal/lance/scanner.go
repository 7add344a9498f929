package lance

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// scanner hands out a scan's batches in order. It has no goroutine of its own:
// each call of Next tops up the fragments being opened and the batches being
// read, so a scan that is abandoned comes to rest.
type scanner struct {
	references atomic.Int64
	ctx        context.Context
	cancel     context.CancelFunc
	// schema is stored itself, unless JSON is to become text.
	stored, schema *arrow.Schema
	open           func(context.Context, *tablepb.Fragment) (*fragmentReader, error)
	sizer          batchSizer
	// width is how much is in flight. At 1 nothing runs in the background.
	width int
	// claimed is the end of the rows that are in a batch. refused says that the
	// claim ends there.
	claim   Claim
	claimed int64
	refused bool

	// Work moves from targets to opening, and from there to reading.
	targets []target
	opening []*openTarget
	reading []pendingBatch
	current arrow.RecordBatch
	err     error
}

// openTarget is a fragment with the rows that are not yet in any batch.
type openTarget struct {
	wait   func() (*fragmentReader, error)
	ranges []lancefile.Range
	sizes  []RangeSize
}

type pendingBatch struct {
	wait   func() (arrow.RecordBatch, error)
	perRow float64
	// closes is the fragment whose last batch this is, if any.
	closes *fragmentReader
}

// start returns a function that gives the result of work, which begins at once
// if it is to run in the background.
func start[T any](background bool, work func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(func() (_ T, err error) {
		defer panics.Recover(&err)
		return work()
	})
	if background {
		go func() { _, _ = wait() }()
	}
	return wait
}

func (s *scanner) Next() bool {
	s.dropCurrent()
	for s.err == nil {
		if s.err = s.ctx.Err(); s.err != nil {
			break
		}
		if s.topUp(); len(s.reading) == 0 {
			return false
		}
		perRow := s.reading[0].perRow
		if s.current, s.err = s.finishBatch(); s.current != nil {
			s.sizer.learn(s.current, perRow)
			return true
		}
	}
	return false
}

func (s *scanner) finishBatch() (arrow.RecordBatch, error) {
	b := s.reading[0]
	s.reading[0], s.reading = pendingBatch{}, s.reading[1:]
	if b.closes != nil {
		defer b.closes.close()
	}
	return b.wait()
}

func (s *scanner) topUp() {
	// One more than the width, as the caller's own work on a batch leaves a core idle.
	limit := 1
	if s.width > 1 && !s.sizer.probing {
		limit = s.width + 1
	}
	for len(s.reading) < limit && !s.refused {
		if s.openAhead(); len(s.opening) == 0 {
			return
		}
		s.reading = append(s.reading, s.nextBatch())
	}
}

func (s *scanner) openAhead() {
	for len(s.opening) < s.width && len(s.targets) > 0 {
		next := s.targets[0]
		wait := start(s.width > 1, func() (*fragmentReader, error) { return s.open(s.ctx, next.fragment) })
		s.opening, s.targets = append(s.opening, &openTarget{wait: wait, ranges: next.ranges}), s.targets[1:]
	}
}

// nextBatch starts on a batch of the first open fragment. An error waits its
// turn behind the batches before it.
func (s *scanner) nextBatch() (b pendingBatch) {
	t := s.opening[0]
	r, err := t.wait()
	if err != nil {
		s.opening = s.opening[1:]
		return pendingBatch{wait: func() (arrow.RecordBatch, error) { return nil, err }}
	}
	if t.sizes == nil {
		t.sizes = r.sizes()
	}
	var ranges []lancefile.Range
	if ranges, t.ranges, b.perRow = s.sizer.cut(t.ranges, t.sizes); len(t.ranges) == 0 {
		s.opening[0], s.opening, b.closes = nil, s.opening[1:], r
	}
	from, wanted := s.claimed, s.claimed+int64(column.Count(ranges))
	if s.claimed = s.claim.To(wanted); s.claimed < wanted {
		ranges, _ = cutRanges(ranges, s.claimed-from)
		s.refused = true
	}
	b.wait = start(s.width > 1, func() (arrow.RecordBatch, error) { return s.read(r, ranges) })
	return b
}

func (s *scanner) read(r *fragmentReader, ranges []lancefile.Range) (arrow.RecordBatch, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	batch, err := r.read(s.ctx, s.stored, ranges)
	if batch == nil || s.schema == s.stored {
		return batch, err
	}
	defer batch.Release()
	text, err := jsonb.Convert(batch, s.schema, r.table.settings.allocator)
	if err != nil {
		return nil, inFragment(r.fragment, err)
	}
	return text, nil
}

func (s *scanner) dropCurrent() {
	if s.current != nil {
		s.current.Release()
		s.current = nil
	}
}

func (s *scanner) Release() {
	if s.references.Add(-1) != 0 {
		return
	}
	s.cancel()
	for s.dropCurrent(); len(s.reading) > 0; s.dropCurrent() {
		s.current, _ = s.finishBatch()
	}
	for _, t := range s.opening {
		if r, err := t.wait(); err == nil {
			r.close()
		}
	}
	s.opening, s.targets = nil, nil
}

func (s *scanner) Retain()                        { s.references.Add(1) }
func (s *scanner) Schema() *arrow.Schema          { return s.schema }
func (s *scanner) RecordBatch() arrow.RecordBatch { return s.current }
func (s *scanner) Record() arrow.RecordBatch      { return s.current }
func (s *scanner) Err() error                     { return s.err }
