// Package zonemap builds, merges, checks and searches Lance's ZONEMAP index.
//
// A segment is one Lance file, zonemap.lance, with a row per zone:
//
//	min, max, null_count, nan_count, negative_nan_count, fragment_id, zone_start, zone_length
//
// A zone is a stretch of physical rows in one fragment, and its statistics are
// those of the rows that were live. A global buffer holds the addresses of the
// null rows. The index stores addresses even where row ids are stable.
//
// min and max leave NaN out, and nan_count takes in both signs. Version 0 has no
// negative_nan_count, and its max is NaN if the zone holds any.
package zonemap

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

const (
	fileName       = "zonemap.lance"
	rowsPerZoneKey = "rows_per_zone"
	nullRowsKey    = "null_bitmap"

	defaultRowsPerZone = 8192
)

// Kind plugs ZONEMAP into the index workflow.
var Kind indexkind.Kind = kind{}

type kind struct{}

func (kind) Name() string { return "zonemap" }

var traits = indexkind.Traits{
	Details: "ZoneMapIndexDetails", Serves: indexkind.Comparisons,
	Versions:    []indexkind.Version{{Number: 0, StableSince: 11}, {Number: 1, Since: 15}},
	EntryPerRow: true, OldEntriesMatch: true, Traits: conflict.Traits{MixesVersions: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}

func (kind) Prepare(_ context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	spec.RowsPerZone = cmp.Or(spec.RowsPerZone, defaultRowsPerZone)
	if err := indexkind.CheckCount("the rows per zone", spec.RowsPerZone, math.MaxInt32); err != nil {
		return err
	}
	spec.BlockAlign = int64(spec.RowsPerZone)
	_, err := sortkey.For(target.Type)
	return err
}

func (kind) Adopt(ctx context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	file, err := segment.Open(ctx, fileName)
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := indexkind.Number(file, rowsPerZoneKey, defaultRowsPerZone)
	if err != nil {
		return err
	}
	// Stock Lance cannot optimise an index whose segments differ in this.
	if spec.RowsPerZone != 0 && spec.RowsPerZone != rows {
		return fmt.Errorf("it has %d rows per zone, not %d: rebuild the whole index to change that", rows, spec.RowsPerZone)
	}
	spec.RowsPerZone, spec.IndexKey = rows, fmt.Sprintf("%d rows per zone", rows)
	return nil
}
