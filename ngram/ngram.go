// Package ngram builds, merges and checks Lance's NGRAM index, which narrows down
// the rows that contains, LIKE and regular expressions have to look at.
//
// A segment is one Lance file, ngram_postings.lance, with a row for each trigram
// that occurs: its token, and its rows' ids in the standard 64-bit Roaring format.
// The tokens ascend, and token 0 lists the rows that are null.
package ngram

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const fileName = "ngram_postings.lance"

var fileSchema = arrow.NewSchema([]arrow.Field{
	{Name: "tokens", Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
	{Name: "posting_list", Type: arrow.BinaryTypes.Binary, Metadata: keysets.Uncompressed},
}, nil)

// Params are the settings of an NGRAM, for index.Options. It has none yet.
type Params struct {
	_ [0]func() // no ==, so that fields can be added
}

// IndexType returns "ngram".
func (Params) IndexType() string { return "ngram" }

func init() { indexkind.Register(kind{}) }

type kind struct{}

func (kind) Params() indexkind.Params { return Params{} }

// An old entry does no harm, since stock Lance tests every row that the index gives.
var traits = indexkind.Traits{
	Rank: 7, Details: "NGramIndexDetails", Serves: indexkind.Substrings,
	Versions: []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, Since: 15, StableOnly: true}},
	Traits:   conflict.Traits{FollowsMoves: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}

func (kind) Prepare(_ context.Context, _ *indexkind.Spec, target indexkind.Target) error {
	if id := target.Type.ID(); id != arrow.STRING && id != arrow.LARGE_STRING {
		return fmt.Errorf("type %s is not supported: it takes a string or a large string", target.Type)
	}
	return nil
}

func (kind) Adopt(_ context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	spec.IndexKey = segment.IDs()
	return nil
}
