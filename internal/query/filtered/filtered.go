// Package filtered reads the rows of a table that pass a filter.
package filtered

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/query/filter"
)

// heldRanges is how many runs of rows that passed a filter are gathered before
// their columns are read.
const heldRanges = 256 << 10

// heldRows bounds them too under a claim, which would otherwise run ahead of the output.
const heldRows = 256 << 10

// Request says what to read. Its other fields are as for [lance.ScanOptions].
type Request struct {
	Columns     []string
	BatchBytes  int64
	Parallelism int
	JSONAsText  bool
	// Claim counts through all rows that were added, before any filter.
	Claim lance.Claim

	scans []scan
}

type scan struct {
	filter string
	rows   []lance.FragmentRows
	count  int64
}

// Add asks for some ranges of a fragment, and the filter that they must pass.
func (r *Request) Add(filter string, rows lance.FragmentRows) {
	if len(r.scans) == 0 || r.scans[len(r.scans)-1].filter != filter {
		r.scans = append(r.scans, scan{filter: filter})
	}
	last := &r.scans[len(r.scans)-1]
	last.rows = append(last.rows, rows)
	for _, stretch := range rows.Ranges {
		last.count += stretch.End - stretch.Start
	}
}

// Read returns the rows in the order in which they were added.
func Read(ctx context.Context, table *lance.Table, request Request) (array.RecordReader, error) {
	schema, err := Schema(ctx, table, request.Columns)
	if err != nil {
		return nil, unplanned(err)
	}
	if request.JSONAsText {
		schema = jsonb.TextSchema(schema)
	}
	filters := map[string]*filter.Filter{}
	for _, scan := range request.scans {
		if filters[scan.filter] == nil {
			if filters[scan.filter], err = filter.Compile(scan.filter, table.Schema()); err != nil {
				return nil, unplanned(err)
			}
		}
	}
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		r, before := reading{request, table, yield}, int64(0)
		for _, scan := range request.scans {
			if err := r.scan(ctx, scan.rows, filters[scan.filter], request.Claim.After(before)); errors.Is(err, errStopped) {
				return
			} else if err != nil {
				yield(nil, explainMissing(ctx, table, err))
				return
			}
			before += scan.count
		}
	}), nil
}

// Schema returns that of a scan of the given columns.
func Schema(ctx context.Context, table *lance.Table, columns []string) (*arrow.Schema, error) {
	if len(columns) == 0 {
		return nil, errors.New("the table has no columns")
	}
	nothing, err := table.Scan(ctx, lance.ScanOptions{Columns: columns, Rows: []lance.FragmentRows{}})
	if err != nil {
		return nil, err
	}
	defer nothing.Release()
	return nothing.Schema(), nil
}

// Each calls visit with every batch, until either fails, and releases the reader.
func Each(batches array.RecordReader, visit func(arrow.RecordBatch) error) error {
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

// explainMissing finds out whether a file is missing because its version is.
func explainMissing(ctx context.Context, table *lance.Table, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	open := func(version uint64) error {
		_, err := lance.Open(ctx, table.URI(), lance.WithVersion(version), lance.WithStorageOptions(table.StorageOptions()))
		return err
	}
	if noTable := open(0); noTable != nil {
		return noTable
	}
	if errors.Is(open(table.Version()), errclass.ErrNotFound) {
		return fmt.Errorf("version %d of table %s %w, so plan the splits again", table.Version(), table.URI(), errclass.ErrCleanedUp)
	}
	return err
}

// errStopped ends a read whose reader was released.
var errStopped = errors.New("stopped")

type reading struct {
	Request
	table *lance.Table
	yield func(arrow.RecordBatch, error) bool
}

// scan reads a filter's columns first, and then the output of just the rows that pass.
func (r *reading) scan(ctx context.Context, rows []lance.FragmentRows, f *filter.Filter, claim lance.Claim) error {
	if f.Terms() == 0 {
		return r.output(ctx, rows, claim)
	}
	var passed survivors
	tested := append(slices.Clip(f.Columns()), lance.RowAddress)
	err := r.each(ctx, lance.ScanOptions{Columns: tested, Rows: rows}, claim, func(batch arrow.RecordBatch) error {
		addresses, ok := batch.Column(len(tested) - 1).(*array.Uint64)
		if !ok {
			return fmt.Errorf("a table with a column of its own named %s cannot be filtered", lance.RowAddress)
		}
		err := f.Keep(batch, func(start, end int) { passed.add(addresses.Values()[start:end]) })
		if err != nil || passed.ranges < heldRanges && (r.Claim.Extend == nil || passed.count < heldRows) {
			return err
		}
		defer func() { passed = survivors{} }()
		return r.output(ctx, passed.rows, lance.Claim{})
	})
	if err != nil || passed.ranges == 0 {
		return err
	}
	return r.output(ctx, passed.rows, lance.Claim{})
}

func (r *reading) output(ctx context.Context, rows []lance.FragmentRows, claim lance.Claim) error {
	return r.each(ctx, lance.ScanOptions{Columns: r.Columns, Rows: rows, JSONAsText: r.JSONAsText}, claim, func(batch arrow.RecordBatch) error {
		if batch.Retain(); !r.yield(batch, nil) {
			return errStopped
		}
		return nil
	})
}

func (r *reading) each(ctx context.Context, scan lance.ScanOptions, claim lance.Claim, visit func(arrow.RecordBatch) error) error {
	scan.BatchBytes, scan.Parallelism = r.BatchBytes, r.Parallelism
	batches, err := r.table.ScanClaimed(ctx, scan, claim)
	if err != nil {
		return err
	}
	return Each(batches, visit)
}

// survivors is the rows that passed a filter.
type survivors struct {
	rows          []lance.FragmentRows
	ranges, count int
}

// add takes ascending addresses in one fragment.
func (s *survivors) add(addresses []uint64) {
	fragment := uint32(addresses[0] >> 32)
	s.count += len(addresses)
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
