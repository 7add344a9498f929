package keysets

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
)

// cursor walks the rows of a run that are in a range.
type cursor struct {
	key []byte

	Range
	codec   sortkey.Codec
	file    *reader.File
	batches *indexkind.Batches
	batch   arrow.RecordBatch
	row     int
}

func openCursor(ctx context.Context, env indexkind.Env, r Run, within Range, batchSize int64) (*cursor, error) {
	codec, err := sortkey.For(env.Type)
	if err != nil {
		return nil, err
	}
	file, err := env.OpenScratch(ctx, r.File)
	if err != nil {
		return nil, err
	}
	rows := lancefile.Range{End: r.Keys}
	for _, s := range r.Samples {
		// A bound is no longer than a sample, so a sample that was cut short orders as its key does.
		if within.Start != nil && Compare(s.Key, within.Start) < 0 {
			rows.Start = s.Row
		}
		if within.End != nil && Compare(s.Key, within.End) >= 0 {
			rows.End = min(rows.End, s.Row)
		}
	}
	return &cursor{Range: within, codec: codec, file: file, batches: indexkind.NewBatches(file, rows, batchSize)}, nil
}

// next moves to the next row, and reports whether there is one.
func (c *cursor) next(ctx context.Context) (bool, error) {
	for {
		if c.row++; c.batch == nil || c.row == int(c.batch.NumRows()) {
			if c.batches.Left.Len() <= 0 {
				return false, nil
			}
			batch, err := c.batches.Next(ctx)
			if err != nil {
				return false, err
			}
			c.release()
			c.batch, c.row = batch, 0
		}
		if c.key = c.codec.Key(c.batch.Column(0), c.row); Compare(c.key, c.Start) >= 0 {
			return c.End == nil || Compare(c.key, c.End) < 0, nil
		}
	}
}

// set returns the current row's stored set, good until next.
func (c *cursor) set() []byte { return c.batch.Column(1).(*array.Binary).Value(c.row) }

func (c *cursor) release() {
	if c.batch != nil {
		c.batch.Release()
	}
}

func (c *cursor) close() {
	c.release()
	_ = c.file.Close()
}

// cursors is a heap by key.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return Compare(h[i].key, h[j].key) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
