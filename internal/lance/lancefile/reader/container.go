package reader

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// container is the metadata of a 2.x file. After the pages and the global buffers
// come a message for each column, a table of where those are, a table of the global
// buffers, and the footer:
//
//	u64 offset of the first column's message
//	u64 offset of the column table
//	u64 offset of the global buffer table
//	u32 global buffers, u32 columns
//	u16 major, u16 minor, "LANC"
//
// An entry of a table is a u64 offset and a u64 size.
type container struct {
	source  *fetch.Source
	version lancefile.Version
	columns []tableEntry
	// stored holds the field that each column was written for, and indices the reverse.
	stored  []*schema.Field
	indices map[int32]int32
}

type tableEntry struct{ offset, size uint64 }

const (
	footerSize     = 40
	tableEntrySize = 16
)

func (f *File) readContainer(ctx context.Context) error {
	footer, err := f.source.Kept(uint64(f.source.Whole().Size-footerSize), footerSize)
	if err != nil {
		return err
	}
	if err := f.source.Keep(ctx, int64(binary.LittleEndian.Uint64(footer))); err != nil {
		return err
	}
	table := func(offsetAt, countAt int) ([]tableEntry, error) {
		count := uint64(binary.LittleEndian.Uint32(footer[countAt:]))
		data, err := f.source.Kept(binary.LittleEndian.Uint64(footer[offsetAt:]), count*tableEntrySize)
		return collect.View[tableEntry](data), err
	}
	c := &container{source: f.source, version: f.version, indices: map[int32]int32{}}
	if c.columns, err = table(8, 28); err != nil {
		return err
	}
	globals, err := table(16, 24)
	if err != nil {
		return err
	}
	f.globals = make([]fetch.Span, len(globals))
	for i, entry := range globals {
		if f.globals[i], err = f.source.Span(entry.offset, entry.size); err != nil {
			return err
		}
	}
	if err := f.readDescriptor(ctx); err != nil {
		return err
	}
	c.assignColumns(f.schema.Fields)
	f.format = c
	return nil
}

func (f *File) readDescriptor(ctx context.Context) error {
	if len(f.globals) == 0 {
		return errors.New("the schema is missing")
	} else if size := f.globals[0].Size; size > fetch.MaxMetadata {
		return fmt.Errorf("the schema has %d bytes, and the limit is %d", size, fetch.MaxMetadata)
	}
	data, err := f.source.Bytes(ctx, f.globals[0])
	if err != nil {
		return err
	}
	var d filepb.Descriptor
	if err := proto.Unmarshal(data, &d); err != nil {
		return fmt.Errorf("corrupt schema: %w", err)
	}
	if d.Rows > collect.MaxCount {
		return fmt.Errorf("it claims %d rows, and the limit is %d", d.Rows, collect.MaxCount)
	}
	f.rows = int64(d.Rows)
	f.schema, err = schema.FromProto(withoutDescriptorMembers(d.Schema.GetFields()), d.Schema.GetMetadata())
	return err
}

// pages parses the message of one column.
func (c *container) pages(index int32) ([]column.Page, error) {
	data, err := c.source.Kept(c.columns[index].offset, c.columns[index].size)
	if err != nil {
		return nil, err
	}
	var stored filepb.Column
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("corrupt column metadata: %w", err)
	}
	var pages []column.Page
	var rows int64
	for i, p := range stored.Pages {
		page, err := c.page(p, rows)
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", i, err)
		}
		if p.Rows > 0 {
			pages, rows = append(pages, page), page.Rows.End
		}
	}
	return pages, nil
}

func (c *container) page(p *filepb.Page, firstRow int64) (page column.Page, err error) {
	if p.Rows > uint64(collect.MaxCount-firstRow) || len(p.BufferOffsets) != len(p.BufferSizes) {
		return page, errors.New("its rows or buffers are miscounted")
	}
	page.Rows = lancefile.Range{Start: firstRow, End: firstRow + int64(p.Rows)}
	page.Buffers = make([]fetch.Span, len(p.BufferOffsets))
	for i, offset := range p.BufferOffsets {
		if page.Buffers[i], err = c.source.Span(offset, p.BufferSizes[i]); err != nil {
			return page, err
		}
	}
	var typed filepb.Typed
	if inline := p.Encoding.GetInline(); inline == nil || proto.Unmarshal(inline.Typed, &typed) != nil {
		return page, errors.New("its description is corrupt, or not inline")
	}
	page.Encoding = typed.Value
	return page, nil
}
