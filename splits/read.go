package splits

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/query/filter"
	"github.com/lancebeam/lancebeam/lanceio"
)

// ErrCleanedUp means that a split's version was removed, with files that it needs.
var ErrCleanedUp = errclass.ErrCleanedUp

// heldRanges is how many runs of rows that passed a filter are gathered before
// their columns are read.
const heldRanges = 256 << 10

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
	table, err := s.open(ctx, options)
	return (*lanceio.Table)(table), err
}

func (s Split) open(ctx context.Context, options ReadOptions) (*lance.Table, error) {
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
	return excerpt.Open(ctx, settings...)
}

// Read returns the split's rows that pass its filters, in the table's order. It
// consults no index. A batch is good until the next, unless it is retained. The
// caller must release the reader, and check its Err after the last batch.
func (s Split) Read(ctx context.Context, options ReadOptions) (array.RecordReader, error) {
	table, err := s.open(ctx, options)
	if err != nil {
		return nil, err
	}
	schema, err := schemaOf(ctx, table, s.Columns)
	if err != nil {
		return nil, unplanned(err)
	}
	if options.JSONAsText {
		schema = jsonb.TextSchema(schema)
	}
	filters := map[string]*filter.Filter{}
	for _, scan := range s.Scans {
		if filters[scan.Filter] == nil {
			if filters[scan.Filter], err = filter.Compile(scan.Filter, table.Schema()); err != nil {
				return nil, unplanned(err)
			}
		}
	}
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		r := reading{table: table, options: options, columns: s.Columns, yield: yield}
		for _, scan := range s.Scans {
			if err := r.scan(ctx, scan, filters[scan.Filter]); errors.Is(err, errStopped) {
				return
			} else if err != nil {
				yield(nil, s.explain(ctx, options, err))
				return
			}
		}
	}), nil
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
	return drain(batches, visit)
}

func drain(batches array.RecordReader, visit func(arrow.RecordBatch) error) error {
	defer batches.Release()
	for batches.Next() {
		if err := visit(batches.RecordBatch()); err != nil {
			return err
		}
	}
	return batches.Err()
}

func unplanned(err error) error {
	return fmt.Errorf("the split was changed after it was planned, and knows only the columns that it read then: %w", err)
}

// explain finds out whether a file is missing because its version is.
func (s Split) explain(ctx context.Context, options ReadOptions, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	open := func(version uint64) error {
		_, err := lance.Open(ctx, s.Table, lance.WithVersion(version),
			lance.WithStorageOptions(s.StorageOptions), lance.WithStorageOptions(options.StorageOptions))
		return err
	}
	if noTable := open(0); noTable != nil {
		return noTable
	}
	if errors.Is(open(s.Version), errclass.ErrNotFound) {
		return fmt.Errorf("version %d of table %s %w, so plan the splits again", s.Version, s.Table, ErrCleanedUp)
	}
	return err
}

// errStopped ends a read whose reader was released.
var errStopped = errors.New("stopped")

type reading struct {
	table   *lance.Table
	options ReadOptions
	columns []string
	yield   func(arrow.RecordBatch, error) bool
}

// scan reads a filter's columns first, and then the output of just the rows that pass.
func (r *reading) scan(ctx context.Context, scan Scan, f *filter.Filter) (err error) {
	rows := make([]lance.FragmentRows, len(scan.Fragments))
	for i, fragment := range scan.Fragments {
		rows[i].Fragment = fragment.ID
		if rows[i].Ranges, err = fragment.rowRanges(); err != nil {
			return err
		}
	}
	if f.Terms() == 0 {
		return r.output(ctx, rows)
	}
	var passed survivors
	tested := append(slices.Clip(f.Columns()), lance.RowAddress)
	err = r.each(ctx, lance.ScanOptions{Columns: tested, Rows: rows}, func(batch arrow.RecordBatch) error {
		addresses, ok := batch.Column(len(tested) - 1).(*array.Uint64)
		if !ok {
			return fmt.Errorf("a table with a column of its own named %s cannot be filtered", lance.RowAddress)
		}
		err := f.Keep(batch, func(start, end int) { passed.add(addresses.Values()[start:end]) })
		if err != nil || passed.ranges < heldRanges {
			return err
		}
		defer func() { passed = survivors{} }()
		return r.output(ctx, passed.rows)
	})
	if err != nil || passed.ranges == 0 {
		return err
	}
	return r.output(ctx, passed.rows)
}

func (r *reading) output(ctx context.Context, rows []lance.FragmentRows) error {
	return r.each(ctx, lance.ScanOptions{Columns: r.columns, Rows: rows, JSONAsText: r.options.JSONAsText}, func(batch arrow.RecordBatch) error {
		if batch.Retain(); !r.yield(batch, nil) {
			return errStopped
		}
		return nil
	})
}

func (r *reading) each(ctx context.Context, scan lance.ScanOptions, visit func(arrow.RecordBatch) error) error {
	scan.BatchBytes, scan.Parallelism = r.options.BatchBytes, r.options.Parallelism
	batches, err := r.table.Scan(ctx, scan)
	if err != nil {
		return err
	}
	return drain(batches, visit)
}

// survivors is the rows that passed a filter.
type survivors struct {
	rows   []lance.FragmentRows
	ranges int
}

// add takes ascending addresses in one fragment.
func (s *survivors) add(addresses []uint64) {
	fragment := uint32(addresses[0] >> 32)
	if len(s.rows) == 0 || s.rows[len(s.rows)-1].Fragment != fragment {
		s.rows = append(s.rows, lance.FragmentRows{Fragment: fragment})
	}
	ranges := &s.rows[len(s.rows)-1].Ranges
	for _, address := range addresses {
		offset := int64(uint32(address))
		if last := len(*ranges) - 1; last >= 0 && (*ranges)[last].End == offset {
			(*ranges)[last].End++
		} else {
			*ranges = append(*ranges, lance.RowRange{Start: offset, End: offset + 1})
			s.ranges++
		}
	}
}
