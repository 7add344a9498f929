// Package reader reads Lance files of versions 0.1, 2.0, 2.1 and 2.2 into Arrow.
//
// Corrupt input gives an error or wrong values, but never a panic or an array
// with offsets or dictionary keys out of range. Strings are not checked for valid
// UTF-8. The limits are 1 GiB of metadata, 64 GiB for a page's buffer, 2^48 rows,
// [schema.MaxDepth] for nesting, and [Options.MaxBytes] for one read.
package reader

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	v01 "github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/v01"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/store"
)

// DefaultMaxBytes is the default of [Options.MaxBytes].
const DefaultMaxBytes = 16 << 30

// Options adjust how a file is read. The zero value is fine.
type Options struct {
	// Size is the file's size, which saves a request. It is 0 if unknown.
	Size int64
	// Allocator provides the memory of the arrays. The default is
	// [bufpool.Allocator], which reuses it as soon as an array is released.
	Allocator memory.Allocator
	// MaxBytes bounds the memory of the array that one read of one column builds.
	MaxBytes int64
}

// File is an open file. It is safe for concurrent use.
type File struct {
	name    string
	options Options
	source  *fetch.Source
	version lancefile.Version
	rows    int64
	schema  *schema.Schema
	// format finds the pages of a field.
	format interface {
		Column(field *schema.Field, columns map[int32]int32) (column.Reader, error)
	}
	globals []fetch.Span
	own     column.Cache[*schema.Field, *Column]
}

// Open reads the metadata of a file, in one request unless there is a lot of it.
func Open(ctx context.Context, path store.Path, options Options) (*File, error) {
	source, err := fetch.Open(ctx, path, options.Size)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return open(ctx, path.String(), source, options)
}

func open(ctx context.Context, name string, source *fetch.Source, options Options) (*File, error) {
	if options.Allocator == nil {
		options.Allocator = bufpool.Allocator
	}
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	f := &File{name: name, options: options, source: source}
	if err := f.readMetadata(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", name, err), source.Close())
	}
	return f, nil
}

// readMetadata starts from the last 8 bytes, which are the same in all versions:
// u16 major, u16 minor, "LANC".
func (f *File) readMetadata(ctx context.Context) error {
	size := f.source.Whole().Size
	if size < v01.FooterSize {
		return fmt.Errorf("%w: it has only %d bytes", errclass.ErrTruncated, size)
	}
	footer, err := f.source.Kept(uint64(size-v01.FooterSize), v01.FooterSize)
	if err != nil {
		return err
	}
	if string(footer[12:]) != "LANC" {
		return errors.New("it does not end in the magic bytes LANC: it is truncated, or not a Lance file")
	}
	major, minor := binary.LittleEndian.Uint16(footer[8:]), binary.LittleEndian.Uint16(footer[10:])
	if f.version, err = lancefile.VersionOf(uint32(major), uint32(minor)); err != nil {
		return err
	}
	if f.version != lancefile.Legacy {
		return f.readContainer(ctx)
	}
	old, err := v01.Open(ctx, f.source, footer)
	if err == nil {
		f.format, f.schema, f.rows = old, old.Schema, old.Rows
	}
	return err
}

// Version returns the file's version.
func (f *File) Version() lancefile.Version { return f.version }

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

// Schema returns the schema that the file was written with.
func (f *File) Schema() *schema.Schema { return f.schema }

// Close closes the file. Arrays that were read stay valid.
func (f *File) Close() error { return f.source.Close() }

// GlobalBuffer returns a buffer that belongs to no column. The first holds the schema.
func (f *File) GlobalBuffer(ctx context.Context, i int) ([]byte, error) {
	if i < 0 || i >= len(f.globals) {
		return nil, fmt.Errorf("%s has %d global buffers, and none with index %d", f.name, len(f.globals), i)
	}
	data, err := f.source.Bytes(ctx, f.globals[i])
	if err != nil {
		return nil, fmt.Errorf("read global buffer %d of %s: %w", i, f.name, err)
	}
	return data, nil
}

// Read returns rows of the named top-level columns of the file's own schema, or of
// all if none is named. The ranges are as for [Column.Read].
func (f *File) Read(ctx context.Context, ranges []lancefile.Range, names ...string) (arrow.RecordBatch, error) {
	columns, err := f.ownColumns(names)
	if err != nil {
		return nil, err
	}
	read, arrays := &schema.Schema{Metadata: f.schema.Metadata}, make([]arrow.Array, len(columns))
	for _, c := range columns {
		read.Fields = append(read.Fields, c.field)
	}
	defer func() {
		for _, a := range arrays {
			if a != nil {
				a.Release()
			}
		}
	}()
	err = f.source.Concurrently(ctx, len(columns), func(ctx context.Context, i int) (err error) {
		arrays[i], err = columns[i].Read(ctx, ranges)
		return err
	})
	if err != nil {
		return nil, err
	}
	return array.NewRecordBatch(read.Arrow(), arrays, int64(column.Count(ranges))), nil
}

func (f *File) ownColumns(names []string) ([]*Column, error) {
	fields := f.schema.Fields
	if len(names) > 0 {
		fields = make([]*schema.Field, len(names))
	}
	for i, name := range names {
		at := slices.IndexFunc(f.schema.Fields, func(field *schema.Field) bool { return field.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s has no column %q", f.name, name)
		}
		fields[i] = f.schema.Fields[at]
	}
	columns := make([]*Column, len(fields))
	for i, field := range fields {
		var err error
		columns[i], err = f.own.Get(field, func() (*Column, int, error) {
			c, err := f.Column(field, nil)
			return c, 0, err
		})
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}
