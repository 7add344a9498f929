package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
)

type (
	listChecks   struct{ dofn.Step }
	checkRows    struct{ dofn.Source }
	judgeSegment struct{ dofn.Step }
	writeReport  struct{ dofn.Step }
)

var (
	listChecksStep   = dofn.Define[listChecks](indexjob.Verify.Checks)
	checkRowsStep    = dofn.DefineSource[checkRows](indexjob.Verify.Check)
	judgeSegmentStep = dofn.Define[judgeSegment](indexjob.Verify.Judge)
	writeReportStep  = dofn.Define[writeReport](indexjob.Verify.Report)
)

// Verify checks an index against its table.
func Verify(s beam.Scope, verify indexjob.Verify) beam.PCollection {
	s = s.Scope("lancebeam.Verify")
	findings := checkRowsStep.Apply(s, verify, listChecksStep.Apply(s, verify, dofn.Start(s)))
	segments := judgeSegmentStep.Apply(s, verify, dofn.Group(s, findings))
	return dofn.JSON(s, writeReportStep.Apply(s, verify, dofn.Gather(s, segments)))
}
