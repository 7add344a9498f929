package transforms

import (
	"context"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// CompactJob is a prepared compaction. It can run once.
type CompactJob struct {
	prepared[compactjob.Job, compact.Summary]
}

// PrepareCompact prepares a job that joins small fragments, drops deleted rows and
// remaps the indexes. After a conflict, a job that is prepared on the newest
// version reuses the finished work.
func PrepareCompact(ctx context.Context, table *lanceio.Table, options compact.Options, how job.Options) (*CompactJob, error) {
	plan, err := compactjob.PlanCompaction(ctx, (*lance.Table)(table), options, how)
	j := new(CompactJob)
	return orNil(j, j.start(ctx, plan, err, graph.Compact))
}
