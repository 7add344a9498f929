// Package exportjob writes the rows of splits, to one stream or to a file each.
package exportjob

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
	"github.com/lancebeam/lancebeam/splits"
)

const largestBatch = 16 << 20

// Stream writes rows in one format.
type Stream struct {
	Format         rowformat.Format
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
	schema, err := commonSchema(ctx, all, options)
	if err != nil {
		return err
	}
	w, err := s.Format.NewWriter(out, schema, s.Memory/8)
	if err != nil {
		return err
	}
	for _, split := range all {
		if err := split.Each(ctx, options, w.Write); err != nil {
			return err
		}
	}
	return w.Close()
}

// commonSchema checks every split before a row is written.
func commonSchema(ctx context.Context, all []splits.Split, options splits.ReadOptions) (schema *arrow.Schema, _ error) {
	for i, split := range all {
		batches, err := split.Read(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("split %d: %w", i+1, err)
		}
		own := batches.Schema()
		if batches.Release(); schema == nil {
			schema = own
		} else if !schema.Equal(own) {
			return nil, fmt.Errorf("split %d has other columns than split 1, so read them apart", i+1)
		}
	}
	return schema, nil
}
