package keysets

import (
	"bytes"
	"container/heap"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

const (
	// A merge opens up to maxFanIn runs at once, if it has bytesPerRun for each.
	minFanIn, maxFanIn = 8, 128
	bytesPerRun        = 3 << 19
	// readBytes is for the batches of all runs together.
	readBytes = 16 << 20
	// pieceWriterMemory gives pages of a few megabytes.
	pieceWriterMemory = 32 << 20
	// Merging mostly copies sets, however many rows they have, and each range opens
	// every run. So past fewRanges, a range is worth having only for rangeBytes.
	fewRanges, rangeBytes = 16, 32 << 20
)

// Range is the keys from Start up to End. A nil bound is open.
type Range struct {
	Start []byte `json:"start"`
	End   []byte `json:"end"`
}

// Divide returns from 1 to n encoded ranges with about equal shares of the runs' bytes.
func Divide(runs []Run, n int) (ranges []json.RawMessage) {
	type stretch struct {
		start []byte
		size  int64
	}
	var stretches []stretch
	var total, before int64
	for _, r := range runs {
		for _, s := range r.Samples {
			size := r.File.Size / int64(len(r.Samples))
			stretches, total = append(stretches, stretch{s.Key, size}), total+size
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return bytes.Compare(a.start, b.start) })
	count := min(int64(n), fewRanges+total/rangeBytes)
	var start []byte
	for _, s := range stretches {
		if next := int64(len(ranges) + 1); next < count && before*count >= next*total && Compare(start, s.start) < 0 {
			ranges, start = append(ranges, indexkind.Encode(Range{start, s.start})), s.start
		}
		before += s.size
	}
	return append(ranges, indexkind.Encode(Range{Start: start}))
}

// Merge writes each key in a range with the union of its sets, and counts their rows.
func Merge(ctx context.Context, env indexkind.Env, runs []Run, within Range, layout Layout) (piece indexkind.Piece, rows int64, err error) {
	m := merger{within, env}
	for fanIn := int(min(max(env.Memory/bytesPerRun, minFanIn), maxFanIn)); len(runs) > fanIn; {
		if runs, err = m.mergeLevel(ctx, runs, fanIn); err != nil {
			return piece, 0, err
		}
	}
	env.Memory = min(env.Memory, pieceWriterMemory)
	piece, err = env.WritePiece(ctx, layout.Schema, func(out indexkind.FileWriter) error {
		return layout.write(out, func(add Add) (err error) {
			rows, err = m.merge(ctx, runs, add)
			return err
		})
	})
	return piece, rows, err
}

type merger struct {
	Range
	env indexkind.Env
}

func (m merger) mergeLevel(ctx context.Context, runs []Run, fanIn int) (merged []Run, _ error) {
	for group := range slices.Chunk(runs, fanIn) {
		r, err := WriteRun(ctx, m.env, func(add Add) error {
			_, err := m.merge(ctx, group, add)
			return err
		})
		if err != nil {
			return nil, err
		}
		merged = append(merged, r)
	}
	return merged, nil
}

func (m merger) merge(ctx context.Context, runs []Run, add Add) (ids int64, err error) {
	batchSize := min(min(m.env.Memory/8, readBytes)/int64(max(len(runs), 1)), BatchBytes)
	var open cursors
	for _, r := range runs {
		c, err := openCursor(ctx, m.env, r, m.Range, batchSize)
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
		for len(open) > 0 && Compare(open[0].key, key) == 0 {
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
			return 0, fmt.Errorf("one value's rows take %d bytes, which is too many for one segment: raise --num_segments", len(set))
		}
		if err := add(key, set); err != nil {
			return 0, err
		}
	}
	return ids, nil
}
