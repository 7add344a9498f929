package extsort

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// slice is the pages of one run that may hold entries of a span. Only the first and
// the last can hold others too, which show once they are read.
type slice struct {
	run    Run
	number int
	pages  []pageRef
	// start is dropped once the first page has been read.
	start, end *Bound
}

func (s slice) bytes() int64 {
	last := s.pages[len(s.pages)-1]
	return last.offset + int64(last.size) - s.pages[0].offset
}

// encodePages gives neighbouring pages as
//
//	u64 offset, u64 first row, and for each: u64 checksum, u32 bytes, u32 rows
func encodePages(pages []pageRef) (data []byte) {
	le := binary.LittleEndian
	if len(pages) > 0 {
		data = le.AppendUint64(le.AppendUint64(data, uint64(pages[0].offset)), uint64(pages[0].firstRow))
	}
	for _, page := range pages {
		data = le.AppendUint32(le.AppendUint32(le.AppendUint64(data, page.sum), uint32(page.size)), uint32(page.rows))
	}
	return data
}

func decodePages(data []byte) (pages []pageRef) {
	if len(data) < 16 {
		return nil
	}
	le := binary.LittleEndian
	page := pageRef{offset: int64(le.Uint64(data)), firstRow: int64(le.Uint64(data[8:]))}
	for data = data[16:]; len(data) >= 16; data = data[16:] {
		page.sum, page.size, page.rows = le.Uint64(data), int(le.Uint32(data[8:])), int(le.Uint32(data[12:]))
		pages = append(pages, page)
		page.offset, page.firstRow = page.offset+int64(page.size), page.firstRow+int64(page.rows)
	}
	return pages
}

// cut returns the slices that hold entries of the span, and how many entries of
// the other runs lie before it.
func (s Span) cut(ctx context.Context, dir scratch.Dir, runs []Run) (cuts []slice, before int64, _ error) {
	if s.Pages == nil {
		s.Pages = make([][]byte, len(runs))
		if err := eachRun(ctx, dir, runs, func(i int, pages []pageRef) { s.Pages[i] = encodePages(pages) }); err != nil {
			return nil, 0, err
		}
	} else if len(s.Pages) != len(runs) {
		return nil, 0, errors.New("the span is one of other runs")
	}
	all, skipped := make([]slice, len(runs)), make([]int64, len(runs))
	err := store.InParallel(ctx, len(runs), openAtOnce, func(ctx context.Context, i int) (err error) {
		all[i] = slice{runs[i], i, decodePages(s.Pages[i]), s.Start, s.End}
		// That is all that a run before the span has, and with sorted input most are.
		if len(all[i].pages) == 1 && s.Start != nil {
			skipped[i], err = all[i].dropIfEmpty(ctx, dir)
		}
		return err
	})
	for i, cut := range all {
		if before += skipped[i]; len(cut.pages) > 0 {
			cuts = append(cuts, cut)
		}
	}
	return cuts, before, err
}

// dropIfEmpty drops the only page of s if it holds none of the span, and then
// returns how many of the run's entries lie before the span.
func (s *slice) dropIfEmpty(ctx context.Context, dir scratch.Dir) (int64, error) {
	ref := s.pages[0]
	data, page := make([]byte, ref.size), new(sortkey.Entries)
	if err := dir.Locate(s.run.File).ReadAt(ctx, data, ref.offset); err != nil {
		return 0, err
	}
	if err := s.run.parse(page, ref, data); err != nil {
		return 0, err
	}
	start := s.start.entry(s.number, ref, page)
	if start < ref.rows && (s.end == nil || start < s.end.entry(s.number, ref, page)) {
		return 0, nil
	}
	s.pages = nil
	return ref.firstRow + int64(start), nil
}
