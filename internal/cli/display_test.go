package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/job"
)

// screen is a terminal that wraps long lines, and wraps them anew when its width
// changes, as tmux and most others do. The cursor is always at the start of a row.
type screen struct {
	columns int
	lines   []string
	// The cursor is on the given row of the given line.
	line, row int
}

func (s *screen) Write(data []byte) (int, error) {
	for text := string(data); text != ""; {
		if rest, ok := strings.CutPrefix(text, eraseBelow); ok {
			if s.row > 0 {
				s.lines[s.line], s.line, s.row = s.lines[s.line][:s.row*s.columns], s.line+1, 0
			}
			s.lines, text = s.lines[:s.line], rest
		} else if rest, ok := strings.CutPrefix(text, cursorUp); ok {
			if s.row--; s.row < 0 {
				s.line--
				s.row = (len(s.lines[s.line]) - 1) / s.columns
			}
			text = rest
		} else {
			line, rest, _ := strings.Cut(text, "\n")
			s.lines, s.line, text = slices.Insert(s.lines, s.line, line), s.line+1, rest
		}
	}
	return len(data), nil
}

// testDisplay returns a display whose clock gains a second at each update.
func testDisplay(s *screen) *display {
	var now time.Time
	d := &display{program: "test", out: s, now: func() time.Time { now = now.Add(time.Second); return now }}
	if s.columns > 0 {
		d.columns = func() int { return s.columns }
	}
	d.update(job.Progress{Stage: "read", Total: 4000})
	d.update(job.Progress{Stage: "merge", Total: 4000})
	return d
}

func TestBarsSuitTheWidth(t *testing.T) {
	for columns, want := range map[int]string{
		200: "read  [==========------------------------------]  25%  1.0k rows/s, 3.0s left",
		60:  "read  [===------------]  25%  1.0k rows/s, 3.0s left",
		40:  "read  [======--------------------]  25%",
		20:  "read  [=-----]  25%",
		12:  "read   25%",
		5:   "read",
	} {
		s := &screen{columns: columns}
		testDisplay(s).update(job.Progress{Stage: "read", Done: 1000, Total: 4000})
		require.Len(t, s.lines, 2)
		require.Equal(t, want, s.lines[0])
	}
}

func TestResizingAndLoggingLeaveNothingBehind(t *testing.T) {
	s := &screen{columns: 200}
	d := testDisplay(s)
	for i, columns := range []int{50, 20, 200, 3, 1, 30} {
		s.columns = columns
		d.update(job.Progress{Stage: "read", Done: int64(i+3) * 500, Total: 4000})
		for _, bar := range s.lines[len(s.lines)-2:] {
			require.Less(t, len(bar), columns)
		}
	}
	d.note("a note that is longer than the terminal is wide")
	d.stop()
	d.update(job.Progress{Stage: "merge", Done: 1, Total: 4000})
	d.note("after")
	require.Equal(t, []string{
		"test: a note that is longer than the terminal is wide",
		"read  [================] 100%",
		"merge [----------------]   0%",
		"test: after",
	}, s.lines)
}

func TestALogGetsAnOccasionalLine(t *testing.T) {
	s := &screen{}
	d := testDisplay(s)
	for done := range int64(20) {
		d.update(job.Progress{Stage: "read", Done: (done + 1) * 100, Total: 4000})
	}
	d.stop()
	require.Equal(t, []string{"test: read 20%, 100.0 rows/s, 32.0s left", "test: read 45%, 100.0 rows/s, 22.0s left"}, s.lines)
}
