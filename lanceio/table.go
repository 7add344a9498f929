package lanceio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Table is one version of a table. It holds no open file, and needs no closing.
// It has no exported fields, and comes from [Open], [Create] or [Excerpt.Open].
type Table lance.Table

// Fragment is a run of rows that are stored together: its ID, its PhysicalRows,
// and the DeletedRows among those.
type Fragment = lance.Fragment

func (t *Table) inner() *lance.Table { return (*lance.Table)(t) }

func public(t *lance.Table, err error) (*Table, error) { return (*Table)(t), err }

// Open opens the table at a local path or a URI, by default at its newest version.
func Open(ctx context.Context, uri string, options ...Option) (*Table, error) {
	uri, inner, err := locate(ctx, uri, options)
	if err != nil {
		return nil, err
	}
	return public(lance.Open(ctx, uri, inner...))
}

// OpenOrNew is [Open], but gives version 0 where there is no table. That has no column, and
// is for transforms.Write and pipelines.Load, which create the table.
func OpenOrNew(ctx context.Context, uri string, options ...Option) (*Table, error) {
	uri, inner, err := locate(ctx, uri, options)
	if err != nil {
		return nil, err
	}
	return public(lance.OpenOrNew(ctx, uri, inner...))
}

// Create makes a table of all that rows yields, which may be nothing. If there is
// a table at uri already, the error is [io/fs.ErrExist]. The caller releases rows.
func Create(ctx context.Context, uri string, rows array.RecordReader, options ...Option) (*Table, error) {
	uri, inner, err := locate(ctx, uri, options)
	if err != nil {
		return nil, err
	}
	return public(lance.Create(ctx, uri, rows, inner...))
}

// Append adds all that rows yields to the newest version, and returns the version
// that it made. The columns must be the table's, in the same order. The caller
// releases rows.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, options ...Option) (*Table, error) {
	return public(t.inner().Append(ctx, rows, innerOptions(options)...))
}

// Latest opens the newest version of the same branch.
func (t *Table) Latest(ctx context.Context) (*Table, error) { return public(t.inner().Latest(ctx)) }

// URI returns the folder that holds this branch's versions, indexes and data.
func (t *Table) URI() string { return t.inner().URI() }

// StorageOptions returns the storage options in use, without the secret ones.
func (t *Table) StorageOptions() map[string]string {
	return store.WithoutSecrets(t.inner().StorageOptions())
}

// Version returns the number of this version. The first is 1.
func (t *Table) Version() uint64 { return t.inner().Version() }

// Schema returns the table's columns. One whose type is not supported has
// Arrow's null type here, and cannot be scanned.
func (t *Table) Schema() *arrow.Schema { return t.inner().Schema() }

// FileVersion returns the format of the data files, such as "2.1".
func (t *Table) FileVersion() string { return t.inner().FileVersion() }

// HasStableRowIDs reports whether row ids differ from row addresses.
func (t *Table) HasStableRowIDs() bool { return t.inner().HasStableRowIDs() }

// CountRows returns the number of rows that are not deleted.
func (t *Table) CountRows() int64 { return t.inner().CountRows() }

// MaxFieldID returns the highest field id in use, which may be a dropped
// column's. New columns are numbered from the next.
func (t *Table) MaxFieldID() int32 { return t.inner().MaxFieldID() }

// Fragments returns the table's fragments, in the order of a scan.
func (t *Table) Fragments() []Fragment { return t.inner().Fragments() }
