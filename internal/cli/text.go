package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/internal/engine"
)

// Safe escapes whatever a terminal would act on rather than show.
func Safe(text string) string { return printable.Escape(text) }

// safeLines is Safe for a message of several lines.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n  ")
}

// Counted writes a number with its noun, such as "1 row" or "1,024 rows".
func Counted[T int | int64](n T, noun string) string { return printable.Counted(n, noun) }

// Or writes two or more choices, such as "a, b or c".
func Or(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// Line writes one labelled line of an explanation.
func Line(w io.Writer, label, format string, args ...any) {
	fmt.Fprintf(w, "%-10s %s\n", label, Safe(fmt.Sprintf(format, args...)))
}

// TableLine begins every explanation.
func TableLine(w io.Writer, uri string, version uint64) {
	Line(w, "Table", "%s, version %d", uri, version)
}

// WorkLines ends the explanation of a job.
func WorkLines(w io.Writer, plan engine.Explanation) {
	Line(w, "Workers", "%s and %s in each process", Counted(plan.Threads, "thread"), Bytes(plan.Memory))
	Line(w, "Temporary", "files go under %s", plan.WorkDir)
}

// ResumedLine tells of the rows that an earlier run had finished, if there are any.
func ResumedLine(w io.Writer, rows int64) {
	if rows > 0 {
		fmt.Fprintf(w, "  resumed: reused %s from an earlier run\n", Counted(rows, "row"))
	}
}

// Bytes writes a size, such as "1.5 MiB".
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Duration writes a time to a precision that suits its length.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
