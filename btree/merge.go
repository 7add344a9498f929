package btree

import (
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/extsort"
)

// mergeBatchRows keeps a batch in cache between the merge and the file writer.
const mergeBatchRows = 8192

// keyRange is a span of either the nulls or the values.
type keyRange struct {
	Nulls bool `json:"nulls,omitempty"`
	extsort.Span
}

// piece is a merged range: its rows of the data file, and of the lookup.
type piece struct {
	Data   indexkind.Piece `json:"data"`
	Lookup scratch.File    `json:"lookup"`
}

func (kind) Divide(ctx context.Context, env indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	all, err := allRuns(parts)
	if err != nil {
		return nil, err
	}
	nulls, values := extsort.Rows(all.Nulls), extsort.Rows(all.Values)
	forNulls := int(int64(n) * nulls / max(nulls+values, 1))
	var ranges []json.RawMessage
	for _, side := range []struct {
		nulls bool
		runs  []extsort.Run
		n     int
	}{{true, all.Nulls, forNulls}, {false, all.Values, n - forNulls}} {
		spans, err := extsort.Divide(ctx, env.Work, side.runs, side.n)
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			ranges = append(ranges, indexkind.Encode(keyRange{side.nulls, span}))
		}
	}
	return ranges, nil
}

func (kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, err error) {
	var r keyRange
	if err := json.Unmarshal(encoded, &r); err != nil {
		return part, err
	}
	all, err := allRuns(parts)
	if err != nil {
		return part, err
	}
	sorted, before := all.Values, extsort.Rows(all.Nulls)
	if r.Nulls {
		sorted, before = all.Nulls, 0
	}
	params := paramsOf(env.Spec)
	merger, err := extsort.Merge(ctx, env.Work, sorted, r.Span, extsort.MergeOptions{Memory: env.Memory * 5 / 8, Prefetch: params.Prefetch})
	if err != nil {
		return part, err
	}
	defer merger.Close()

	first := before + merger.Rank
	lookup := lookupBuilder{pageSize: int64(params.PageSize), next: first}
	var result piece
	result.Data, err = env.WritePiece(ctx, dataSchema(env.Type), func(w indexkind.FileWriter) error {
		return copyEntries(ctx, w, &lookup, merger, env.Type, r.Nulls)
	})
	if err != nil {
		return part, err
	}
	result.Lookup, err = env.Work.WriteFile(ctx, "lookup", indexkind.Encode(lookup.pages))
	return indexkind.Part{
		Entries: lookup.next - first,
		Files:   []scratch.File{result.Data.File, result.Lookup},
		Info:    indexkind.Encode(result),
	}, err
}

func copyEntries(ctx context.Context, w indexkind.FileWriter, lookup *lookupBuilder, merger *extsort.Merger, t arrow.DataType, nulls bool) error {
	codec, err := sortkey.For(t)
	if err != nil {
		return err
	}
	var entries sortkey.Entries
	var scratch []byte
	for {
		if err := merger.Next(ctx, &entries, mergeBatchRows); err != nil || entries.Len() == 0 {
			return err
		}
		var values arrow.Array
		if nulls {
			values = array.MakeArrayOfNull(memory.DefaultAllocator, t, entries.Len())
			lookup.addNulls(entries.Len())
		} else {
			values = codec.Decode(&entries.List, &scratch)
			lookup.addKeys(&entries.List)
		}
		if err := w.WriteColumns(values, sortkey.Numbers(arrow.PrimitiveTypes.Uint64, entries.IDs)); err != nil {
			return err
		}
	}
}
