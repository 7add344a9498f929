// Package zonemap builds, merges, checks and searches the indexes of Lance that
// summarise zones of rows: ZONEMAP and BLOOMFILTER.
//
// A zone is a stretch of physical rows in one fragment, and its summary is that of
// the rows that were live. A segment is one Lance file with a row per zone:
//
//	zonemap.lance      min, max, null_count, nan_count, negative_nan_count, fragment_id, zone_start, zone_length
//	bloomfilter.lance  fragment_id, zone_start, zone_length, has_null, bloom_filter_data
//
// A global buffer holds the addresses of the null rows. Both store addresses even
// where row ids are stable.
//
// min and max leave NaN out, and nan_count takes in both signs. Version 0 has no
// negative_nan_count, and its max is NaN if the zone holds any. A dictionary or a
// nested column has placeholders for bounds, which no search looks at.
package zonemap

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const defaultRowsPerZone = 8192

// Params are the settings of a ZONEMAP, for index.Options. Zero asks for the default.
type Params struct {
	// RowsPerZone is the rows that are summarised together.
	RowsPerZone int `json:"rows_per_zone,omitempty" help:"rows in a zone"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns "zonemap".
func (Params) IndexType() string { return "zonemap" }

func rowsPerZone(spec indexkind.Spec) int {
	return indexkind.ParamsOf[Params](spec.Settings).RowsPerZone
}

func init() { indexkind.Register(kind{}) }

type kind struct {
	zoned
	indexkind.AnswersRanges
}

func (kind) Params() indexkind.Params { return Params{RowsPerZone: defaultRowsPerZone} }

var traits = indexkind.Traits{
	Rank: 3, Details: "ZoneMapIndexDetails", Serves: indexkind.Comparisons,
	Versions:    []indexkind.Version{{Number: 0, StableSince: 11}, {Number: 1, Since: 15}},
	EntryPerRow: true, OldEntriesMatch: true, Traits: conflict.Traits{MixesVersions: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}

// unorderedSince is the first release that does not take a zone without bounds for
// one without values. Earlier ones ignore version 1.
const unorderedSince = 11

func (kind) Prepare(ctx context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	rows := cmp.Or(rowsPerZone(*spec), defaultRowsPerZone)
	if err := indexkind.CheckCount("the rows per zone", rows, math.MaxInt32); err != nil {
		return err
	}
	spec.Settings, spec.BlockAlign = indexkind.SettingsOf(Params{RowsPerZone: rows}), int64(rows)
	if isUnordered(target.Type) && spec.IndexVersion == 0 && !spec.Adopted {
		if release, known := target.Table.StockRelease(ctx).Major(); known && release < unorderedSince {
			return fmt.Errorf("it would make Lance %d, which last wrote the table, lose rows: type %s needs Lance %d", release, target.Type, unorderedSince)
		}
	}
	_, err := newBoundsFormat(target.Type, spec.IndexVersion, Params{})
	return err
}

func (kind) Warnings(_ context.Context, spec indexkind.Spec, target indexkind.Target) []string {
	if !isUnordered(target.Type) {
		return nil
	}
	warning := fmt.Sprintf("a zonemap keeps no bounds of type %s, so it speeds up only tests for null", target.Type)
	if spec.IndexVersion == 0 {
		warning += fmt.Sprintf(", and releases of Lance before %d lose rows through it", unorderedSince)
	}
	return []string{warning}
}

func (kind) Adopt(ctx context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	file, err := segment.Open(ctx, zoneMapFile)
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := indexkind.Number(file, rowsPerZoneKey, defaultRowsPerZone)
	if err != nil {
		return err
	}
	// Stock Lance cannot optimise an index whose segments differ in this.
	if wanted := rowsPerZone(*spec); wanted != 0 && wanted != rows {
		return fmt.Errorf("it has %d rows per zone, not %d: rebuild the whole index to change that", rows, wanted)
	}
	spec.Settings, spec.IndexKey = indexkind.SettingsOf(Params{RowsPerZone: rows}), fmt.Sprintf("%d rows per zone", rows)
	return nil
}
