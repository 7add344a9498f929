// Command computecolumn is a Beam pipeline that reads a text column of a Lance
// table, computes each value's length, and merges that back as a new column.
//
//	computecolumn --dataset docs.lance --column title
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

var computed = arrow.NewSchema([]arrow.Field{
	{Name: lanceio.RowAddress, Type: arrow.PrimitiveTypes.Uint64},
	{Name: "length", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
}, nil)

func init() { register.Function1x1(measure) }

// measure turns a batch of (address, text) into one of (address, length).
func measure(batch transforms.Batch) transforms.Batch {
	texts, lengths := batch.Column(1), array.NewInt32Builder(memory.DefaultAllocator)
	for i := range texts.Len() {
		if texts.IsNull(i) {
			lengths.AppendNull()
		} else {
			lengths.Append(int32(utf8.RuneCountInString(texts.ValueStr(i))))
		}
	}
	return transforms.Batch{RecordBatch: array.NewRecordBatch(computed, []arrow.Array{batch.Column(0), lengths.NewArray()}, batch.NumRows())}
}

func main() {
	dataset := flag.String("dataset", "", "the table")
	column := flag.String("column", "", "the text column to measure")
	flag.Parse()
	beam.Init()
	summary, err := addLengths(context.Background(), *dataset, *column)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Version %d has the length of %d rows.\n", summary.Version, summary.RowsMatched)
}

func addLengths(ctx context.Context, dataset, column string) (columns.Summary, error) {
	table, err := lanceio.Open(ctx, dataset)
	if err != nil {
		return columns.Summary{}, err
	}
	p, s := beam.NewPipelineWithRoot()
	texts, err := transforms.Read(s, table, splits.Options{Columns: []string{lanceio.RowAddress, column}})
	if err != nil {
		return columns.Summary{}, err
	}
	// The addresses are read from this very version, which Pinned says.
	merge, err := transforms.PrepareComputedColumns(ctx, table, computed, columns.Options{On: lanceio.RowAddress, Pinned: true}, job.Options{})
	if err != nil {
		return columns.Summary{}, err
	}
	merge.Apply(s, beam.ParDo(s, measure, texts))
	_, err = direct.Execute(ctx, p)
	return merge.Finish(ctx, err)
}
