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
	flag.Parse()

	reader := array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		const batchRows = 50_000
		for first := 0; first < *rows && yield(readings(first, min(first+batchRows, *rows)), nil); {
			first += batchRows
		}
	})
	table, err := lanceio.Create(context.Background(), *uri, reader, lanceio.WithRowsPerFragment(250_000))
	reader.Release()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Wrote %d rows in %d fragments to %s.\n", table.CountRows(), len(table.Fragments()), *uri)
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
