package splits

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filtered"
	"github.com/lancebeam/lancebeam/lanceio"
)

// ErrCleanedUp means that a split's version was removed, with files that it needs.
var ErrCleanedUp = errclass.ErrCleanedUp

// ReadOptions adjusts a read. The zero value suits most.
type ReadOptions struct {
	// StorageOptions are added to the split's own, which lack the secret ones.
	StorageOptions map[string]string
	// BatchBytes, Parallelism and JSONAsText are as for [lanceio.ScanOptions].
	BatchBytes  int64
	Parallelism int
	JSONAsText  bool
	// Allocator supplies the batches' memory. The default reuses what is released.
	Allocator memory.Allocator

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Open returns a read-only table with just the fragments and columns that the
// split needs. It does no I/O.
func (s Split) Open(ctx context.Context, options ReadOptions) (*lanceio.Table, error) {
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	excerpt, err := s.excerpt()
	if err != nil {
		return nil, err
	}
	settings := []lance.Option{lance.WithStorageOptions(options.StorageOptions)}
	if options.Allocator != nil {
		settings = append(settings, lance.WithAllocator(options.Allocator))
	}
	table, err := excerpt.Open(ctx, settings...)
	return (*lanceio.Table)(table), err
}

// Read returns the split's rows that pass its filters, in the table's order. It
// consults no index. A batch is good until the next, unless it is retained. The
// caller must release the reader, and check its Err after the last batch.
func (s Split) Read(ctx context.Context, options ReadOptions) (array.RecordReader, error) {
	table, err := s.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	request := filtered.Request{Columns: s.Columns, BatchBytes: options.BatchBytes, Parallelism: options.Parallelism, JSONAsText: options.JSONAsText}
	for _, scan := range s.Scans {
		for _, fragment := range scan.Fragments {
			ranges, err := fragment.RowRanges()
			if err != nil {
				return nil, err
			}
			request.Add(scan.Filter, lance.FragmentRows{Fragment: fragment.ID, Ranges: ranges})
		}
	}
	return filtered.Read(ctx, (*lance.Table)(table), request)
}

// Each calls visit with every batch of [Split.Read], until either fails.
func (s Split) Each(ctx context.Context, options ReadOptions, visit func(arrow.RecordBatch) error) error {
	if visit == nil {
		return errors.New("the function to visit batches with is nil")
	}
	batches, err := s.Read(ctx, options)
	if err != nil {
		return err
	}
	return filtered.Each(batches, visit)
}
