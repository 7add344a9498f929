package build_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Each step could run on another machine: only the segments' JSON has to travel.
func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer func() { _ = os.RemoveAll(dir) }()
	schema := arrow.NewSchema([]arrow.Field{{Name: "age", Type: arrow.PrimitiveTypes.Int64}}, nil)
	rows := array.NewJSONReader(strings.NewReader(`{"age":20} {"age":30} {"age":42} {"age":22} {"age":29}`), schema)
	defer rows.Release()
	table := must(lanceio.Create(ctx, dir, rows, lanceio.WithRowsPerFragment(2)))

	var segments []index.Segment
	for _, fragment := range table.Fragments() {
		options := index.Options{Column: "age", Type: "btree", Fragments: []uint32{fragment.ID}}
		sent := must(json.Marshal(must(build.Segments(ctx, table, options, job.Options{}))[0]))

		var received index.Segment
		if err := json.Unmarshal(sent, &received); err != nil {
			log.Fatal(err)
		}
		segments = append(segments, received)
	}
	merged := must(build.Merge(ctx, table, segments[:2], job.Options{}))
	table = must(index.Commit(ctx, table, "age_idx", []index.Segment{merged, segments[2]}))

	report := must(build.Verify(ctx, table, "age_idx", job.Options{}))
	fmt.Println(report.Version, report.Segments, report.Rows, report.OK)
	// Output: 2 2 5 true
}
