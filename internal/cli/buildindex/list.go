package buildindex

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
)

var listCommand = cli.Command{
	Name:     "list",
	Summary:  "List a table's indexes, with their size and coverage.",
	Usage:    "--dataset URI [flags]",
	Examples: []string{"buildindex list --dataset flights.lance"},
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		name := c.Flags.String("name", "", "only the index of this `NAME`")
		c.OfferIndexes("name")
		asSegments := c.Flags.Bool("segments", false, "print each segment as a line of JSON, as merge takes them")
		return func(ctx context.Context) error {
			table, err := c.OpenTable(ctx)
			if err != nil {
				return err
			}
			indexes, err := index.List(ctx, table)
			if err == nil && *name != "" {
				indexes = slices.DeleteFunc(indexes, func(info index.Info) bool { return info.Name != *name })
				_, err = indexmeta.Existing(ctx, (*lance.Table)(table), *name)
			}
			if err != nil {
				return err
			}
			if !*asSegments {
				return c.Print(indexes, func(w io.Writer) { printIndexes(w, indexes) })
			}
			var segments []index.Segment
			for _, info := range indexes {
				segments = append(segments, info.Segments...)
			}
			return printSegments(c, segments)
		}
	},
}

func printIndexes(out io.Writer, indexes []index.Info) {
	if len(indexes) == 0 {
		fmt.Fprintln(out, "The table has no index.")
		return
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tTYPE\tCOLUMN\tSEGMENTS\tSIZE\tROWS\tCOVERAGE")
	for _, i := range indexes {
		percent := int64(100)
		if i.UncoveredRows > 0 {
			percent = 100 * i.Rows / (i.Rows + i.UncoveredRows)
		}
		if i.Path != "" {
			i.Column += " (" + i.Path + ")"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\t%s\t%d%% (%d of %s)\n",
			cli.Safe(i.Name), cli.Safe(i.Type), cli.Safe(i.Column), len(i.Segments), cli.Bytes(i.Bytes), humanize.Comma(i.Rows),
			percent, i.Fragments, cli.Counted(i.Fragments+i.UncoveredFragments, "fragment"))
	}
	_ = w.Flush() // it writes to memory
}

var dropCommand = cli.Command{
	Name:     "drop",
	Summary:  "Drop an index.\nIts files stay for older versions, until lancebeam cleanup removes them.",
	Usage:    "--dataset URI --name NAME [flags]",
	Examples: []string{"buildindex drop --dataset flights.lance --name tailnum_idx"},
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		name := nameFlag(c)
		return func(ctx context.Context) error {
			if err := c.Require(ctx, "dataset", "name"); err != nil {
				return err
			}
			table, err := c.OpenTable(ctx)
			if err != nil {
				return err
			}
			if table, err = index.Drop(ctx, table, *name); err != nil {
				return err
			}
			return c.Print(change{*name, true, table.Version()}, func(w io.Writer) {
				fmt.Fprintf(w, "Dropped index %s in version %d.\n", cli.Safe(*name), table.Version())
			})
		}
	},
}
