package runner

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port
)

// runDirect is direct.Execute, without its dump of the whole graph to the log.
func runDirect(ctx context.Context, p *beam.Pipeline) error {
	edges, _, err := p.Build()
	if err != nil {
		return err
	}
	plan, err := direct.Compile(edges)
	if err != nil {
		return err
	}
	ctx = metrics.SetBundleID(ctx, "direct")
	if err := plan.Execute(ctx, "", exec.DataContext{}); err != nil {
		_ = plan.Down(ctx)
		return err
	}
	return plan.Down(ctx)
}
