package vector

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/vector/internal/model"
	"github.com/lancebeam/lancebeam/vector/internal/rabitq"
)

// visitEntries gets some entries of one partition, with their codes end to end
// whatever the layout. They are good only during the call.
type visitEntries func(partition int, ids []uint64, codes []byte) error

// entryReader reads a segment's entries in bounded memory.
type entryReader struct {
	*segment
	// columns are those of the codes, in which a code of width bytes takes the given widths.
	columns, widths []int
	width           int
	codes, signs    []byte
}

// partitionsIn returns the partitions that start in a share of the segment's rows.
func (s *segment) partitionsIn(share indexkind.Share) (first, end int) {
	rows := share.Of(s.entries.Rows())
	first, _ = slices.BinarySearch(s.starts, rows.Start)
	end, _ = slices.BinarySearch(s.starts, rows.End)
	return first, end
}

// eachEntries reads the partitions from p to end.
func (s *segment) eachEntries(ctx context.Context, c *model.Coder, p, end int, memory int64, visit visitEntries) error {
	columns, err := s.findCodes(c)
	if err != nil {
		return err
	}
	r := entryReader{segment: s, columns: columns, widths: codeWidths(c), width: c.CodeBytes()}
	most := int64(wholeBlocks(int(min(memory/8, 16<<20)), idBytes+r.width))
	for p < end {
		next := p + 1
		for next < end && s.starts[next+1]-s.starts[p] <= most {
			next++
		}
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

// findCodes returns where the file has each column of the codes.
func (s *segment) findCodes(c *model.Coder) (columns []int, _ error) {
	fields := s.entries.Schema().Fields
	for _, want := range c.CodeFields() {
		i := slices.IndexFunc(fields, func(got *schema.Field) bool { return got.Name == want.Name && sameValues(got.Type, want.Type) })
		if i < 0 {
			return nil, fmt.Errorf("%s should have a column %s of type %s", entriesFile, want.Name, want.Type)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// sameValues ignores how the item of a list is named.
func sameValues(a, b arrow.DataType) bool {
	if list, ok := a.(*arrow.FixedSizeListType); ok && b.ID() == a.ID() {
		other := b.(*arrow.FixedSizeListType)
		return list.Len() == other.Len() && list.Elem().ID() == other.Elem().ID()
	}
	return a.ID() == b.ID()
}

// read calls use with rows as they are stored: the ids, and each column of the codes.
func (r *entryReader) read(ctx context.Context, start, end int64, use func(ids []uint64, columns [][]byte) error) error {
	batch, err := r.entries.Read(ctx, []lancefile.Range{{Start: start, End: end}})
	if err != nil {
		return err
	}
	defer batch.Release()
	if slices.ContainsFunc(batch.Columns(), func(column arrow.Array) bool { return column.NullN() > 0 }) {
		return fmt.Errorf("%s holds nulls", entriesFile)
	}
	columns := make([][]byte, len(r.columns))
	for i, column := range r.columns {
		columns[i] = valueBytes(batch.Column(column))
	}
	return use(batch.Column(0).(*array.Uint64).Values(), columns)
}

// readWhole reads neighbouring partitions at once.
func (r *entryReader) readWhole(ctx context.Context, first, end int, visit visitEntries) error {
	if r.starts[first] == r.starts[end] {
		return nil
	}
	return r.read(ctx, r.starts[first], r.starts[end], func(ids []uint64, columns [][]byte) error {
		for p := first; p < end; p++ {
			at, n := int(r.starts[p]-r.starts[first]), int(r.starts[p+1]-r.starts[p])
			if err := visit(p, ids[at:][:n], r.codesOf(columns, at, n)); err != nil {
				return err
			}
		}
		return nil
	})
}

// codesOf returns the codes of n rows: a partition, or whole blocks of one that is not transposed.
func (r *entryReader) codesOf(columns [][]byte, first, n int) []byte {
	values := columns[0][first*r.widths[0]:][:n*r.widths[0]]
	switch {
	case r.layout == model.ByRow && len(columns) == 1:
		return values
	case r.layout == model.Transposed:
		r.codes = resize(r.codes, len(values))
		for b := range r.width {
			r.setByte(b, values[b*n:][:n])
		}
		return r.codes
	case r.layout == model.Blocked:
		r.signs = append(r.signs[:0], values...)
		rabitq.UnpackSigns(r.signs, r.widths[0])
		values = r.signs
	}
	r.codes = resize(r.codes, n*r.width)
	at := 0
	for i, width := range r.widths {
		if i > 0 {
			values = columns[i][first*width:]
		}
		for row := range n {
			copy(r.codes[row*r.width+at:][:width], values[row*width:])
		}
		at += width
	}
	return r.codes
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
		err := r.read(ctx, start, min(start+most, r.starts[p+1]), func(ids []uint64, columns [][]byte) error {
			if r.layout != model.Transposed {
				return visit(p, ids, r.codesOf(columns, 0, len(ids)))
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
		err := r.read(ctx, at/width, (at+int64(n)+width-1)/width, func(_ []uint64, columns [][]byte) error {
			r.setByte(b, columns[0][at%width:][:n])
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
