package indexjob

import (
	"context"
	"encoding/json"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/tiers"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// MaxSegmentRows is the most that a segment gets by default, or by merging.
const MaxSegmentRows = rowsPerSegment

// PlanRefresh plans an incremental build that merges exactly the segments with the
// given UUIDs into its new one. It merges them even if there is no row to add.
func PlanRefresh(ctx context.Context, table *lance.Table, name string, merge []string, release int, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, index.Options{Name: name, Incremental: true, LanceVersion: release}, how, purpose{merge: &merge})
	if err != nil {
		return nil, err
	}
	return r.plan(ctx)
}

// PlanRetrain plans to build an existing index again, with a new model.
func PlanRetrain(ctx context.Context, table *lance.Table, name string, settings indexkind.Settings, release int, how job.Options) (*Plan, error) {
	segments, err := indexmeta.Existing(ctx, table, name)
	if err != nil {
		return nil, err
	}
	kind, column, err := kindAndColumn(ctx, table, segments[0])
	if err != nil {
		return nil, err
	}
	return PlanBuild(ctx, table, index.Options{Name: name, Column: column.Path, Params: storedParams{kind, settings}, LanceVersion: release}, how)
}

type storedParams struct {
	kind     indexkind.Kind
	settings indexkind.Settings
}

func (p storedParams) IndexType() string            { return indexkind.Name(p.kind) }
func (p storedParams) MarshalJSON() ([]byte, error) { return json.Marshal(p.settings) }

// SegmentsToMerge returns the UUIDs of the segments of one index that are worth merging
// with each other and with some new rows. The specs are those that they were built to.
func SegmentsToMerge(table *lance.Table, segments []lance.IndexSegment, specs []indexkind.Spec, newRows int64) (uuids []string) {
	type sized struct {
		uuid string
		tiers.Size
	}
	var all []sized
	var mergeKey *string
	for i := len(segments) - 1; i >= 0; i-- {
		if segments[i].Fragments.IsEmpty() {
			continue
		} else if mergeKey == nil { // a refresh follows the last segment that stays
			mergeKey = &specs[i].MergeKey
		}
		if rows := indexmeta.LiveRows(table, segments[i].Fragments.ToArray()); specs[i].MergeKey == *mergeKey && rows < rowsPerSegment/2 {
			all = append(all, sized{segments[i].UUID, tiers.Size{Rows: rows, Cost: rows}})
		}
	}
	if newRows > 0 {
		all = append(all, sized{Size: tiers.Size{Rows: newRows}})
	}
	chosen, _ := tiers.Choose(all, func(s sized) tiers.Size { return s.Size })
	var rows int64
	for _, s := range chosen {
		if rows += s.Rows; rows <= rowsPerSegment && s.uuid != "" {
			uuids = append(uuids, s.uuid)
		}
	}
	return uuids
}
