package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/lancebeam/lancebeam/job"
)

const (
	drawEvery = 100 * time.Millisecond
	lineEvery = 10 * time.Second

	eraseBelow = "\r\x1b[J"
	cursorUp   = "\x1b[A"
)

// display shows progress on standard error: bars on a terminal, and otherwise an
// occasional line.
//
// Between drawings the cursor rests at the start of the first bar. A terminal
// that gets narrower wraps the bars, so counting lines up from the last one, as
// the library mpb does, leaves some behind.
type display struct {
	program string
	out     io.Writer
	// columns returns the terminal's present width. It is nil for anything else.
	columns func() int
	now     func() time.Time

	mu      sync.Mutex
	meter   meter
	shown   time.Time
	hasBars bool
	stopped bool
}

func newDisplay(program string) *display {
	d := &display{program: program, out: os.Stderr, now: time.Now, shown: time.Now()}
	if fd := int(os.Stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		d.columns = func() int {
			columns, _, _ := term.GetSize(fd)
			return cmp.Or(max(columns, 0), 80)
		}
	}
	return d
}

func (d *display) update(p job.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped || p.Total == 0 {
		return
	}
	now := d.now()
	stage, isMilestone := d.meter.record(p, now)
	switch waited := now.Sub(d.shown); {
	case toPython != nil:
		d.sendProgress(stage, isMilestone, now)
	case d.columns != nil && (isMilestone || waited >= drawEvery):
		d.shown, d.hasBars = now, true
		d.draw("")
	case d.columns == nil && waited >= lineEvery && p.Done > 0:
		d.shown = now
		fmt.Fprintf(d.out, "%s: %s %d%%, %s\n", d.program, p.Stage, stage.percent(), stage.pace())
	}
}

// draw prints some whole lines and then the bars, in one write so that nothing flickers.
func (d *display) draw(lines string) {
	if d.hasBars {
		bars := d.meter.bars(d.columns())
		lines = eraseBelow + lines + strings.Join(bars, "\n") + "\n"
		if !d.stopped {
			lines += strings.Repeat(cursorUp, len(bars))
		}
	}
	_, _ = io.WriteString(d.out, lines) // there is nowhere else to complain
}

func (d *display) note(message string) {
	if !tellPython(event{Kind: "note", Text: safeLines(message)}) {
		fmt.Fprintf(d, "%s: %s\n", d.program, safeLines(message))
	}
}

// Write prints whole lines above the bars.
func (d *display) Write(lines []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw(string(lines))
	return len(lines), nil
}

func (d *display) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hasBars {
		_, _ = io.WriteString(d.out, eraseBelow)
	}
	d.meter, d.hasBars = nil, false
	tellPython(event{Kind: "next_job"})
}

// stop leaves the bars as they are, so that other output can follow.
func (d *display) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped = true; d.hasBars {
		d.draw("")
		d.hasBars = false
	}
}
