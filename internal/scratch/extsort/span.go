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

// Span is a stretch of the merged order of a list of runs. A nil bound is open.
type Span struct {
	Start *Bound `json:"start,omitempty"`
	End   *Bound `json:"end,omitempty"`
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
	return spans, nil
}

type sample struct {
	Bound
	rows int64
}

// sampleRuns returns about the wanted number of page starts, in merged order.
func sampleRuns(ctx context.Context, dir scratch.Dir, runs []Run, wanted int) ([]sample, error) {
	stride := max(Rows(runs)/int64(wanted), 1)
	perRun := make([][]sample, len(runs))
	err := eachRun(ctx, dir, runs, func(_ context.Context, i int, _ openRun, pages []pageRef) error {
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
		return nil
	})
	samples := slices.Concat(perRun...)
	slices.SortFunc(samples, func(a, b sample) int { return a.compare(b.Bound) })
	return samples, err
}

func eachRun(ctx context.Context, dir scratch.Dir, runs []Run, visit func(context.Context, int, openRun, []pageRef) error) error {
	return store.InParallel(ctx, len(runs), openAtOnce, func(ctx context.Context, i int) error {
		opened, err := runs[i].open(ctx, dir)
		if err != nil {
			return err
		}
		defer opened.file.Close()
		pages, err := opened.lookup(ctx)
		if err != nil {
			return err
		}
		return visit(ctx, i, opened, pages)
	})
}

// slice is the rows of one run that lie in a span, and the pages that hold them.
type slice struct {
	run        Run
	start, end int64
	pages      []pageRef
}

// cut finds the span in each of the runs.
func (s Span) cut(ctx context.Context, dir scratch.Dir, runs []Run) ([]slice, error) {
	cuts := make([]slice, len(runs))
	err := eachRun(ctx, dir, runs, func(ctx context.Context, i int, run openRun, pages []pageRef) (err error) {
		cut := slice{run: run.Run, end: run.Rows}
		if s.Start != nil {
			cut.start, err = run.seek(ctx, i, pages, *s.Start)
		}
		if s.End != nil && err == nil {
			cut.end, err = run.seek(ctx, i, pages, *s.End)
		}
		for _, page := range pages {
			if page.firstRow < cut.end && page.firstRow+int64(page.rows) > cut.start {
				page.firstKey = nil // lets go of the lookup
				cut.pages = append(cut.pages, page)
			}
		}
		cuts[i] = cut
		return err
	})
	return cuts, err
}

// seek returns how many entries of this run, whose number is given, lie before b.
func (r openRun) seek(ctx context.Context, number int, pages []pageRef, b Bound) (int64, error) {
	if number == b.Run {
		return b.Row, nil
	}
	past := func(order int) bool { return order > 0 || order == 0 && number > b.Run }
	i := sort.Search(len(pages), func(i int) bool { return past(bytes.Compare(pages[i].firstKey, b.Key)) })
	if i == 0 {
		return 0, nil
	}
	ref := pages[i-1]
	data := make([]byte, ref.size)
	if err := r.file.ReadAt(ctx, data, ref.offset); err != nil {
		return 0, err
	}
	var page sortkey.Entries
	if err := r.parse(&page, ref, data); err != nil {
		return 0, err
	}
	return ref.firstRow + int64(sort.Search(ref.rows, func(i int) bool { return past(page.Compare(i, b.Key)) })), nil
}
