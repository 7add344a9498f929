package lance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// ErrNilRows refuses a nil reader. One that yields nothing still has a schema.
var ErrNilRows = errors.New("the reader of rows is nil")

// Create makes a table of all that rows yields, which may be nothing. If there
// is a table at uri already, the error is [fs.ErrExist]. The caller releases rows.
func Create(ctx context.Context, uri string, rows array.RecordReader, options ...Option) (*Table, error) {
	if rows == nil {
		return nil, ErrNilRows
	}
	s := newSettings(options)
	root, err := store.Parse(uri, s.storage)
	if err != nil {
		return nil, err
	}
	empty, err := place{root, s}.versionZero(ctx, jsonb.StoredSchema(rows.Schema()))
	if err != nil {
		return nil, fmt.Errorf("cannot create table %s: %w", root, err)
	}
	t, err := empty.write(ctx, rows, s, func(f appendFragments) Operation { return createTable{f} })
	if errors.Is(err, errclass.ErrIncompatible) {
		return nil, fmt.Errorf("cannot create table %s: %w", root, fs.ErrExist)
	}
	return t, err
}

// versionZero returns the table that a first commit starts from.
func (p place) versionZero(ctx context.Context, columns *arrow.Schema) (*Table, error) {
	version := lancefile.Version(p.settings.fileVersion)
	if err := version.CheckWritable(); err != nil {
		return nil, err
	}
	s, err := NewFields(columns, 0, version)
	if err != nil {
		return nil, err
	}
	if listing, err := manifest.List(ctx, p.root); err != nil {
		return nil, err
	} else if listing.Latest() != 0 {
		return nil, fs.ErrExist
	}
	stored := s.Proto()
	m := &tablepb.Manifest{
		Fields: stored.Fields, SchemaMetadata: stored.Metadata,
		FileFormat: &tablepb.FileFormat{Name: "lance", Version: string(version)},
	}
	if p.settings.stableRowIDs {
		m.ReaderFlags, m.WriterFlags = manifest.FlagStableRowIDs, manifest.FlagStableRowIDs
	}
	return p.newTable(&manifest.File{Manifest: m})
}

// Append adds all that rows yields to the newest version, and returns the
// version that it made. The columns must be the table's, in the same order. The
// caller releases rows.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, options ...Option) (*Table, error) {
	if rows == nil {
		return nil, ErrNilRows
	}
	if err := t.CheckWritable(); err != nil {
		return nil, err
	}
	if err := t.checkAppend(jsonb.StoredSchema(rows.Schema())); err != nil {
		return nil, fmt.Errorf("cannot append to table %s: %w", t.root, err)
	}
	return t.write(ctx, rows, newSettings(options), func(f appendFragments) Operation { return f })
}

func (t *Table) checkAppend(columns *arrow.Schema) error {
	if t.fileVersion == lancefile.Legacy {
		return errors.New("it has legacy files (version 0.1), which cannot be written")
	}
	given, err := schema.FromArrow(columns, 0)
	if err != nil {
		return err
	}
	return sameFields(given.Fields, t.schema.Fields, true)
}

// sameFields compares names and types. Whether nulls are allowed is judged by
// the values, and the name of a list's item does not matter.
func sameFields(given, own []*schema.Field, named bool) error {
	for i := range max(len(given), len(own)) {
		switch {
		case i == len(given):
			return fmt.Errorf("the rows lack %q", own[i].Name)
		case i == len(own):
			return fmt.Errorf("the table has no %q", given[i].Name)
		case named && given[i].Name != own[i].Name:
			return fmt.Errorf("the rows have %q where the table has %q", given[i].Name, own[i].Name)
		case given[i].Proto.LogicalType != own[i].Proto.LogicalType:
			return fmt.Errorf("%q has type %s in the rows and %s in the table", own[i].Name, given[i].Proto.LogicalType, own[i].Proto.LogicalType)
		}
		if err := sameFields(given[i].Children, own[i].Children, own[i].Type.ID() == arrow.STRUCT); err != nil {
			return fmt.Errorf("in %q: %w", own[i].Name, err)
		}
	}
	return nil
}

// write stores rows as fragments and commits them. Unless the commit may exist,
// a failure leaves no file behind.
func (t *Table) write(ctx context.Context, rows array.RecordReader, s settings, operation func(appendFragments) Operation) (*Table, error) {
	if s.rowsPerFragment < 1 || s.rowsPerFragment > math.MaxUint32 {
		return nil, fmt.Errorf("a fragment cannot have %d rows", s.rowsPerFragment)
	}
	// The file writer knows which schemas it can store, even if no row comes.
	if _, err := writer.New(io.Discard, t.schema, t.fileVersion, writer.Options{}); err != nil {
		return nil, fmt.Errorf("cannot write to table %s: %w", t.root, err)
	}
	w := &fragmentWriter{table: t, maxRows: s.rowsPerFragment}
	if err := w.writeAll(ctx, rows); err != nil {
		w.discard(ctx)
		return nil, fmt.Errorf("cannot write to table %s: %w", t.root, err)
	}
	committed, err := t.Commit(ctx, Transaction{Operation: operation(w.fragments)})
	if err != nil && !errors.Is(err, errclass.ErrCommitUnknown) {
		w.discard(ctx)
	}
	return committed, err
}
