package buildindex

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

var trainCommand = cli.Command{
	Name:     "train",
	Summary:  "Train a vector index's model and store it, so that separate builds can share it.",
	Usage:    "--dataset URI --column NAME --type TYPE --model URI [flags]",
	Examples: []string{"buildindex train --dataset docs.lance --column embedding --type ivf_pq --model docs.model"},
	Setup: func(c *cli.Call) func(context.Context) error {
		var options index.Options
		c.TableFlags()
		subjectFlags(c, &options)
		options.Params = settingFlags(c, slices.DeleteFunc(slices.Clone(registry.All()), func(kind indexkind.Kind) bool {
			_, trains := kind.(indexkind.Trainer)
			return !trains
		}))
		model := c.Flags.Lookup(indexkind.ModelSetting)
		model.Usage = "the path or URI to store the model at"
		c.ExplainFlag()
		c.JobFlags()

		return func(ctx context.Context) error {
			if err := c.Require(ctx, "dataset", "column", "type", "model"); err != nil {
				return err
			}
			return indexJob(ctx, c, func(table *lance.Table, how job.Options) (*indexjob.Plan, error) {
				return indexjob.PlanTrain(ctx, table, options, how)
			}, func(s index.Summary) error {
				return c.Print(trainResult{model.Value.String(), s.Type, s.Column, s.Version, s.Bytes, c.Costs()}, func(w io.Writer) {
					fmt.Fprintf(w, "Stored an %s model of %s at %s (%s, %s).\n",
						s.Type, cli.Safe(s.Column), cli.Safe(model.Value.String()), cli.Bytes(s.Bytes), cli.Duration(c.Elapsed()))
				})
			})
		}
	},
}

type trainResult struct {
	Model   string `json:"model"`
	Type    string `json:"type"`
	Column  string `json:"column"`
	Version uint64 `json:"version"`
	Bytes   int64  `json:"bytes"`
	cli.Costs
}
