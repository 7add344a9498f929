package reader

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/utf8check"
)

// Extent is the stored and the estimated decoded size of some rows.
type Extent = column.Extent

// Column reads one top-level field. It caches the metadata of the pages that it
// read last, so keep it for consecutive reads. It is safe for concurrent use.
type Column struct {
	file    *File
	field   *schema.Field
	reader  column.Reader
	extents func() column.Extents
}

// Column prepares to read a top-level field, and makes no request.
//
// The field may come from a table's schema, renamed or with only some of its
// children, all of which must be in this file. Columns maps field ids to column
// indices, or for a legacy file to positions in the manifest's list of its fields.
// Nil stands for the layout that follows from the file's own schema.
func (f *File) Column(field *schema.Field, columns map[int32]int32) (_ *Column, err error) {
	defer panics.RecoverIn(&err, "read column %q of %s", field.Name, f.name)
	c := &Column{file: f, field: field}
	err = field.Check()
	if err == nil {
		if f.version != lancefile.Legacy {
			c.field = field.Described()
		}
		c.reader, err = f.format.Column(c.field, columns)
	}
	if err != nil {
		return nil, c.wrap(err)
	}
	c.extents = sync.OnceValue(c.reader.Extents)
	return c, nil
}

func (c *Column) wrap(err error) error {
	return fmt.Errorf("read column %q of %s: %w", c.field.Name, c.file.name, err)
}

// Field returns the field whose type the arrays have. See [Described].
func (c *Column) Field() *schema.Field { return c.field }

// Extents returns the sizes of the column's pages, from the metadata alone. For a
// nested field, the other leaves are apportioned to the pages of the one with most.
// Blobs count with their descriptors only.
func (c *Column) Extents() []Extent { return slices.Clone(c.extents()) }

// Read returns the rows of ascending, disjoint ranges as one array, which the
// caller releases.
func (c *Column) Read(ctx context.Context, ranges []lancefile.Range) (result arrow.Array, err error) {
	if ranges, err = c.normalise(ranges); err != nil {
		return nil, c.wrap(err)
	}
	arena := c.newArena()
	defer arena.Release()
	err = arena.Run(func() error {
		out := arena.New(c.field.Type)
		if err := c.readParts(ctx, ranges, out); err != nil {
			return err
		}
		out.CheckLen(column.Count(ranges))
		result = out.Finish()
		return nil
	})
	if err != nil {
		return nil, c.wrap(err)
	}
	// Lance refuses such text wherever it meets it, so it must not reach an index or an export.
	if err := utf8check.Array(result.Data()); err != nil {
		result.Release()
		return nil, c.wrap(fmt.Errorf("the file is damaged: %w", err))
	}
	return result, nil
}

func (c *Column) newArena() *collect.Arena {
	return collect.NewArena(c.file.options.Allocator, c.file.options.MaxBytes)
}

// normalise checks the ranges, joins those that touch and drops empty ones.
func (c *Column) normalise(ranges []lancefile.Range) ([]lancefile.Range, error) {
	joined := make([]lancefile.Range, 0, len(ranges))
	var end int64
	for _, r := range ranges {
		if r.Start < end || r.End < r.Start || r.End > c.file.rows {
			return nil, fmt.Errorf("rows %d to %d are out of order, or not among the file's %d", r.Start, r.End, c.file.rows)
		}
		joined, end = column.Add(joined, r), r.End
	}
	return joined, nil
}

// readParts reads the pages of a remote file side by side, since each costs round
// trips. The price is one more copy of the values.
func (c *Column) readParts(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	parts := c.parts(ranges)
	if len(parts) < 2 {
		return c.reader.Read(ctx, ranges, out)
	}
	arenas, values := make([]*collect.Arena, len(parts)), make([]*collect.Builder, len(parts))
	for i := range arenas {
		arenas[i] = c.newArena()
		defer arenas[i].Release()
	}
	err := c.file.source.Concurrently(ctx, len(parts), func(ctx context.Context, i int) error {
		return arenas[i].Run(func() error {
			values[i] = arenas[i].New(c.field.Type)
			return c.reader.Read(ctx, parts[i], values[i])
		})
	})
	for i := 0; err == nil && i < len(parts); i++ {
		values[i].CheckLen(column.Count(parts[i]))
		out.Append(values[i], 0, values[i].Len)
		arenas[i].Release()
	}
	return err
}

// parts divides the ranges at page boundaries, among the requests that can be in flight.
func (c *Column) parts(ranges []lancefile.Range) (parts [][]lancefile.Range) {
	most := c.file.source.InFlight()
	if most == 1 {
		return nil
	}
	var pages [][]lancefile.Range
	extents := c.extents()
	err := extents.Split(ranges, func(i int, local []lancefile.Range) error {
		page := slices.Clone(local)
		for j := range page {
			page[j].Start += extents[i].Rows.Start
			page[j].End += extents[i].Rows.Start
		}
		pages = append(pages, page)
		return nil
	})
	if err != nil || len(pages) == 0 {
		return nil // a plain read reports the error
	}
	for group := range slices.Chunk(pages, (len(pages)+most-1)/most) {
		var part []lancefile.Range
		for _, r := range slices.Concat(group...) {
			part = column.Add(part, r)
		}
		parts = append(parts, part)
	}
	return parts
}
