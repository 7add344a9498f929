// Package column holds what the readers of all file versions share: the stored
// pages of a field, and the arithmetic of row ranges over them.
package column

import (
	"context"
	"fmt"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// Reader reads one field, with its children. It is safe for concurrent use.
type Reader interface {
	// Read appends the rows of ascending, disjoint, non-empty ranges to out.
	Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error
	Extents() Extents
}

// Node says where a field of a 2.x file is stored.
type Node struct {
	Field *schema.Field
	Pages []Page
	// Children is empty if Pages hold the whole field, as for a packed struct.
	Children []*Node
	// Members is the [collect.Builder.Members] of a packed struct.
	Members []int
}

// Page is one page of a 2.x file.
type Page struct {
	Rows     lancefile.Range
	Buffers  []fetch.Span
	Encoding []byte
}

// maxMessageDepth bounds the nesting of a page's description.
const maxMessageDepth = 256

// Describe parses the page's encoding into m.
func (p Page) Describe(m proto.Message) error {
	if err := (proto.UnmarshalOptions{RecursionLimit: maxMessageDepth}).Unmarshal(p.Encoding, m); err != nil {
		return fmt.Errorf("corrupt page description: %w", err)
	}
	return nil
}

// Extent returns the page's rows and stored size, which is also the first guess
// at its decoded size.
func (p Page) Extent() Extent {
	e := Extent{Rows: p.Rows}
	for _, b := range p.Buffers {
		e.Bytes += b.Size
	}
	e.DecodedBytes = e.Bytes
	return e
}

// Count returns the number of rows in the ranges.
func Count(ranges []lancefile.Range) (n int) {
	for _, r := range ranges {
		n += int(r.Len())
	}
	return n
}

// Add appends a range, joining it to the last if they touch and dropping it if empty.
func Add(ranges []lancefile.Range, r lancefile.Range) []lancefile.Range {
	switch last := len(ranges) - 1; {
	case r.Len() == 0:
	case last >= 0 && ranges[last].End == r.Start:
		ranges[last].End = r.End
	default:
		ranges = append(ranges, r)
	}
	return ranges
}

// Scale turns ranges of fixed-size lists into ranges of their items.
func Scale(ranges []lancefile.Range, size int) []lancefile.Range {
	if size == 1 {
		return ranges
	}
	scaled := make([]lancefile.Range, len(ranges))
	for i, r := range ranges {
		scaled[i].Start, scaled[i].End = int64(collect.Times(int(r.Start), size)), int64(collect.Times(int(r.End), size))
	}
	return scaled
}

// Clip appends the parts of ranges that lie within bounds to dst, counted from
// the start of bounds. It also returns ranges without those that end before bounds.
func Clip(dst, ranges []lancefile.Range, bounds lancefile.Range) (clipped, rest []lancefile.Range) {
	for len(ranges) > 0 && ranges[0].End <= bounds.Start {
		ranges = ranges[1:]
	}
	for _, r := range ranges {
		if r.Start >= bounds.End {
			break
		}
		dst = Add(dst, lancefile.Range{Start: max(r.Start, bounds.Start) - bounds.Start, End: min(r.End, bounds.End) - bounds.Start})
	}
	return dst, ranges
}

// Split calls visit for each extent that the ranges touch, with the rows wanted
// of it, counted from its start. They are valid only during the call.
func (x Extents) Split(ranges []lancefile.Range, visit func(i int, local []lancefile.Range) error) error {
	if n := len(ranges); n > 0 && ranges[n-1].End > x.rows() {
		return fmt.Errorf("the pages hold %d rows, but row %d is needed", x.rows(), ranges[n-1].End-1)
	}
	local := make([]lancefile.Range, 0, len(ranges))
	for i := 0; i < len(x) && len(ranges) > 0; i++ {
		i = max(i, x.find(ranges[0].Start))
		if local, ranges = Clip(local[:0], ranges, x[i].Rows); len(local) > 0 {
			if err := visit(i, local); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the extent that holds a row, or len(x).
func (x Extents) find(row int64) int {
	return sort.Search(len(x), func(i int) bool { return x[i].Rows.End > row })
}
