package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
)

type (
	listInputs       struct{ dofn.Step }
	scatterRows      struct{ dofn.Source }
	listPartitions   struct{ dofn.Step }
	joinKeys         struct{ dofn.Source }
	listBlocksToFill struct{ dofn.Step }
	fillBlock        struct{ dofn.Source }
	writeDataFile    struct{ dofn.Step }
	reportEmpty      struct{ dofn.Step }
	commitColumns    struct{ dofn.Step }
)

var (
	listInputsStep       = dofn.Define[listInputs](columnjob.Job.Tasks)
	scatterRowsStep      = dofn.DefineSource[scatterRows](dofn.Whole(columnjob.Job.Scatter))
	listPartitionsStep   = dofn.Define[listPartitions](columnjob.Job.Partitions)
	joinKeysStep         = dofn.DefineSource[joinKeys](dofn.Whole(columnjob.Job.Join))
	listBlocksToFillStep = dofn.Define[listBlocksToFill](columnjob.Job.Blocks)
	fillBlockStep        = dofn.DefineSource[fillBlock](dofn.Whole(columnjob.Job.Fill))
	writeDataFileStep    = dofn.Define[writeDataFile](columnjob.Job.Assemble)
	reportEmptyStep      = dofn.Define[reportEmpty](columnjob.Job.ReportEmpty)
	commitColumnsStep    = dofn.Define[commitColumns](columnjob.Job.Commit)
)

// Columns merges an input into a table.
func Columns(s beam.Scope, merge columnjob.Job) beam.PCollection {
	return ColumnsWith(s, merge)
}

// ColumnsWith also merges rows that the caller's own steps have scattered.
func ColumnsWith(s beam.Scope, merge columnjob.Job, more ...dofn.Collection[columnjob.Spilled]) beam.PCollection {
	s = s.Scope("lancebeam.MergeColumns")
	if merge.Empty != nil {
		return dofn.JSON(s, reportEmptyStep.Apply(s, merge, dofn.Start(s)))
	}
	spilled := dofn.Flatten(s, append(more, scatterRowsStep.Apply(s, merge, listInputsStep.Apply(s, merge, dofn.Start(s))))...)
	if merge.Keyed() {
		spilled = joinKeysStep.Apply(s, merge, listPartitionsStep.Apply(s, merge, dofn.Gather(s, spilled)))
	}
	pieces := fillBlockStep.Apply(s, merge, listBlocksToFillStep.Apply(s, merge, dofn.Gather(s, spilled)))
	files := writeDataFileStep.Apply(s, merge, dofn.Group(s, pieces))
	return dofn.JSON(s, commitColumnsStep.Apply(s, merge, dofn.Gather(s, files)))
}
