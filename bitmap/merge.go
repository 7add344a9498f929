package bitmap

import (
	"bytes"
	"container/heap"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	maxFanIn = 128
	// Past manyKeys a query pays more for loading the keys than a BTREE would cost.
	manyKeys = 10_000
)

// keyRange is the keys from Start up to End. A nil bound is open.
type keyRange struct {
	Start []byte `json:"start"`
	End   []byte `json:"end"`
}

func allRuns(parts []indexkind.Part) ([]run, error) {
	infos, err := indexkind.Infos[[]run](parts)
	return slices.Concat(infos...), err
}

func (kind) Divide(_ context.Context, _ indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	runs, err := allRuns(parts)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	var samples [][]byte
	for _, r := range runs {
		for _, s := range r.Samples {
			samples = append(samples, s.Key)
		}
	}
	slices.SortFunc(samples, bytes.Compare)
	var ranges []json.RawMessage
	var start []byte
	for i := 1; i < n && len(samples) > 0; i++ {
		if end := samples[i*len(samples)/n]; compareKeys(start, end) < 0 {
			ranges, start = append(ranges, indexkind.Encode(keyRange{start, end})), end
		}
	}
	return append(ranges, indexkind.Encode(keyRange{Start: start})), nil
}

func (kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, err error) {
	m := merger{env: env}
	if err := json.Unmarshal(encoded, &m.keyRange); err != nil {
		return part, err
	}
	runs, err := allRuns(parts)
	for err == nil && len(runs) > maxFanIn {
		runs, err = m.mergeLevel(ctx, runs)
	}
	if err != nil {
		return part, err
	}
	piece, err := env.WritePiece(ctx, fileSchema(env.Type), func(out indexkind.FileWriter) error {
		return writeRows(out, env.Type, func(w *rowWriter) (err error) {
			part.Entries, err = m.merge(ctx, runs, w)
			return err
		})
	})
	part.Files, part.Info = []scratch.File{piece.File}, indexkind.Encode(piece)
	return part, err
}

type merger struct {
	keyRange
	env indexkind.Env
}

func (m merger) mergeLevel(ctx context.Context, runs []run) (merged []run, err error) {
	for group := range slices.Chunk(runs, maxFanIn) {
		var r run
		r.File, err = m.env.WriteScratch(ctx, fileSchema(m.env.Type), func(out indexkind.FileWriter) error {
			return writeRows(out, m.env.Type, func(w *rowWriter) error {
				_, err := m.merge(ctx, group, w)
				r.Keys = w.rows
				return err
			})
		})
		if err != nil {
			return nil, err
		}
		merged = append(merged, r)
	}
	return merged, nil
}

// merge writes the range's keys with the union of their sets, and returns the
// number of ids.
func (m merger) merge(ctx context.Context, runs []run, w *rowWriter) (ids int64, err error) {
	var open cursors
	for _, r := range runs {
		c, err := openCursor(ctx, m.env, r, m.keyRange, min(m.env.Memory/int64(4*len(runs)), batchBytes))
		if err != nil {
			return 0, err
		}
		defer c.close()
		if more, err := c.next(ctx); err != nil {
			return 0, err
		} else if more {
			heap.Push(&open, c)
		}
	}
	var union rowset.Union
	var set []byte
	for len(open) > 0 {
		key := open[0].key
		for len(open) > 0 && compareKeys(open[0].key, key) == 0 {
			if err := union.Add(open[0].set()); err != nil {
				return 0, err
			}
			if more, err := open[0].next(ctx); err != nil {
				return 0, err
			} else if more {
				heap.Fix(&open, 0)
			} else {
				heap.Pop(&open)
			}
		}
		var n int64
		if set, n, err = union.Finish(set[:0]); err != nil {
			return 0, err
		}
		if ids += n; len(set) > 1<<30 {
			return 0, fmt.Errorf("one value's rows take %d bytes, which is too many for one segment: ask for more segments", len(set))
		}
		if err := w.add(key, set); err != nil {
			return 0, err
		}
	}
	return ids, nil
}

func (kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	out := indexkind.Output{DetailsURL: "/lance.table.BitmapIndexDetails"}
	pieces, err := indexkind.Infos[indexkind.Piece](parts)
	if err != nil {
		return out, err
	}
	var distinct int64
	for _, piece := range pieces {
		distinct += piece.Pages.Rows
	}
	if distinct > manyKeys {
		out.Warnings = []string{fmt.Sprintf("the column has more than %d distinct values: a btree index would serve it better", manyKeys)}
	}
	metadata := map[string]string{"lance:index_stats": fmt.Sprintf(`{"num_bitmaps":%d}`, distinct)}
	file, err := env.JoinPieces(ctx, folder.Join(fileName), fileSchema(env.Type), pieces, metadata)
	out.Files = []lance.IndexFile{file}
	return out, err
}
