// Package graph wires the steps of each job into a Beam graph. Every graph gives
// a PCollection<string> that gets the job's result as JSON.
package graph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
)

type (
	listSampleBlocks struct{ dofn.Step }
	sampleRows       struct{ dofn.Source }
	trainModel       struct{ dofn.Step }
	storeModel       struct{ dofn.Step }
	listBlocks       struct{ dofn.Step }
	readAndIndexRows struct{ dofn.Source }
	divideParts      struct{ dofn.Step }
	mergeRange       struct{ dofn.Step }
	writeSegment     struct{ dofn.Step }
	commitIndex      struct{ dofn.Step }
)

var (
	listSampleBlocksStep = dofn.Define[listSampleBlocks](indexjob.Build.SampleTasks)
	sampleRowsStep       = dofn.DefineSource[sampleRows](dofn.Whole(indexjob.Build.Sample))
	trainModelStep       = dofn.Define[trainModel](indexjob.Build.Train)
	storeModelStep       = dofn.Define[storeModel](indexjob.Build.StoreModel)
	listBlocksStep       = dofn.Define[listBlocks](indexjob.Build.Tasks)
	readAndIndexRowsStep = dofn.DefineSource[readAndIndexRows](indexjob.Build.Part)
	dividePartsStep      = dofn.Define[divideParts](indexjob.Build.Divide)
	mergeRangeStep       = dofn.Define[mergeRange](indexjob.Build.Merge)
	writeSegmentStep     = dofn.Define[writeSegment](indexjob.Build.Join)
	commitIndexStep      = dofn.Define[commitIndex](indexjob.Build.Commit)
)

// Index builds or merges segments, or trains a model.
func Index(s beam.Scope, build indexjob.Build) beam.PCollection {
	s = s.Scope("lancebeam.Index")
	ready := dofn.Start(s)
	if build.Trains {
		s := s.Scope("train")
		samples := sampleRowsStep.Apply(s, build, listSampleBlocksStep.Apply(s, build, ready))
		ready = trainModelStep.Apply(s, build, dofn.Gather(s, samples))
	}
	if build.ModelOutput != "" {
		return dofn.JSON(s, storeModelStep.Apply(s, build, ready))
	}
	parts := readAndIndexRowsStep.Apply(s, build, listBlocksStep.Apply(s, build, ready))
	ranges := dividePartsStep.Apply(s, build, dofn.Group(s, parts))
	pieces := mergeRangeStep.Apply(s, build, dofn.Spread(s, ranges))
	segments := writeSegmentStep.Apply(s, build, dofn.Group(s, pieces))
	return dofn.JSON(s, commitIndexStep.Apply(s, build, dofn.Gather(s, segments)))
}
