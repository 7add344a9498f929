package main

import (
	"context"
	"log"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/lanceio"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "tour")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "sensor", Type: arrow.BinaryTypes.String}, {Name: "celsius", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	}, nil)
	rows := `{"sensor": "sensor-00007"} {"sensor": "sensor-00042", "celsius": 21.5}`
	_, err = lanceio.Create(context.Background(), dir, array.NewJSONReader(strings.NewReader(rows), schema))
	check(err)
	check(tour(context.Background(), dir))
	// Output:
	// 1 readings are missing
	// sensor_idx is in version 2
	// [21.5]
	// 0 fragments compacted, versions removed: [1]
	// cleanup because of 1 version beyond the newest 1
}

func TestTheDocsShowRealCode(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return string(text)
	}
	code := strings.ReplaceAll(read("main.go")+read("../computecolumn/main.go"), "\n\t", "\n")
	blocks := regexp.MustCompile("(?s)```go(\n.*?)```").FindAllStringSubmatch(read("../../docs/go.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		require.Contains(t, code, block[1])
	}
}
