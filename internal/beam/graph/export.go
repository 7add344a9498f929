package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/exportjob"
)

type (
	listFiles struct{ dofn.Step }
	writeFile struct{ dofn.Source }
)

var (
	listFilesStep = dofn.Define[listFiles](exportjob.Steps.Tasks)
	writeFileStep = dofn.DefineSource[writeFile](dofn.Whole(exportjob.Job.Write))
)

// Export writes a file for each split.
func Export(s beam.Scope, export exportjob.Steps) beam.PCollection {
	s = s.Scope("lancebeam.Export")
	return dofn.JSON(s, dofn.Gather(s, writeFileStep.Apply(s, export.Job, listFilesStep.Apply(s, export, dofn.Start(s)))))
}
