// Package bitmap builds, merges, checks and searches Lance's BITMAP index, and builds,
// merges and checks its LABEL_LIST index.
//
// A segment is one Lance file, bitmap_page_lookup.lance, with a row for each
// distinct value: the key, and the set of its rows' ids. The null key comes
// first and the others ascend, but a reader must not rely on that.
//
// The keys of a LABEL_LIST are the elements of its lists, so a row is in as many
// sets as it has distinct elements. The null key stands for null elements. The rows
// whose whole list is null are one more set, in a global buffer.
package bitmap

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const fileName = "bitmap_page_lookup.lance"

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
