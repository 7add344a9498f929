package vector

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// visitEntries gets some entries of one partition, with their codes end to end
// and not transposed. They are good only during the call.
type visitEntries func(partition int, ids []uint64, codes []byte) error

// entryReader reads a segment's entries in bounded memory.
type entryReader struct {
	*segment
	width int
	codes []byte
}

// eachEntries reads the partitions that start in a share of the segment's rows.
func (s *segment) eachEntries(ctx context.Context, c *model.Coder, share indexkind.Share, memory int64, visit visitEntries) error {
	if err := s.checkCodes(c); err != nil {
		return err
	}
	r := entryReader{segment: s, width: c.CodeBytes()}
	most := max(min(memory/8, 16<<20)/int64(idBytes+r.width), 1)
	rows := share.Of(s.entries.Rows())
	p, _ := slices.BinarySearch(s.starts, rows.Start)
	end, _ := slices.BinarySearch(s.starts, rows.End)
	for p < end {
		next := p + 1
		for next < end && s.starts[next+1]-s.starts[p] <= most {
			next++
		}
		var err error
		if s.starts[next]-s.starts[p] <= most {
			err = r.readWhole(ctx, p, next, visit)
		} else {
			err = r.readLarge(ctx, p, most, visit)
		}
		if p = next; err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) checkCodes(c *model.Coder) error {
	want := c.CodeField().Type.(*arrow.FixedSizeListType)
	if fields := s.entries.Schema().Fields; len(fields) == 2 {
		if got, ok := fields[1].Type.(*arrow.FixedSizeListType); ok && got.Len() == want.Len() && got.Elem().ID() == want.Elem().ID() {
			return nil
		}
	}
	return fmt.Errorf("%s should have two columns, the second of type %s", entriesFile, want)
}

// read calls use with rows as they are stored.
func (r *entryReader) read(ctx context.Context, start, end int64, use func(ids []uint64, codes []byte) error) error {
	batch, err := r.entries.Read(ctx, []lancefile.Range{{Start: start, End: end}})
	if err != nil {
		return err
	}
	defer batch.Release()
	if batch.Column(0).NullN()+batch.Column(1).NullN() > 0 {
		return fmt.Errorf("%s holds nulls", entriesFile)
	}
	return use(batch.Column(0).(*array.Uint64).Values(), listBytes(batch.Column(1)))
}

// readWhole reads neighbouring partitions at once.
func (r *entryReader) readWhole(ctx context.Context, first, end int, visit visitEntries) error {
	if r.starts[first] == r.starts[end] {
		return nil
	}
	return r.read(ctx, r.starts[first], r.starts[end], func(ids []uint64, stored []byte) error {
		for p := first; p < end; p++ {
			n := int(r.starts[p+1] - r.starts[p])
			codes := stored[:n*r.width]
			if r.transposed {
				r.codes = resize(r.codes, len(codes))
				for b := range r.width {
					r.setByte(b, codes[b*n:][:n])
				}
				codes = r.codes
			}
			if err := visit(p, ids[:n], codes); err != nil {
				return err
			}
			ids, stored = ids[n:], stored[n*r.width:]
		}
		return nil
	})
}

// setByte sets one byte of every code.
func (r *entryReader) setByte(b int, values []byte) {
	for i, value := range values {
		r.codes[i*r.width+b] = value
	}
}

// readLarge reads one partition a stretch at a time.
func (r *entryReader) readLarge(ctx context.Context, p int, most int64, visit visitEntries) error {
	for start := r.starts[p]; start < r.starts[p+1]; start += most {
		err := r.read(ctx, start, min(start+most, r.starts[p+1]), func(ids []uint64, codes []byte) error {
			if !r.transposed {
				return visit(p, ids, codes)
			}
			if err := r.gather(ctx, p, start-r.starts[p], len(ids)); err != nil {
				return err
			}
			return visit(p, ids, r.codes)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// gather reads the codes of n entries of a transposed partition, a byte at a time.
func (r *entryReader) gather(ctx context.Context, p int, first int64, n int) error {
	r.codes = resize(r.codes, n*r.width)
	width, size := int64(r.width), r.starts[p+1]-r.starts[p]
	for b := range r.width {
		at := r.starts[p]*width + int64(b)*size + first
		err := r.read(ctx, at/width, (at+int64(n)+width-1)/width, func(_ []uint64, stored []byte) error {
			r.setByte(b, stored[at%width:][:n])
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// resize returns a slice of n values, whatever they are.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
