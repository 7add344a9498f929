package extsort

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// openAtOnce is how many runs' lookups are read at a time.
	openAtOnce = 32
	// samplesPerSpan keeps spans within a few percent of each other.
	samplesPerSpan = 64
)

// Bound is a place in the merged order: just before the entry at Row of run
// number Run, whose key is Key. With Run -1 it is before every entry with Key.
type Bound struct {
	Key []byte `json:"key"`
	Run int    `json:"run"`
	Row int64  `json:"row"`
}

func (b Bound) compare(other Bound) int {
	return cmp.Or(bytes.Compare(b.Key, other.Key), cmp.Compare(b.Run, other.Run), cmp.Compare(b.Row, other.Row))
}

// precedes reports whether b lies before a row of the given run, whose key compares
// to b's as order says.
func (b Bound) precedes(run int, row int64, order int) bool {
	if run == b.Run {
		return row >= b.Row
	}
	return order > 0 || order == 0 && run > b.Run
}

// page returns the last of a run's pages that begins before b, or -1.
func (b Bound) page(run int, pages []pageRef) int {
	return sort.Search(len(pages), func(i int) bool {
		return b.precedes(run, pages[i].firstRow, bytes.Compare(pages[i].firstKey, b.Key))
	}) - 1
}

// entry returns how many of a page's entries lie before b.
func (b Bound) entry(run int, ref pageRef, page *sortkey.Entries) int {
	return sort.Search(ref.rows, func(i int) bool { return b.precedes(run, ref.firstRow+int64(i), page.Compare(i, b.Key)) })
}

// Span is a stretch of the merged order of a list of runs. A nil bound is open.
type Span struct {
	Start *Bound `json:"start,omitempty"`
	End   *Bound `json:"end,omitempty"`
	// Pages says where the span lies in each run, so that a merge reads no lookup.
	// Without it the span is all of the runs.
	Pages [][]byte `json:"pages,omitempty"`
}

// Rows returns the number of entries in runs.
func Rows(runs []Run) (n int64) {
	for _, run := range runs {
		n += run.Rows
	}
	return n
}

// Divide cuts the merged order of runs into at most n spans, reading only the
// runs' lookups.
func Divide(ctx context.Context, dir scratch.Dir, runs []Run, n int) ([]Span, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	spans := []Span{{}}
	if n <= 1 {
		return spans, nil
	}
	samples, err := sampleRuns(ctx, dir, runs, max(n*samplesPerSpan, 16*len(runs)))
	if err != nil {
		return nil, err
	}
	total, seen := Rows(runs), int64(0)
	for _, s := range samples {
		last := &spans[len(spans)-1]
		// A sample stands for rows on both sides of it, so its own count half.
		due := len(spans) < n && seen+s.rows/2 >= total*int64(len(spans))/int64(n)
		if due && (last.Start == nil || last.Start.compare(s.Bound) < 0) {
			last.End = &s.Bound
			spans = append(spans, Span{Start: &s.Bound})
		}
		seen += s.rows
	}
	return spans, findPages(ctx, dir, runs, spans)
}

// findPages reads the lookups again, since all of them might not fit in memory.
func findPages(ctx context.Context, dir scratch.Dir, runs []Run, spans []Span) error {
	for i := range spans {
		spans[i].Pages = make([][]byte, len(runs))
	}
	return eachRun(ctx, dir, runs, func(i int, pages []pageRef) {
		for _, span := range spans {
			first, last := 0, len(pages)-1
			if span.Start != nil {
				first = max(span.Start.page(i, pages), 0)
			}
			if span.End != nil {
				last = span.End.page(i, pages)
			}
			span.Pages[i] = encodePages(pages[first : last+1])
		}
	})
}

type sample struct {
	Bound
	rows int64
}

// sampleRuns returns about the wanted number of page starts, in merged order.
func sampleRuns(ctx context.Context, dir scratch.Dir, runs []Run, wanted int) ([]sample, error) {
	stride := max(Rows(runs)/int64(wanted), 1)
	perRun := make([][]sample, len(runs))
	err := eachRun(ctx, dir, runs, func(i int, pages []pageRef) {
		for len(pages) > 0 {
			n, rows := 0, int64(0)
			for ; n < len(pages) && rows < stride; n++ {
				rows += int64(pages[n].rows)
			}
			middle := pages[n/2]
			bound := Bound{Key: bytes.Clone(middle.firstKey), Run: i, Row: middle.firstRow}
			if len(bound.Key) > maxBoundBytes {
				bound = Bound{Key: bound.Key[:maxBoundBytes], Run: -1}
			}
			perRun[i], pages = append(perRun[i], sample{bound, rows}), pages[n:]
		}
	})
	samples := slices.Concat(perRun...)
	slices.SortFunc(samples, func(a, b sample) int { return a.compare(b.Bound) })
	return samples, err
}

func eachRun(ctx context.Context, dir scratch.Dir, runs []Run, visit func(run int, pages []pageRef)) error {
	return store.InParallel(ctx, len(runs), openAtOnce, func(ctx context.Context, i int) error {
		opened, err := runs[i].open(ctx, dir)
		if err != nil {
			return err
		}
		defer opened.file.Close()
		pages, err := opened.lookup(ctx)
		if err == nil {
			visit(i, pages)
		}
		return err
	})
}
