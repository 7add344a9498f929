package compact

import (
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
)

// shownGroups is how many get a line each. --json has them all.
const shownGroups = 10

func describeIndex(index compact.Index) string {
	change := "keeps its files, and covers the new fragments"
	if index.SegmentsAdded > 0 {
		change = fmt.Sprintf("%s rewritten as %d", cli.Counted(index.SegmentsRemoved, "segment"), index.SegmentsAdded)
	}
	return fmt.Sprintf("%s (%s): %s", index.Name, index.Type, change)
}

func printSummary(w io.Writer, c *cli.Call, s compact.Summary) {
	if !s.Committed {
		fmt.Fprintf(w, "Nothing to compact at version %d.\n", s.Version)
		return
	}
	fmt.Fprintf(w, "Compacted %s into %d as version %d.\n", cli.Counted(s.FragmentsRemoved, "fragment"), s.FragmentsAdded, s.Version)
	fmt.Fprintf(w, "  %s kept, %s dropped, %s to %s, %s\n", cli.Counted(s.Rows, "row"), cli.Counted(s.RowsDropped, "deleted row"),
		cli.Bytes(s.BytesRemoved), cli.Bytes(s.BytesAdded), cli.Duration(c.Elapsed()))
	if s.RowsCopied > 0 {
		fmt.Fprintf(w, "  copied the pages of %s\n", cli.Counted(s.RowsCopied, "row"))
	}
	cli.ResumedLine(w, s.RowsResumed)
	for _, index := range s.Indexes {
		fmt.Fprintf(w, "  index %s\n", cli.Safe(describeIndex(index)))
	}
	fmt.Fprintln(w, "The old files stay for older versions, until lancebeam cleanup removes them.")
}

func printExplanation(w io.Writer, e compactjob.Explanation) {
	cli.TableLine(w, e.Table, e.Version)
	for _, warning := range e.Warnings {
		cli.Line(w, "Warning", "%s", warning)
	}
	if len(e.Groups) == 0 {
		cli.Line(w, "Commits", "nothing: there is nothing to gain")
		return
	}
	cli.Line(w, "Rewrites", "%s in %s, %s, as file version %s",
		cli.Counted(e.Rows, "row"), cli.Counted(e.Fragments, "fragment"), cli.Bytes(e.Bytes), e.Settings.FileVersion)
	for _, g := range e.Groups[:min(len(e.Groups), shownGroups)] {
		cli.Line(w, "", "  fragments %s into %d: %s, %s, %s", indexmeta.Format(roaring.BitmapOf(g.Fragments...)), g.NewFragments,
			cli.Counted(g.Rows, "row"), cli.Counted(g.DeletedRows, "deleted row"), cli.Bytes(g.Bytes))
	}
	if more := len(e.Groups) - shownGroups; more > 0 {
		cli.Line(w, "", "  and %d more", more)
	}
	if e.RowsCopied > 0 {
		cli.Line(w, "Copies", "the pages of %s", cli.Counted(e.RowsCopied, "row"))
	}
	for _, index := range e.Indexes {
		cli.Line(w, "Index", "%s", describeIndex(index))
	}
	cli.Line(w, "Commits", "a version that reserves fragment ids, and one with the data and the indexes")
	cli.WorkLines(w, e.Explanation)
}
