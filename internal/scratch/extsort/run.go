package extsort

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// maxBoundBytes is the longest key that a span can be cut at. The lookup keeps
// one byte more of each page's first key, which is enough to order it exactly
// against any such bound.
const maxBoundBytes = 512

// Run describes a file of sorted entries: its pages, then their lookup. For
// each page the lookup holds
//
//	u64 checksum, u32 bytes, u32 rows, u32 key length, the start of the first key
type Run struct {
	File         scratch.File `json:"file"`
	Wide         bool         `json:"wide,omitempty"`
	Rows         int64        `json:"rows"`
	LookupOffset int64        `json:"lookup_offset"`
	LookupSum    uint64       `json:"lookup_sum"`
	LargestPage  int          `json:"largest_page"`
	// Prefix is a start that all the wide keys share.
	Prefix []byte `json:"prefix,omitempty"`
}

// writeRun writes the pages that fill provides, until it leaves one empty.
func writeRun(ctx context.Context, dir scratch.Dir, wide bool, fill func(page *sortkey.Entries) error) (Run, error) {
	w, err := dir.Create(ctx, "run")
	if err != nil {
		return Run{}, err
	}
	defer w.Abort()
	run, page := Run{Wide: wide}, sortkey.Entries{List: sortkey.List{Wide: wide}}
	var buf, lookup []byte
	for {
		page.Reset()
		if err := fill(&page); err != nil {
			return run, err
		}
		if page.Len() == 0 {
			break
		}
		start := len(buf)
		buf = appendPage(buf, &page)
		lookup = run.addPage(lookup, &page, buf[start:])
		if len(buf) >= 256<<10 {
			if _, err := w.Write(buf); err != nil {
				return run, err
			}
			buf = buf[:0]
		}
	}
	if _, err := w.Write(append(buf, lookup...)); err != nil {
		return run, err
	}
	run.LookupSum = xxh3.Hash(lookup)
	run.File, err = w.Commit()
	return run, err
}

// addPage accounts for a page, and appends its entry to the lookup.
func (r *Run) addPage(lookup []byte, page *sortkey.Entries, encoded []byte) []byte {
	first := page.Key(0)
	first = first[:min(len(first), maxBoundBytes+1)]
	if r.Wide {
		if r.Rows == 0 {
			r.Prefix = first
		}
		r.Prefix = commonPrefix(r.Prefix, page.Bytes(page.Len()-1))
	}
	r.Rows += int64(page.Len())
	r.LookupOffset += int64(len(encoded))
	r.LargestPage = max(r.LargestPage, len(encoded))
	lookup = binary.LittleEndian.AppendUint64(lookup, xxh3.Hash(encoded))
	for _, n := range []int{len(encoded), page.Len(), len(first)} {
		lookup = binary.LittleEndian.AppendUint32(lookup, uint32(n))
	}
	return append(lookup, first...)
}

// pageRef is a page's entry in the lookup.
type pageRef struct {
	offset, firstRow int64
	size, rows       int
	sum              uint64
	firstKey         []byte
}

// openRun is a run whose file is open.
type openRun struct {
	Run
	file store.File
}

func (r Run) open(ctx context.Context, dir scratch.Dir) (openRun, error) {
	file, err := dir.Locate(r.File).Open(ctx)
	return openRun{r, file}, err
}

func (r Run) damaged() error {
	return fmt.Errorf("temporary file %s is damaged: its checksum is wrong", r.File.Name)
}

func (r openRun) lookup(ctx context.Context) ([]pageRef, error) {
	data := make([]byte, r.File.Size-r.LookupOffset)
	if err := r.file.ReadAt(ctx, data, r.LookupOffset); err != nil {
		return nil, err
	}
	if xxh3.Hash(data) != r.LookupSum {
		return nil, r.damaged()
	}
	var pages []pageRef
	for next := (pageRef{}); len(data) > 0; {
		number := func(at int) int { return int(binary.LittleEndian.Uint32(data[at:])) }
		page := next
		page.sum, page.size, page.rows, page.firstKey = binary.LittleEndian.Uint64(data), number(8), number(12), data[20:][:number(16)]
		pages = append(pages, page)
		next = pageRef{offset: page.offset + int64(page.size), firstRow: page.firstRow + int64(page.rows)}
		data = data[20+len(page.firstKey):]
	}
	return pages, nil
}

func (r Run) parse(page *sortkey.Entries, ref pageRef, data []byte) error {
	if xxh3.Hash(data) != ref.sum {
		return r.damaged()
	}
	page.Wide = r.Wide
	return parsePage(page, data, ref.rows)
}
