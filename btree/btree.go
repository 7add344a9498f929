// Package btree builds, merges, checks and searches Lance's BTREE index.
//
// A segment is two Lance files:
//
//	page_data.lance    values, ids: every entry in key order, nulls first
//	page_lookup.lance  min, max, null_count, page_idx: a row per page
//
// A page is batch_size neighbouring rows of page_data.lance, and has nothing to
// do with that file's own pages. A page that starts with a null has a null min.
package btree

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const (
	dataFile    = "page_data.lance"
	lookupFile  = "page_lookup.lance"
	pageSizeKey = "batch_size"

	defaultPageSize = 4096
	maxPageSize     = 1 << 24
)

// Params are the settings of a BTREE, for index.Options. Zero asks for the default.
type Params struct {
	// PageSize is the rows in a page, which a lookup reads whole.
	PageSize int `json:"page_size,omitempty" help:"rows in a page"`
	// Prefetch is how many pages of each sorted run a merge reads ahead.
	Prefetch int `json:"prefetch,omitempty" tuning:"true" help:"pages of each sorted run to read ahead (default: suits the store)"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns "btree".
func (Params) IndexType() string { return "btree" }

func paramsOf(spec indexkind.Spec) Params { return indexkind.ParamsOf[Params](spec.Settings) }

func init() { indexkind.Register(kind{}) }

type kind struct {
	indexkind.EntryPerRow
	indexkind.AnswersRanges
}

func (kind) Params() indexkind.Params { return Params{PageSize: defaultPageSize} }

var traits = indexkind.Traits{
	Rank: 1, Details: "BTreeIndexDetails", Serves: indexkind.Comparisons,
	Versions:    []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, Since: 14, StableOnly: true}},
	EntryPerRow: true, OldEntriesMatch: true, Traits: conflict.Traits{FollowsMoves: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}

func (kind) Prepare(_ context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	p := paramsOf(*spec)
	p.PageSize = cmp.Or(p.PageSize, defaultPageSize)
	if err := indexkind.CheckCount("the page size", p.PageSize, maxPageSize); err != nil {
		return err
	}
	if p.Prefetch < 0 {
		return errclass.Usagef("prefetch must be positive, not %d", p.Prefetch)
	}
	spec.Settings = indexkind.SettingsOf(p)
	_, err := sortkey.For(target.Type)
	return err
}

func (kind) Adopt(ctx context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	file, err := segment.Open(ctx, lookupFile)
	if err != nil {
		return err
	}
	defer file.Close()
	pageSize, err := indexkind.Number(file, pageSizeKey, defaultPageSize)
	p := paramsOf(*spec)
	p.PageSize = cmp.Or(p.PageSize, pageSize)
	spec.Settings, spec.IndexKey = indexkind.SettingsOf(p), segment.IDs()
	return err
}

func dataSchema(t arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: "values", Type: t, Nullable: true},
		{Name: "ids", Type: arrow.PrimitiveTypes.Uint64},
	}, nil)
}

func lookupSchema(t arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: "min", Type: t, Nullable: true},
		{Name: "max", Type: t, Nullable: true},
		{Name: "null_count", Type: arrow.PrimitiveTypes.Uint32},
		{Name: "page_idx", Type: arrow.PrimitiveTypes.Uint32},
	}, nil)
}
