package input

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/pool"
)

// fuzzText reads texts that start with head, so that they stay in their format.
func fuzzText(f *testing.F, head string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	name := filepath.Join(f.TempDir(), "input")
	options := Options{
		Selection: Selection{Key: "id"}, Limits: pool.Limits{Memory: pool.MinMemory, Threads: 1},
		TypeOf: func(name string) arrow.DataType { return givenTypes[name] },
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		require.NoError(t, os.WriteFile(name, append([]byte(head), text...), 0o600))
		in, err := Open(t.Context(), name, options)
		for i := 0; err == nil && i < len(in.Tasks); i++ {
			err = in.Tasks[i].Read(t.Context(), in.Schema, options.Limits.Share(), func(columns []arrow.Array) error {
				for _, column := range columns {
					require.NoError(t, array.ValidateFull(column))
				}
				return nil
			})
		}
		for _, seed := range seeds {
			require.True(t, err == nil || !bytes.Equal(text, []byte(seed)), "%v", err)
		}
		// File.use reports a panic in these words.
		require.False(t, err != nil && strings.Contains(err.Error(), "failed unexpectedly"), "%v", err)
	})
}

var givenTypes = map[string]arrow.DataType{
	"id": arrow.PrimitiveTypes.Int64,
	"d":  &arrow.Decimal128Type{Precision: 9, Scale: 2},
	"t":  &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"},
	"u":  arrow.PrimitiveTypes.Uint8,
	"v":  arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32),
}

func FuzzCSV(f *testing.F) {
	fuzzText(f, "id",
		",a,b,c\n1,\"1,234.5\",2024-02-01,\"x\"\"\ny\"\n2,N/A,25 Mar 2024,true\n",
		";a;b\r\n007;1.234,5;25.02.2024 10:00\r\n;;\r\n",
		"\td\tt\tu\tv\n1\t-1.25\t2024-02-01T10:00:00.5+01:00\t255\t[1, 2e3]\n")
}

func FuzzJSONLines(f *testing.F) {
	fuzzText(f, "{",
		`"id":1,"a":{"b":[1,2.5,NaN]},"s":"\u00e9"}`+"\n"+`{"id":"2","a":null,"e":[[],[true]]}`,
		`"id":1,"d":1.5,"t":"2024-02-01 10:00Z","u":7,"v":[1,null]}`)
}
