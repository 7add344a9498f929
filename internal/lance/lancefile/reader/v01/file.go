// Package v01 reads files of version 0.1.
//
// Such a file is a series of batches, in which each field but a struct has a page:
//
//	fixed width, bool  the values as Arrow holds them, without nulls
//	variable width     n+1 i64 positions in the file; an empty value is a null
//	list               n+1 offsets into the child's page of the same batch
//	dictionary         the keys; the values are stored once, after the batches
//
// The page table has an i64 position and an i64 length for each field id from
// the file's lowest, and within that for each batch. The last 16 bytes of the file
// start with the offset of the trailer, which locates the page table and the schema.
package v01

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// FooterSize is the size of the footer.
const FooterSize = 16

const entrySize = 16

// File is the metadata of a file.
type File struct {
	// Schema is empty if the file does not describe itself.
	Schema *schema.Schema
	Rows   int64

	source    *fetch.Source
	batches   column.Extents
	pageTable uint64
	// pageStarts returns the positions of all pages, in ascending order.
	pageStarts func() []int64
}

// Open reads the metadata that the footer points to.
func Open(ctx context.Context, source *fetch.Source, footer []byte) (*File, error) {
	var trailer filepb.LegacyTrailer
	if err := readMessage(ctx, source, binary.LittleEndian.Uint64(footer), &trailer); err != nil {
		return nil, err
	}
	f := &File{source: source, pageTable: trailer.PageTableOffset}
	f.pageStarts = sync.OnceValue(f.sortedPageStarts)
	for i, end := range trailer.BatchOffsets {
		if int64(end) < f.Rows || i == 0 && end != 0 {
			return nil, errors.New("the batch offsets are out of order")
		}
		if i > 0 {
			f.batches = append(f.batches, column.Extent{Rows: lancefile.Range{Start: f.Rows, End: int64(end)}})
		}
		f.Rows = int64(end)
	}
	// The file embeds a whole manifest, whose schema has the same field numbers.
	var stored filepb.Schema
	err := source.Keep(ctx, int64(f.pageTable))
	if err == nil && trailer.ManifestOffset != 0 {
		err = readMessage(ctx, source, trailer.ManifestOffset, &stored)
	}
	if err == nil {
		f.Schema, err = schema.FromProto(stored.Fields, stored.Metadata)
	}
	return f, err
}

// readMessage reads a u32 size and a message.
func readMessage(ctx context.Context, source *fetch.Source, offset uint64, m proto.Message) error {
	if err := source.Keep(ctx, int64(offset)); err != nil {
		return err
	}
	data, err := source.Kept(offset, 4)
	if err == nil {
		data, err = source.Kept(offset+4, uint64(binary.LittleEndian.Uint32(data)))
	}
	if err == nil {
		if err = proto.Unmarshal(data, m); err != nil {
			return fmt.Errorf("corrupt metadata: %w", err)
		}
	}
	return err
}

// Column returns the reader of a top-level field. Positions gives the place of each
// field id in the manifest's list for this file; nil stands for the file's own schema.
func (f *File) Column(field *schema.Field, positions map[int32]int32) (column.Reader, error) {
	firstID := f.lowestID()
	for id, position := range positions {
		if position == 0 && id >= 0 {
			firstID = id
		}
	}
	root, err := f.newNode(field, firstID)
	return &reader{f.batches, root}, err
}

// entry locates one page.
type entry struct {
	position, length int64
}

func (f *File) lowestID() int32 {
	lowest := int32(math.MaxInt32)
	for field := range f.Schema.All() {
		lowest = min(lowest, field.ID)
	}
	return lowest
}

func (f *File) sortedPageStarts() (starts []int64) {
	firstID := f.lowestID()
	for field := range f.Schema.All() {
		pages, _ := f.entries(field.ID, firstID) // only sizes are estimated from these
		for _, page := range pages {
			starts = append(starts, page.position)
		}
	}
	slices.Sort(starts)
	return starts
}

func (f *File) entries(id, firstID int32) ([]entry, error) {
	if id < firstID {
		return nil, fmt.Errorf("the file has no field %d", id)
	}
	size := uint64(len(f.batches)) * entrySize
	table, err := f.source.Kept(f.pageTable+uint64(int64(id)-int64(firstID))*size, size)
	return collect.View[entry](table), err
}

type reader struct {
	batches column.Extents
	root    *node
}

func (r *reader) Extents() column.Extents {
	extents := append(column.Extents(nil), r.batches...)
	for i := range extents {
		extents[i].Bytes = r.root.storedBytes(i)
		extents[i].DecodedBytes = extents[i].Bytes
	}
	return extents
}
