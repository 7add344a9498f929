// Package bitmap builds, merges, checks and searches Lance's BITMAP index.
//
// A segment is one Lance file, bitmap_page_lookup.lance, with a row for each
// distinct value: the key, and the set of its rows' ids. The null key comes
// first and the others ascend, but a reader must not rely on that.
package bitmap

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const (
	fileName   = "bitmap_page_lookup.lance"
	batchBytes = 1 << 20
)

// Params are the settings of a BITMAP, for index.Options. It has none yet.
type Params struct {
	_ [0]func() // no ==, so that fields can be added
}

// IndexType returns "bitmap".
func (Params) IndexType() string { return "bitmap" }

func init() { indexkind.Register(kind{}) }

type kind struct {
	indexkind.EntryPerRow
	indexkind.AnswersRanges
}

func (kind) Params() indexkind.Params { return Params{} }

var traits = indexkind.Traits{
	Rank: 2, Details: "BitmapIndexDetails", Serves: indexkind.Comparisons,
	Versions:    []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, Since: 15, StableOnly: true}},
	EntryPerRow: true, OldEntriesMatch: true, Traits: conflict.Traits{FollowsMoves: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}

func (kind) Prepare(_ context.Context, _ *indexkind.Spec, target indexkind.Target) error {
	_, err := sortkey.For(target.Type)
	return err
}

func (kind) Adopt(_ context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	spec.IndexKey = segment.IDs()
	return nil
}

func fileSchema(t arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: "keys", Type: t, Nullable: true},
		{Name: "bitmaps", Type: arrow.BinaryTypes.Binary, Nullable: true},
	}, nil)
}

// compareKeys orders keys in the form of sortkey.Codec.Key, the null first.
func compareKeys(a, b []byte) int {
	switch {
	case a == nil && b != nil:
		return -1
	case a != nil && b == nil:
		return 1
	}
	return bytes.Compare(a, b)
}

// rowWriter writes rows of the file in batches.
type rowWriter struct {
	out   indexkind.FileWriter
	codec sortkey.Codec
	// rows counts all that were added.
	rows int64

	keys     [][]byte
	keyBytes int
	sets     sortkey.List
	scratch  []byte
}

var setCodec, _ = sortkey.For(arrow.BinaryTypes.Binary)

// writeRows calls fill with a writer to out, and flushes it.
func writeRows(out indexkind.FileWriter, t arrow.DataType, fill func(*rowWriter) error) error {
	codec, err := sortkey.For(t)
	if err != nil {
		return err
	}
	w := &rowWriter{out: out, codec: codec, sets: sortkey.List{Wide: true}}
	if err := fill(w); err != nil {
		return err
	}
	return w.flush()
}

// add keeps key, and copies the stored set.
func (w *rowWriter) add(key, set []byte) error {
	w.keys, w.keyBytes = append(w.keys, key), w.keyBytes+len(key)
	w.sets.Add(set)
	if w.rows++; w.keyBytes+len(w.sets.Data) < batchBytes {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	if len(w.keys) == 0 {
		return nil
	}
	err := w.out.WriteColumns(w.codec.Array(w.keys), setCodec.Decode(&w.sets, &w.scratch))
	w.keys, w.keyBytes = w.keys[:0], 0
	w.sets.Reset()
	return err
}
