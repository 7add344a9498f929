package jsonindex

import (
	"context"
	"fmt"
	"strconv"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// Warnings tells where stock Lance falls short with such an index, as it does with its own.
func (kind) Warnings(ctx context.Context, spec indexkind.Spec, target indexkind.Target) (warnings []string) {
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	in, _ := innerOf(settingsOf(spec)) // Prepare has checked both
	path, _ := jsonb.ParsePath(in.path)
	// A filter takes a number for a key or for a place in an array, so no index answers it.
	_, notNumber := strconv.ParseUint(in.path, 10, 64)
	if key := path.TopKey(); key != in.path || notNumber == nil {
		advice := "only an index on a top-level key that is not a number is used"
		if bare, _ := jsonb.ParsePath(key); key != in.path && key != "" && bare.TopKey() == key {
			advice = "give --path " + key
		}
		warnf("no filter of Lance 15 will use an index on the path %q: %s", in.path, advice)
	}
	column, _ := target.Table.Column(target.Column)
	if top, err := target.Table.Column(column.Field.Name); err != nil || top.ID != column.ID {
		warnf("no filter of Lance 15 will use an index on JSON that is nested in another column, as %q is", column.Path)
	}
	if in.values.json == jsonb.Boolean {
		warnf("the values at %q are booleans, and Lance 15 uses such an index only in tests for null", in.path)
	}
	if name := indexkind.Name(in.kind); name != "btree" {
		warnf("once rows are added, stock Lance's optimize_indices and LanceDB's optimize fail on a JSON index of type %s: "+
			"refresh it with --incremental first", name)
	}
	if release, known := target.Table.StockRelease(ctx).Major(); known && release < addressesSince {
		warnf("Lance %d, which last wrote the table, fails or loses rows if a filter reads %q with any function but %s",
			release, in.path, in.values.accessor)
	}
	return warnings
}
