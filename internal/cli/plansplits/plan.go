package plansplits

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

var planCommand = cli.Command{
	Name:    "plan",
	Summary: "Divide a filtered scan into splits of even size, and print each as a line of JSON.",
	Usage:   "--dataset URI [--filter SQL] [--columns a,b] [flags]",
	Examples: []string{
		`plansplits --dataset people.lance --filter "age >= 30" --columns name,_rowid > splits.jsonl`,
		`plansplits --dataset people.lance --filter "age >= 30" --max_row_count 100000 --explain`,
		`plansplits --dataset people.lance --filter "name LIKE 'Car%'" | plansplits read -`,
	},
	Setup: func(c *cli.Call) func(context.Context) error {
		var options splits.Options
		c.TableFlags()
		c.Flags.StringVar(&options.Filter, "filter", "", "keep the rows for which this `SQL` is true")
		filterFile := c.Flags.String("filter_file", "", "read the filter from this `FILE`, or - for standard input")
		c.OfferPaths("filter_file")
		columns := c.ColumnsFlag("the columns to read, in order, which may include _rowid, _rowaddr and the row versions (default: all)")
		c.OfferColumns("columns", lanceio.RowID, lanceio.RowAddress, lance.RowCreatedAt, lance.RowUpdatedAt)
		c.Flags.Var(cli.Count(&options.MaxRows), "max_row_count", "the most rows that a split reads")
		c.Flags.Var(cli.Size(&options.MaxBytes), "max_size_bytes", "the most bytes that a split reads (default: 128MiB, or no limit with --max_row_count)")
		explain := c.Flags.Bool("explain", false, "describe the plan, and print no splits")
		return func(ctx context.Context) error {
			if c.Flags.Changed("filter_file") {
				var err error
				if options.Filter, err = readFilter(ctx, c, *filterFile); err != nil {
					return err
				}
			}
			table, err := c.OpenTable(ctx)
			if err != nil {
				return err
			}
			options.Columns = columns(table.Schema().HasField)
			plan, err := splits.Plan(ctx, table, options)
			if err != nil {
				return err
			}
			if *explain {
				e := explanationOf(table, plan)
				return c.Print(e, e.print)
			}
			for _, index := range plan.Ignored {
				c.Note(fmt.Sprintf("index %q is not used: %s", index.Name, index.Reason))
			}
			return printSplits(c, plan.Splits)
		}
	},
}

// readFilter refuses an empty file, which would select every row unasked.
func readFilter(ctx context.Context, c *cli.Call, name string) (string, error) {
	if c.Flags.Changed("filter") {
		return "", errclass.Usagef("give --filter or --filter_file, not both")
	} else if name == "" {
		return "", errclass.Usagef("--filter_file needs the name of a file")
	}
	text, err := c.ReadText(ctx, name)
	if err != nil {
		return "", fmt.Errorf("cannot read the filter from %s: %w", name, err)
	} else if strings.TrimSpace(text) == "" {
		return "", errclass.Usagef("the filter in %s is empty: to keep every row, leave out --filter_file", name)
	}
	return text, nil
}

func printSplits(c *cli.Call, all []splits.Split) error {
	if len(all) == 0 {
		c.Note("no row can match, so there are no splits")
	}
	out := bufio.NewWriter(c.Out)
	for _, split := range all {
		split.StorageOptions = store.WithoutSecrets(split.StorageOptions)
		line, err := split.MarshalJSON()
		if err != nil {
			return err
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}
