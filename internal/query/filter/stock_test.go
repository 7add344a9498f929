package filter_test

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filter"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var (
	seed  = flag.Int("seed", 1, "of the random filters")
	drawn = flag.Int("filters", 1500, "how many random filters to try")
)

// kept returns the positions of the rows that a filter keeps in a table of one batch.
func kept(t *testing.T, table *lance.Table, text string) ([]int, error) {
	f, err := filter.Compile(text, table.Schema())
	if err != nil {
		return nil, err
	}
	batches, err := table.Scan(t.Context(), lance.ScanOptions{Columns: append(slices.Clip(f.Columns()), "id")})
	require.NoError(t, err)
	defer batches.Release()
	rows, first := []int{}, 0
	for batches.Next() && err == nil {
		err = f.Keep(batches.RecordBatch(), func(start, end int) {
			for row := start; row < end; row++ {
				rows = append(rows, first+row)
			}
		})
		first += int(batches.RecordBatch().NumRows())
	}
	require.NoError(t, batches.Err())
	return rows, err
}

// A random filter may be refused, but must never give other rows than stock Lance does.
func TestAgainstStockLance(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.lance")
	var cases []struct {
		Filter string
		Listed bool
		IDs    []int
	}
	require.NoError(t, json.Unmarshal(pylance.Python(t, "testdata/answers.py", path, strconv.Itoa(*seed), strconv.Itoa(*drawn)), &cases))
	table, err := lance.Open(t.Context(), path)
	require.NoError(t, err)
	var answered, compared int
	for _, c := range cases {
		rows, err := kept(t, table, c.Filter)
		var recovered *panics.Error
		assert.NotErrorAs(t, err, &recovered, c.Filter)
		if c.Listed {
			assert.NoError(t, err)
			assert.NotNil(t, c.IDs, "stock Lance refuses %s", c.Filter)
		}
		if c.IDs == nil {
			continue
		}
		if answered++; err == nil {
			compared++
			if !slices.Equal(c.IDs, rows) {
				t.Errorf("seed %d: %s\nkeeps %v\nnot   %v", *seed, c.Filter, rows, c.IDs)
			}
		}
	}
	t.Logf("stock Lance answered %d of %d filters, and %d were compared", answered, len(cases), compared)
	require.Greater(t, compared, answered*8/10)
}
