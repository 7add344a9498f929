package build

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
)

// run runs a plan's steps in plain goroutines, wired as in its Beam graph.
func run[S engine.Steps, Result any](ctx context.Context, plan engine.Planned[S, Result], steps func(*engine.Here, S)) (result Result, _ error) {
	j, err := plan.Start(ctx)
	if err != nil {
		return result, err
	}
	here := j.Steps.RunConfig().Here(ctx)
	if j.ID() != "" {
		steps(here, j.Steps)
	}
	return j.Finish(ctx, here.Err)
}

func build(h *engine.Here, b indexjob.Build) {
	start := []struct{}{{}}
	if b.Trains {
		samples := engine.Step(h, engine.Step(h, start, b.SampleTasks), b.Sample)
		start = engine.Step(h, [][]indexjob.Sample{samples}, b.Train)
	}
	parts := engine.Step(h, engine.Step(h, start, b.Tasks), engine.Unsplit(b.Part))
	pieces := engine.Step(h, engine.Step(h, engine.Group(parts), b.Divide), b.Merge)
	engine.Step(h, [][]indexjob.Joined{engine.Step(h, engine.Group(pieces), b.Join)}, b.Commit)
}

func verify(h *engine.Here, v indexjob.Verify) {
	findings := engine.Step(h, engine.Step(h, []struct{}{{}}, v.Checks), engine.Unsplit(v.Check))
	engine.Step(h, [][]indexjob.Finding{engine.Step(h, engine.Group(findings), v.Judge)}, v.Report)
}
