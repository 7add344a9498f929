package extsort

import (
	"context"
	"sort"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	// maxFanIn bounds the files that one merge has open.
	maxFanIn = 512
	// A local read is only a copy, so it is kept small enough to stay in cache.
	// A remote one has to pay for its latency.
	localReadBytes  = 128 << 10
	localHeldBytes  = 1 << 20
	remoteReadBytes = 16 << 20
)

// MergeOptions bounds a merge.
type MergeOptions struct {
	Memory int64
	// Prefetch is how many pages of each run are read ahead, as far as Memory
	// allows. With 0 it suits the store.
	Prefetch int
}

// Merger reads the entries of one span in order.
type Merger struct {
	// Rank is the number of entries before the span.
	Rank int64

	// cursors are in the order of their runs. open are those with entries left.
	cursors []cursor
	open    []*cursor
	window  window
}

// Merge opens a span of the runs. Where it touches more of them than can be open
// at once, it first merges them in groups.
func Merge(ctx context.Context, dir scratch.Dir, runs []Run, span Span, options MergeOptions) (*Merger, error) {
	cuts, before, err := span.cut(ctx, dir, runs)
	if err != nil {
		return nil, err
	}
	m := &Merger{Rank: before}
	fanIn := int(min(max(options.Memory/int64(4*largestPage(cuts)), 2), maxFanIn))
	for len(cuts) > fanIn {
		if cuts, err = m.mergeLevel(ctx, dir, cuts, fanIn, options); err != nil {
			return nil, err
		}
	}
	return m, m.start(ctx, dir, cuts, options)
}

// Next replaces the content of dst with up to rows entries, fewer if keys are
// long. At the end of the span it leaves dst empty.
func (m *Merger) Next(ctx context.Context, dst *sortkey.Entries, rows int) error {
	dst.Wide = m.window.wide
	dst.Reset()
	return m.fill(ctx, dst, rows)
}

// Close closes the runs.
func (m *Merger) Close() {
	for i := range m.cursors {
		m.cursors[i].close()
	}
	m.cursors = nil
}

func (m *Merger) start(ctx context.Context, dir scratch.Dir, cuts []slice, options MergeOptions) error {
	reads := planReads(dir, cuts, options)
	m.cursors = make([]cursor, 0, len(cuts))
	for _, cut := range cuts {
		run, err := cut.run.open(ctx, dir)
		if err != nil {
			m.Close()
			return err
		}
		m.cursors = append(m.cursors, cursor{run: run, slice: cut, options: reads})
		if reads.background {
			m.cursors[len(m.cursors)-1].readAhead(ctx)
		}
		m.window.wide = run.Wide
	}
	for i := range m.cursors {
		c := &m.cursors[i]
		if more, err := c.nextPage(ctx); err != nil {
			m.Close()
			return err
		} else if more {
			m.open = append(m.open, c)
		}
		m.Rank += c.before
	}
	return nil
}

func planReads(dir scratch.Dir, cuts []slice, options MergeOptions) readOptions {
	page := largestPage(cuts)
	reads := readOptions{pagesPerRead: options.Prefetch, background: true}
	switch {
	case options.Prefetch > 0:
	case dir.Path.IsLocal():
		// The kernel does the reading ahead.
		reads = readOptions{pagesPerRead: min(localReadBytes, localHeldBytes/max(len(cuts), 1)) / page}
	default:
		reads.pagesPerRead = remoteReadBytes / page
	}
	// A slice that takes one read needs no second buffer.
	held := func(pagesPerRead int) (bytes int64) {
		for _, cut := range cuts {
			bytes += min(cut.bytes(), int64(2*pagesPerRead*page)) + pageRows*pairBytes
		}
		return bytes
	}
	reads.pagesPerRead = max(sort.Search(reads.pagesPerRead, func(n int) bool { return held(n+1) > options.Memory }), 1)
	return reads
}

// largestPage counts a page as at least its decoded words and ids.
func largestPage(cuts []slice) int {
	size := pageRows * pairBytes
	for _, cut := range cuts {
		size = max(size, cut.run.LargestPage)
	}
	return size
}

// mergeLevel merges groups of neighbouring slices, until fanIn are left or all
// have been merged once.
func (m *Merger) mergeLevel(ctx context.Context, dir scratch.Dir, cuts []slice, fanIn int, options MergeOptions) ([]slice, error) {
	var merged []slice
	for len(cuts) > 1 && len(merged)+len(cuts) > fanIn {
		n := min(fanIn, len(cuts), len(merged)+len(cuts)-fanIn+1)
		var group Merger
		if err := group.start(ctx, dir, cuts[:n], options); err != nil {
			return nil, err
		}
		m.Rank += group.Rank
		run, err := writeRun(ctx, dir, group.window.wide, func(page *sortkey.Entries) error { return group.fill(ctx, page, pageRows) })
		group.Close()
		if err != nil {
			return nil, err
		}
		whole, _, err := Span{}.cut(ctx, dir, []Run{run})
		if err != nil {
			return nil, err
		}
		merged, cuts = append(merged, whole...), cuts[n:]
	}
	return append(merged, cuts...), nil
}
