package kindtest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// search asks the segments of a kind that answers ranges for seeded ones, and compares
// the answers with the rows.
func (s *suite) search(public *lanceio.Table) {
	ctx, table := s.t.Context(), (*lance.Table)(public)
	kind, err := registry.Named(s.options.Params.IndexType())
	require.NoError(s.t, err)
	searcher, searches := kind.(indexkind.Searcher)
	if !searches || !searcher.Answers(arrow.BinaryTypes.String, indexkind.Ranges{}) {
		return
	}
	segments, err := indexmeta.Existing(ctx, table, name)
	require.NoError(s.t, err)
	keys := s.keysByAddress(table)
	random := rand.New(rand.NewPCG(table.Version(), 0))
	var queries []indexkind.Ranges
	for range 5 {
		low := fmt.Appendf(nil, "k%d", random.IntN(20))
		highs := [][]byte{nil, append(slices.Clone(low), 0), []byte("k9z")}
		ranges := indexkind.Ranges{Intervals: []indexkind.Interval{{Low: low, High: highs[random.IntN(3)]}}, Nulls: random.IntN(2) == 0}
		if !searcher.Answers(arrow.BinaryTypes.String, ranges) {
			ranges.Intervals[0].High = highs[1]
		}
		queries = append(queries, ranges)
	}
	for _, segment := range segments {
		stored, err := indexkind.NewStored(table, kind, segment)
		require.NoError(s.t, err)
		var answers []indexkind.Matches
		for _, ranges := range queries {
			matches, err := searcher.Search(ctx, stored, arrow.BinaryTypes.String, ranges)
			require.NoError(s.t, err)
			answers = append(answers, matches)
		}
		if batches, ok := kind.(indexkind.BatchSearcher); ok {
			together, err := batches.SearchEach(ctx, stored, arrow.BinaryTypes.String, queries)
			require.NoError(s.t, err)
			require.Len(s.t, together, len(queries))
			answers = append(answers, together...)
		}
		for i, matches := range answers {
			ranges := queries[i%len(queries)]
			for address, key := range keys {
				fragment := uint32(address >> 32)
				wanted := key == nil && ranges.Nulls || key != nil && ranges.Covers(key, key)
				found := matches.Rows[fragment] != nil && matches.Rows[fragment].Contains(uint32(address))
				if segment.Fragments.Contains(fragment) && found != wanted && (wanted || matches.Exact) {
					s.t.Fatalf("%+v: the row at %x with key %q is found: %v", ranges, address, key, found)
				}
			}
		}
	}
}

func (s *suite) keysByAddress(table *lance.Table) map[uint64][]byte {
	batches, err := table.Scan(s.t.Context(), lance.ScanOptions{Columns: []string{s.options.Column, lance.RowAddress}})
	require.NoError(s.t, err)
	defer batches.Release()
	keys := map[uint64][]byte{}
	require.NoError(s.t, indexkind.Rows{RecordReader: batches}.Each(func(values arrow.Array, addresses []uint64) error {
		for i, address := range addresses {
			if keys[address] = nil; values.IsValid(i) {
				keys[address] = []byte(values.ValueStr(i))
			}
		}
		return nil
	}))
	return keys
}
