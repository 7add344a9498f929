package buildindex

import (
	"cmp"
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
)

// shownSegments is how many of a list get a line each. --json has them all.
const shownSegments = 10

func printExplanation(w io.Writer, e indexjob.Explanation) {
	cli.TableLine(w, e.Table, e.Version)
	cli.Line(w, "Index", "%s (%s on %s)", e.Name, e.Type, e.Column)
	if flags := asFlags(e.Type, e.Settings); flags != "" {
		cli.Line(w, "Settings", "%s", flags)
	}
	for _, warning := range e.Warnings {
		cli.Line(w, "Warning", "%s", warning)
	}
	if e.Trains {
		cli.Line(w, "Trains", "a model on a sample of about %s", cli.Counted(e.SampleRows, "row"))
	}
	stored := fmt.Sprintf("%s in %s, %s", cli.Counted(e.Rows, "row"), cli.Counted(e.Fragments, "fragment"), cli.Bytes(e.Bytes))
	if e.Model != "" {
		cli.Line(w, "Reads", "only that sample, out of %s", stored)
		cli.Line(w, "Writes", "the model to %s, and commits nothing", e.Model)
		cli.WorkLines(w, e.Explanation)
		return
	}
	if e.Fragments > 0 {
		cli.Line(w, "Reads", "%s", stored)
	}
	printSegmentLines(w, "Merges", e.Merged)
	printSegmentLines(w, "Writes", e.Segments)
	printSegmentLines(w, "Replaces", e.Replaced)
	printSegmentLines(w, "Keeps", e.Kept)
	switch {
	case e.Commits:
		cli.Line(w, "Commits", "one new version")
	case len(e.Segments) > 0:
		cli.Line(w, "Commits", "nothing, and prints what it wrote")
	default:
		cli.Line(w, "Commits", "nothing: the index is up to date")
		return
	}
	cli.WorkLines(w, e.Explanation)
}

func printSegmentLines(w io.Writer, label string, segments []indexjob.ExplainedSegment) {
	if len(segments) == 0 {
		return
	}
	cli.Line(w, label, "%s", cli.Counted(len(segments), "segment"))
	for _, s := range segments[:min(len(segments), shownSegments)] {
		text := fmt.Sprintf("fragments %s: %s", cmp.Or(indexmeta.Format(roaring.BitmapOf(s.Fragments...)), "none"), cli.Counted(s.Rows, "row"))
		if s.UUID != "" {
			text += fmt.Sprintf(", %s, %s on %s", cli.Bytes(s.Bytes), s.Type, s.Column)
		}
		cli.Line(w, "", "  %s", text)
	}
	if more := len(segments) - shownSegments; more > 0 {
		cli.Line(w, "", "  and %d more", more)
	}
}
