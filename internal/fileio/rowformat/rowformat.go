// Package rowformat writes Arrow batches as text, Arrow streams or Parquet.
package rowformat

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// Writer writes batches of one schema. Close ends the output, but leaves its destination open.
type Writer interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// Format says how rows are written.
type Format struct {
	// Name is table, csv, jsonl, arrow or parquet.
	Name string
	// ForSpreadsheet makes CSV in which no text can be taken for a formula.
	ForSpreadsheet bool
}

var extensions = map[string]string{"table": ".txt", "csv": ".csv", "jsonl": ".jsonl", "arrow": ".arrows", "parquet": ".parquet"}

// Names returns the names of the formats.
func Names() []string { return slices.Sorted(maps.Keys(extensions)) }

// Check refuses a format that does not exist.
func (f Format) Check() error {
	if f.Extension() == "" {
		return errclass.Usagef("unknown format %q: the formats are %s", f.Name, strings.Join(Names(), ", "))
	} else if f.ForSpreadsheet && f.Name != "csv" {
		return errclass.Usagef("only csv has a form for spreadsheets")
	}
	return nil
}

// Extension returns the end of a file's name, with its dot.
func (f Format) Extension() string { return extensions[f.Name] }

// IsBinary reports whether the format is unfit for a terminal.
func (f Format) IsBinary() bool { return f.Name == "arrow" || f.Name == "parquet" }

// Allocator returns the memory that batches must be in, or nil if any will do.
// Parquet's writer points into batches after they are released.
func (f Format) Allocator() memory.Allocator {
	if f.Name == "parquet" {
		return memory.NewGoAllocator()
	}
	return nil
}

// NewWriter starts the output. The writer holds about heldBytes of rows at most.
func (f Format) NewWriter(to io.Writer, schema *arrow.Schema, heldBytes int64) (Writer, error) {
	out := &buffered{out: bufio.NewWriterSize(to, 256<<10)}
	var err error
	switch f.Name {
	case "table":
		out.Writer = newTableWriter(out.out, schema)
	case "csv":
		out.Writer, err = newCSVWriter(out.out, schema, f.ForSpreadsheet)
	case "jsonl":
		out.Writer = jsonWriter{out.out}
	case "arrow":
		out.Writer = ipc.NewWriter(out.out, ipc.WithSchema(schema))
	case "parquet":
		out.Writer, err = newParquetWriter(out.out, schema, heldBytes)
	default:
		err = f.Check()
	}
	return out, err
}

type buffered struct {
	Writer
	out *bufio.Writer
}

func (b *buffered) Close() error { return errors.Join(b.Writer.Close(), b.out.Flush()) }
