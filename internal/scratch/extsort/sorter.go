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
	"slices"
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
	pairs, scratch []pair
	arena          arena
}

var sortSpaces = sync.Pool{New: func() any { return new(sortSpace) }}

// Sorter turns entries into sorted runs: one, or more if memory runs short.
type Sorter struct {
	dir      scratch.Dir
	wide     bool
	memory   int
	expected int
	space    *sortSpace
	runs     []Run
}

// NewSorter returns a Sorter that holds at most about memory bytes. It expects
// about the given number of entries, which saves it from growing step by step.
func NewSorter(dir scratch.Dir, wide bool, memory int64, expected int) *Sorter {
	return &Sorter{dir: dir, wide: wide, memory: int(min(memory, maxSortBytes)), expected: expected}
}

// Add takes a copy of the entries.
func (s *Sorter) Add(ctx context.Context, entries *sortkey.Entries) error {
	for start := 0; start < entries.Len(); {
		if s.space == nil {
			s.reserve(entries)
		}
		end := s.fitting(entries, start)
		if s.wide {
			s.space.pairs = s.space.arena.add(s.space.pairs, entries, start, end)
		} else {
			s.space.pairs = addWords(s.space.pairs, entries.Words[start:end], entries.IDs[start:end])
		}
		if start = end; start < entries.Len() {
			if err := s.spill(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// reserve makes room for the expected entries, judging by the first of them.
func (s *Sorter) reserve(sample *sortkey.Entries) {
	s.space = sortSpaces.Get().(*sortSpace)
	arenaBytes := 0
	if s.wide {
		arenaBytes = len(sample.Data)/sample.Len() + idBytes + 1
	}
	rows := min(s.expected, s.memory/(2*pairBytes+arenaBytes))
	s.space.pairs = withRoom(s.space.pairs, rows)
	s.space.arena = withRoom(s.space.arena, rows*arenaBytes)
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

// fitting returns the end of the entries from start on that there is memory for.
func (s *Sorter) fitting(entries *sortkey.Entries, start int) int {
	free := s.memory - 2*pairBytes*len(s.space.pairs) - len(s.space.arena)
	end := entries.Len()
	cost := func() int {
		if s.wide {
			return (2*pairBytes+idBytes)*(end-start) + int(entries.Offsets[end]-entries.Offsets[start])
		}
		return 2 * pairBytes * (end - start)
	}
	for end > start && cost() > free {
		end = start + (end-start)/2
	}
	if len(s.space.pairs) == 0 {
		return max(end, start+1)
	}
	return end
}

func addWords(pairs []pair, words, ids []uint64) []pair {
	start := len(pairs)
	pairs = slices.Grow(pairs, len(words))[:start+len(words)]
	added, ids := pairs[start:][:len(words)], ids[:len(words)]
	for i, word := range words {
		added[i] = pair{word, ids[i]}
	}
	return pairs
}

// Finish writes what is left, and returns the runs in the order of arrival.
func (s *Sorter) Finish(ctx context.Context) ([]Run, error) {
	if s.space == nil {
		return nil, nil
	}
	err := s.spill(ctx)
	sortSpaces.Put(s.space)
	s.space = nil
	return s.runs, err
}

func (s *Sorter) spill(ctx context.Context) error {
	space := s.space
	space.scratch = withRoom(space.scratch, cap(space.pairs))
	sorted, scratch := space.pairs, space.scratch[:len(space.pairs)]
	if s.wide {
		sorted = space.arena.sort(sorted, scratch, 0, 0)
	} else {
		sorted = sortPairs(sorted, scratch)
	}
	run, err := writeRun(ctx, s.dir, s.wide, func(page *sortkey.Entries) error {
		sorted = sorted[s.fillPage(page, sorted):]
		return ctx.Err()
	})
	s.runs = append(s.runs, run)
	space.pairs, space.arena = space.pairs[:0], space.arena[:0]
	return err
}

// fillPage copies the first of the sorted entries to page, and returns how many.
func (s *Sorter) fillPage(page *sortkey.Entries, sorted []pair) int {
	sorted = sorted[:min(len(sorted), pageRows)]
	if !s.wide {
		words, ids := slices.Grow(page.Words, pageRows)[:len(sorted)], slices.Grow(page.IDs, pageRows)[:len(sorted)]
		for i, p := range sorted {
			words[i], ids[i] = p.key, p.value
		}
		page.Words, page.IDs = words, ids
		return len(sorted)
	}
	n := 0
	for size := 0; n < len(sorted) && size < pageKeyBytes; n++ {
		size += int(uint32(sorted[n].value))
	}
	for group := range slices.Chunk(sorted[:n], 128) {
		s.space.arena.gather(page, group)
	}
	return n
}
