package ngram

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// mostTokens of a search are looked up. More would cost reads, and rule out few more rows.
const mostTokens = 32

// tokenizers are reused, since each has a table of all tokens.
var tokenizers = sync.Pool{New: func() any { return new(tokenizer) }}

// tokensOf returns tokens that every matching row has, in ascending order.
func tokensOf(predicate indexkind.Predicate) (tokens []uint32) {
	var parts []string
	switch p := predicate.(type) {
	case indexkind.MayContain:
		parts = p.Parts
	case indexkind.Ranges:
		if len(p.Intervals) > 0 && !p.Nulls {
			parts = []string{commonPrefix(p.Intervals[0].Low, p.Intervals[len(p.Intervals)-1].High)}
		}
	}
	t := tokenizers.Get().(*tokenizer)
	defer tokenizers.Put(t)
	for _, part := range parts {
		tokens = t.appendText(tokens, []byte(part))
	}
	tokens = tokens[:min(len(tokens), mostTokens)]
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// commonPrefix returns the whole characters that all strings from low to high start with.
func commonPrefix(low, high []byte) string {
	n := 0
	for n < min(len(low), len(high)) && low[n] == high[n] {
		n++
	}
	return strings.ToValidUTF8(string(low[:n]), " ")
}

// Answers is true if what is searched for has a trigram.
func (kind) Answers(t arrow.DataType, predicate indexkind.Predicate) bool {
	return (t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING) && len(tokensOf(predicate)) > 0
}

// Search intersects the rows of the tokens.
func (kind) Search(ctx context.Context, stored indexkind.Stored, _ arrow.DataType, predicate indexkind.Predicate) (none indexkind.Matches, _ error) {
	file, err := stored.Open(ctx, fileName, arrow.PrimitiveTypes.Uint32, arrow.BinaryTypes.Binary)
	if err != nil {
		return none, err
	}
	defer file.Close()
	tokens := tokensOf(predicate)
	rows, err := rowsOf(ctx, file, tokens)
	if err != nil || len(rows) < len(tokens) {
		return none, err
	}
	var common rowset.Set
	for i, row := range rows {
		err := indexkind.ReadBatches(ctx, file, lancefile.Range{Start: row, End: row + 1}, keysets.BatchBytes, func(_ int64, batch arrow.RecordBatch) error {
			set, err := rowset.ParseStandard(batch.Column(1).(*array.Binary).Value(0))
			if err != nil {
				return fmt.Errorf("%s, row %d: %w", fileName, row, err)
			} else if i == 0 {
				common = set
				return nil
			}
			for high, lows := range common {
				lows.And(set.Group(high))
			}
			return nil
		})
		if err != nil || common.Len() == 0 {
			return none, err
		}
	}
	live, err := stored.LiveIDs(ctx, false)
	if err != nil {
		return none, err
	}
	return indexkind.Matches{Rows: common.Live(live)}, nil
}

// rowsOf returns the file's rows for those of the ascending tokens that it has.
func rowsOf(ctx context.Context, file *reader.File, tokens []uint32) (rows []int64, _ error) {
	if file.Rows() > noToken {
		return nil, fmt.Errorf("%s has more rows than there are tokens", fileName)
	} else if file.Rows() == 0 {
		return nil, nil
	}
	batch, err := file.Read(ctx, []lancefile.Range{{End: file.Rows()}}, file.Schema().Fields[0].Name)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	all := batch.Column(0).(*array.Uint32).Values()
	if batch.Column(0).NullN() > 0 || !slices.IsSorted(all) {
		return nil, fmt.Errorf("%s: the tokens do not ascend", fileName)
	}
	for _, token := range tokens {
		if row, found := slices.BinarySearch(all, token); found {
			rows = append(rows, int64(row))
		}
	}
	return rows, nil
}
