// Command sampletable writes a Lance table of made-up sensor readings, to try
// the other commands on.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/lanceio"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "taken_at", Type: arrow.FixedWidthTypes.Timestamp_s},
	{Name: "sensor", Type: arrow.BinaryTypes.String},
	{Name: "celsius", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
}, nil)

func main() {
	uri := flag.String("dataset", "readings.lance", "where to write the table")
	rows := flag.Int("rows", 2_000_000, "how many rows to write")
	appends := flag.Int("appends", 0, "add the rows to the table that is there, in this many commits")
	flag.Parse()

	table, err := write(context.Background(), *uri, *rows, *appends)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s has %d rows in %d fragments.\n", *uri, table.CountRows(), len(table.Fragments()))
}

func write(ctx context.Context, uri string, rows, appends int) (*lanceio.Table, error) {
	if appends == 0 {
		reader := readerOf(0, rows)
		defer reader.Release()
		return lanceio.Create(ctx, uri, reader, lanceio.WithRowsPerFragment(250_000))
	}
	table, err := lanceio.Open(ctx, uri)
	for i := 0; i < appends && err == nil; i++ {
		first := int(table.CountRows())
		reader := readerOf(first, first+(rows+i)/appends)
		table, err = table.Append(ctx, reader)
		reader.Release()
	}
	return table, err
}

func readerOf(first, end int) array.RecordReader {
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		const batchRows = 50_000
		for first < end && yield(readings(first, min(first+batchRows, end)), nil) {
			first += batchRows
		}
	})
}

func readings(first, end int) arrow.RecordBatch {
	start := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	random := rand.New(rand.NewPCG(uint64(first), 0))
	batch := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer batch.Release()
	for row := first; row < end; row++ {
		batch.Field(0).(*array.TimestampBuilder).Append(arrow.Timestamp(start + int64(row)))
		batch.Field(1).(*array.StringBuilder).Append(fmt.Sprintf("sensor-%05d", random.IntN(50_000)))
		if random.IntN(100) == 0 {
			batch.Field(2).AppendNull()
		} else {
			batch.Field(2).(*array.Float64Builder).Append(float64(random.IntN(400)-100) / 10)
		}
	}
	return batch.NewRecordBatch()
}
