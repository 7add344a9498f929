package maintain

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/maintain"
)

func printSummary(w io.Writer, r maintain.Summary) {
	outcome := "nothing to do"
	switch {
	case r.Error != "":
		outcome = "failed"
	case r.Stopped:
		outcome = "stopped at --max_duration; the next run resumes the work"
	case len(r.Steps) > 0:
		outcome = "maintained"
	}
	fmt.Fprintf(w, "%s: %s\n", cli.Safe(cli.Named(r.Name, r.Table)), outcome)
	for _, step := range r.Steps {
		if step.Error != "" {
			step.Result = "failed"
		}
		var reason string
		if step.Reason != "" && step.Action != "verify" { // which runs only on request
			reason = " (" + step.Reason + ")"
		}
		took := cli.Duration(time.Duration(step.Seconds * float64(time.Second)))
		fmt.Fprintf(w, "  %6s  %s\n", took, cli.Safe(maintainjob.Title(step)+reason+": "+step.Result))
	}
	if len(r.Steps) == 0 || r.Before.Version == r.After.Version && r.Before.Bytes == r.After.Bytes {
		return
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(columns, "\tfragments\tdeleted rows\tsegments\tcoverage\tversions\tsize\t")
	for i, f := range []maintain.Stats{r.Before, r.After} {
		fmt.Fprintf(columns, "%s\t%s\t%s\t%d\t%s\t%s\t%s\t\n", []string{"before", "after"}[i], humanize.Comma(int64(f.Fragments)),
			humanize.Comma(f.DeletedRows), f.Segments, cli.Percent(f.Coverage), humanize.Comma(int64(f.Versions)), cli.Bytes(f.Bytes))
	}
	_ = columns.Flush() // the last write to standard output reports a failure
	if r.After.Bytes > r.Before.Bytes && r.After.Fragments < r.Before.Fragments && r.After.Versions > r.Before.Versions {
		fmt.Fprintln(w, "  Until they expire (see --older_than), old versions still hold the files that were replaced.")
	}
}

func printTotals(w io.Writer, d databaseResult) {
	var changed, stopped int
	for _, r := range d.Tables {
		if r.Error == "" && r.Stopped {
			stopped++
		} else if r.Error == "" && len(r.Steps) > 0 {
			changed++
		}
	}
	fmt.Fprintf(w, "%s: %d maintained, %d with nothing to do, %d left for the next run, %d failed.\n",
		cli.Counted(len(d.Tables), "table"), changed, len(d.Tables)-changed-stopped-d.Failed, stopped, d.Failed)
}
