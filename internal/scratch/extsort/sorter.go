// Package extsort sorts more (key, row id) entries than fit in memory, on many
// workers.
//
// A [Sorter] writes sorted runs to storage. [Divide] cuts any set of runs into
// spans of about equal size, and a [Merger] reads one span of all of them in
// order. Equal keys come in the order of their runs, and then of their arrival,
// so a span can end in the middle of a frequent key.
package extsort

import (
	"context"
	"sync"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	pairBytes = 16
	// maxSortBytes keeps an arena's offsets within 32 bits.
	maxSortBytes = 2 << 30
)

// sortSpace is reused from one Sorter to the next: touching fresh memory costs
// about as much as sorting it.
type sortSpace struct {
	buckets buckets
	window  window
}

var sortSpaces = sync.Pool{New: func() any { return new(sortSpace) }}

// Sorter turns entries into sorted runs: one, or more if memory runs short.
type Sorter struct {
	dir      scratch.Dir
	wide     bool
	memory   int
	expected int
	space    *sortSpace
	// held counts the entries in space.
	held int
	runs []Run
}

// NewSorter returns a Sorter that holds at most about memory bytes. It expects
// about the given number of entries, which saves it from growing step by step.
func NewSorter(dir scratch.Dir, wide bool, memory int64, expected int) *Sorter {
	return &Sorter{dir: dir, wide: wide, memory: int(min(memory, maxSortBytes)), expected: expected}
}

// Add takes a copy of the entries.
func (s *Sorter) Add(ctx context.Context, entries *sortkey.Entries) error {
	for start := 0; start < entries.Len(); {
		if s.held == 0 {
			s.startRun(entries, start)
		}
		end := s.fitting(entries, start)
		if end == start {
			if err := s.spill(ctx); err != nil {
				return err
			}
		} else if s.wide {
			s.space.buckets.addWide(entries, start, end)
		} else {
			s.space.buckets.addWords(entries.Words[start:end], entries.IDs[start:end])
		}
		s.held, start = s.held+end-start, end
	}
	return nil
}

// startRun makes room for the expected entries, judging by the first of them.
func (s *Sorter) startRun(sample *sortkey.Entries, start int) {
	if s.space == nil {
		s.space = sortSpaces.Get().(*sortSpace)
	}
	size := pairBytes
	if s.wide {
		size = len(sample.Data)/sample.Len() + headerBytes + 2
	}
	rows, b := min(s.expected, s.memory/size), &s.space.buckets
	b.reset(sample, start, rows, size, s.memory)
	if len(b.list) == 1 { // and so every entry needs its two pairs at once
		rows = min(rows, s.memory/(size+2*pairBytes))
	}
	b.arena = withRoom(b.arena, min(rows*size+rows*size/16+len(b.list)*b.chunkBytes, s.memory))
}

// withRoom returns an empty slice with room for n, which is old if that has it.
func withRoom[T any](old []T, n int) []T {
	if cap(old) >= n {
		return old[:0]
	}
	fresh := make([]T, 0, n)
	bufpool.PreferHugePages(fresh)
	return fresh
}

// fitting returns the end of the next entries from start on that there is memory for.
// Besides all entries, it must hold two pairs for each of the largest bucket's.
func (s *Sorter) fitting(entries *sortkey.Entries, start int) int {
	b := &s.space.buckets
	free := s.memory - len(b.arena) - len(b.list)*b.chunkBytes - 2*pairBytes*b.largest()
	end := min(entries.Len(), start+windowRows)
	cost := func() int {
		if s.wide {
			return (2*pairBytes+headerBytes)*(end-start) + int(entries.Offsets[end]-entries.Offsets[start])
		}
		return 3 * pairBytes * (end - start)
	}
	for end > start && cost() > free {
		end = start + (end-start)/2
	}
	if s.held == 0 {
		return max(end, start+1)
	}
	return end
}

// Finish writes what is left, and returns the runs in the order of arrival.
func (s *Sorter) Finish(ctx context.Context) (_ []Run, err error) {
	if s.space == nil {
		return nil, nil
	}
	err = s.spill(ctx)
	sortSpaces.Put(s.space)
	s.space = nil
	return s.runs, err
}

func (s *Sorter) spill(ctx context.Context) error {
	b, w, number := &s.space.buckets, &s.space.window, 0
	w.wide, w.sorted = s.wide, nil
	run, err := writeRun(ctx, s.dir, s.wide, func(page *sortkey.Entries) error {
		return w.fill(page, pageRows, func() (bool, error) {
			if number == len(b.list) {
				return false, nil
			}
			b.sortInto(w, number)
			number++
			return true, ctx.Err()
		})
	})
	s.runs, s.held, w.arena, w.sorter.arena = append(s.runs, run), 0, nil, nil
	return err
}
