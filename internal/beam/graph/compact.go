package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
)

type (
	reserveFragmentIDs struct{ dofn.Step }
	listPieces         struct{ dofn.Step }
	rewriteRows        struct{ dofn.Source }
	writeFragment      struct{ dofn.Step }
	listSegmentShares  struct{ dofn.Step }
	remapEntries       struct{ dofn.Source }
	divideRemapped     struct{ dofn.Step }
	mergeRemapped      struct{ dofn.Step }
	writeRemapped      struct{ dofn.Step }
	commitRewrite      struct{ dofn.Step }
)

var (
	reserveFragmentIDsStep = dofn.Define[reserveFragmentIDs](compactjob.Job.Reserve)
	listPiecesStep         = dofn.Define[listPieces](compactjob.Job.Tasks)
	rewriteRowsStep        = dofn.DefineSource[rewriteRows](dofn.Whole(compactjob.Job.Rewrite))
	writeFragmentStep      = dofn.Define[writeFragment](compactjob.Job.Assemble)
	listSegmentSharesStep  = dofn.Define[listSegmentShares](compactjob.Job.Imports)
	remapEntriesStep       = dofn.DefineSource[remapEntries](compactjob.Job.Import)
	divideRemappedStep     = dofn.Define[divideRemapped](compactjob.Job.Divide)
	mergeRemappedStep      = dofn.Define[mergeRemapped](compactjob.Job.Merge)
	writeRemappedStep      = dofn.Define[writeRemapped](compactjob.Job.Join)
	commitRewriteStep      = dofn.Define[commitRewrite](compactjob.Job.Commit)
)

// Compact rewrites fragments and remaps their indexes, side by side.
func Compact(s beam.Scope, compact compactjob.Job) beam.PCollection {
	s = s.Scope("lancebeam.Compact")
	reserved := reserveFragmentIDsStep.Apply(s, compact, dofn.Start(s))
	pieces := rewriteRowsStep.Apply(s, compact, listPiecesStep.Apply(s, compact, reserved))
	written := writeFragmentStep.Apply(s, compact, dofn.Group(s, pieces))
	if len(compact.Remaps) > 0 {
		s := s.Scope("remap")
		parts := remapEntriesStep.Apply(s, compact, listSegmentSharesStep.Apply(s, compact, reserved))
		ranges := divideRemappedStep.Apply(s, compact, dofn.Group(s, parts))
		merged := mergeRemappedStep.Apply(s, compact, dofn.Spread(s, ranges))
		written = dofn.Flatten(s, written, writeRemappedStep.Apply(s, compact, dofn.Group(s, merged)))
	}
	return dofn.JSON(s, commitRewriteStep.Apply(s, compact, dofn.Gather(s, written)))
}
