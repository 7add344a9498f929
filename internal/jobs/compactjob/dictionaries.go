package compactjob

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// keepDictionariesApart gives neighbours different classes wherever one fragment could
// not number the values of their dictionaries. It returns a warning if there are such.
func keepDictionariesApart(ctx context.Context, table *lance.Table, fragments []source, candidates *roaring.Bitmap) (warnings []string, _ error) {
	columns := table.SmallKeyColumns()
	if len(columns) == 0 {
		return nil, nil
	}
	var joined []lance.Dictionary
	var cuts int
	for start := 0; start < len(fragments); start += dictionariesAtOnce {
		some := fragments[start:min(start+dictionariesAtOnce, len(fragments))]
		all, err := pool.Map(ctx, pool.Limits{Waits: true}, some, func(ctx context.Context, f source) ([]lance.Dictionary, error) {
			if f.held || !candidates.Contains(f.ID) {
				return nil, nil
			}
			return table.Dictionaries(ctx, f.ID)
		})
		if err != nil {
			return nil, err
		}
		for i, next := range all {
			if f := some[i]; f.held || !candidates.Contains(f.ID) {
				joined = nil
			} else if joined == nil {
				joined = next
			} else if !join(joined, next) {
				joined, cuts = next, cuts+1
			}
			some[i].class += " " + strconv.Itoa(cuts)
		}
	}
	if cuts > 0 {
		warnings = append(warnings, fmt.Sprintf("some fragments stay apart, because their dictionaries in %q have more values together than the keys can number", columns))
	}
	return warnings, nil
}

// dictionariesAtOnce bounds the fragments whose dictionaries are in memory.
const dictionariesAtOnce = 64

// join adds to the first dictionaries, and reports whether they still fit their keys.
func join(into, from []lance.Dictionary) bool {
	for i, d := range from {
		before := len(into[i].Values)
		if maps.Copy(into[i].Values, d.Values); len(into[i].Values) > max(d.Capacity, before) {
			return false
		}
	}
	return true
}
