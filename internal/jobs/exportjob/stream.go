// Package exportjob writes the rows of splits, to one stream or to a file each.
package exportjob

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filtered"
	"github.com/lancebeam/lancebeam/splits"
)

const (
	largestBatch = 16 << 20
	// columnBatchBytes is enough of one column to be worth a batch.
	columnBatchBytes = 4 << 10
)

// Stream writes rows in one format.
type Stream struct {
	Format         rowformat.Format
	BlobBytes      bool
	StorageOptions map[string]string
	// Memory and Threads are what it may use.
	Memory  int64
	Threads int
}

// Write writes the splits' rows in order. Without a split it writes nothing.
func (s Stream) Write(ctx context.Context, out io.Writer, all []splits.Split) error {
	if len(all) == 0 {
		return nil
	}
	// A filtered read has two scans under way, each a few batches ahead.
	batchBytes := min(s.Memory/int64(8*max(s.Threads+1, 5)), largestBatch)
	options := splits.ReadOptions{
		StorageOptions: s.StorageOptions, BatchBytes: batchBytes, Parallelism: s.Threads, Allocator: s.Format.Allocator(), JSONAsText: true,
	}
	schema, err := s.commonSchema(ctx, all, options)
	if err != nil {
		return err
	}
	// Each column of a batch decodes a whole chunk, however few rows it takes from it.
	options.BatchBytes = max(batchBytes, min(int64(schema.NumFields())*columnBatchBytes, s.Memory/int64(4*(s.Threads+2))))
	w, err := s.Format.NewWriter(out, schema, s.Memory/8)
	if err != nil {
		return err
	}
	for _, split := range all {
		batches, err := s.read(ctx, split, options)
		if err == nil {
			err = filtered.Each(batches, w.Write)
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

func (s Stream) read(ctx context.Context, split splits.Split, options splits.ReadOptions) (array.RecordReader, error) {
	if !s.BlobBytes {
		return split.Read(ctx, options)
	}
	table, err := split.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	// A format's writer may hold a row several times over.
	blobs := lance.BlobOptions{BatchBytes: options.BatchBytes, RowBytes: s.Memory / 4}
	return (*lance.Table)(table).WithBlobBytes(ctx, split.Columns, blobs, func(columns []string) (array.RecordReader, error) {
		split.Columns = columns
		return split.Read(ctx, options)
	})
}

// BlobColumns returns the columns of the first split that hold blobs.
func BlobColumns(ctx context.Context, all []splits.Split) []string {
	for _, split := range all {
		if table, err := split.Open(ctx, splits.ReadOptions{}); err == nil {
			return (*lance.Table)(table).BlobColumns(split.Columns)
		}
	}
	return nil
}

// commonSchema checks every split before a row is written.
func (s Stream) commonSchema(ctx context.Context, all []splits.Split, options splits.ReadOptions) (schema *arrow.Schema, _ error) {
	for i, split := range all {
		batches, err := s.read(ctx, split, options)
		if err != nil {
			return nil, fmt.Errorf("split %d: %w", i+1, err)
		}
		own := batches.Schema()
		if batches.Release(); schema == nil {
			schema = own
		} else if !schema.Equal(own) {
			return nil, fmt.Errorf("split %d has different columns from split 1, so read them separately", i+1)
		}
	}
	return schema, nil
}
