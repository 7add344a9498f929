package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/writejob"
)

type (
	listInputParts struct{ dofn.Step }
	encodeRows     struct{ dofn.Source }
	arrangePieces  struct{ dofn.Step }
	joinPieces     struct{ dofn.Step }
	commitWrite    struct{ dofn.Step }
)

var (
	listInputPartsStep = dofn.Define[listInputParts](writejob.Job.Tasks)
	encodeRowsStep     = dofn.DefineSource[encodeRows](dofn.Whole(writejob.Job.Encode))
	arrangePiecesStep  = dofn.Define[arrangePieces](writejob.Job.Arrange)
	joinPiecesStep     = dofn.Define[joinPieces](writejob.Job.Join)
	commitWriteStep    = dofn.Define[commitWrite](writejob.Job.Commit)
)

// Load writes an input to a table.
func Load(s beam.Scope, write writejob.Job) beam.PCollection {
	s = s.Scope("lancebeam.Write")
	return WriteParts(s, write, encodeRowsStep.Apply(s, write, listInputPartsStep.Apply(s, write, dofn.Start(s))))
}

// WriteParts makes fragments of rows that are encoded already, and commits them.
func WriteParts(s beam.Scope, write writejob.Job, parts dofn.Collection[writejob.Part]) beam.PCollection {
	fragments := arrangePiecesStep.Apply(s, write, dofn.Gather(s, parts))
	written := joinPiecesStep.Apply(s, write, dofn.Spread(s, fragments))
	return dofn.JSON(s, commitWriteStep.Apply(s, write, dofn.Gather(s, written)))
}
