package mergecolumns

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
)

func describeColumns(all []columns.Column) string {
	described := make([]string, len(all))
	for i, column := range all {
		described[i] = fmt.Sprintf("%s (%s)", column.Name, column.Type)
		if column.Added {
			described[i] = fmt.Sprintf("%s (%s, new)", column.Name, column.Type)
		}
	}
	return strings.Join(described, ", ")
}

func printSummary(w io.Writer, c *cli.Call, s columns.Summary) {
	if !s.Committed {
		fmt.Fprintln(w, "The input has no rows, so nothing was committed.")
		return
	}
	verb, others := "Added", "left null"
	if s.Update {
		verb, others = "Updated", "kept as they were"
	}
	fmt.Fprintf(w, "%s %s as version %d.\n", verb, cli.Safe(describeColumns(s.Columns)), s.Version)
	fmt.Fprintf(w, "  %s matched, %s %s\n", cli.Counted(s.RowsMatched, "row"), cli.Counted(s.RowsUnmatched, "row"), others)
	fmt.Fprintf(w, "  %s read, %s matched nothing\n", cli.Counted(s.InputRows, "input row"), cli.Counted(s.InputRowsUnmatched, "row"))
	fmt.Fprintf(w, "  %s in %s, %s\n", cli.Bytes(s.Bytes), cli.Counted(s.Fragments, "fragment"), cli.Duration(c.Elapsed()))
	if s.CatchUpRounds > 0 {
		fmt.Fprintf(w, "  caught up with other writers in %s\n", cli.Counted(s.CatchUpRounds, "round"))
	}
	cli.ResumedLine(w, s.RowsResumed)
	for _, index := range s.StaleIndexes {
		fmt.Fprintf(w, "Index %s no longer covers %s, which queries now scan. Refresh it with:\n  %s\n",
			cli.Safe(index.Name), cli.Counted(index.Fragments, "fragment"), cli.Safe(cmp.Or(index.Refresh, "dataset.optimize.optimize_indices() in pylance")))
	}
}

func printExplanation(w io.Writer, e columnjob.Explanation) {
	cli.TableLine(w, e.Table, e.Version)
	stored := cli.Counted(e.InputFiles, "file") + ", " + cli.Bytes(e.InputBytes)
	if e.InputRows > 0 {
		stored = "about " + cli.Counted(e.InputRows, "row") + " in " + stored
	}
	cli.Line(w, "Input", "%s", stored)
	key := e.On
	if e.AddressVersion > 0 {
		key += fmt.Sprintf(" at version %d", e.AddressVersion)
	}
	cli.Line(w, "Matches", "the input's %s with the table's %s", e.RightOn, key)
	if len(e.ColumnsRead) == 0 {
		cli.Line(w, "Reads", "no column of the table")
	} else {
		cli.Line(w, "Reads", "%s: %s in %s, %s",
			strings.Join(e.ColumnsRead, ", "), cli.Counted(e.Rows, "row"), cli.Counted(e.Fragments, "fragment"), cli.Bytes(e.Bytes))
	}
	verb := "Adds"
	if e.Update {
		verb = "Updates"
	}
	cli.Line(w, verb, "%s", describeColumns(e.Columns))
	cli.Line(w, "Writes", "a data file (version %s) for each fragment with a match, at most %d", e.FileVersion, e.Fragments)
	for _, name := range e.Indexes {
		cli.Line(w, "Index", "%s loses those fragments, until buildindex --incremental", name)
	}
	if slices.ContainsFunc(e.Columns, func(c columns.Column) bool { return c.Added }) {
		cli.Line(w, "Commits", "two new versions: the first adds the new columns as nulls")
	} else {
		cli.Line(w, "Commits", "one new version")
	}
	cli.WorkLines(w, e.Explanation)
}
