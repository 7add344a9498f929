package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/lancebeam/lancebeam/job"
)

const (
	lineEvery = 10 * time.Second
	// narrowColumns is the width below which a bar shows only its percentage.
	narrowColumns = 60
)

// display shows progress on standard error: bars on a terminal, and otherwise an
// occasional line.
type display struct {
	program string
	// columns is the terminal's width, or 0 if it is not one.
	columns int

	mu       sync.Mutex
	bars     *mpb.Progress
	stages   map[string]*stageView
	lastLine time.Time
	stopped  bool
}

type stageView struct {
	bar *mpb.Bar

	mu sync.Mutex
	job.Progress
	// since is when the stage could start: the last time that any other moved.
	since, updated time.Time
}

func newDisplay(program string) *display {
	d := &display{program: program, stages: map[string]*stageView{}, lastLine: time.Now()}
	if fd := int(os.Stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		if d.columns, _, _ = term.GetSize(fd); d.columns <= 0 {
			d.columns = 80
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
	now := time.Now()
	if d.stages[p.Stage] == nil {
		d.stages[p.Stage] = d.addStage(p)
	}
	for name, view := range d.stages {
		view.mu.Lock()
		if name == p.Stage {
			view.Progress, view.updated = p, now
		}
		if view.Done == 0 {
			view.since = now
		}
		view.mu.Unlock()
	}
	if view := d.stages[p.Stage]; view.bar != nil {
		view.bar.SetCurrent(p.Done)
	} else if now.Sub(d.lastLine) >= lineEvery {
		d.lastLine = now
		fmt.Fprintf(os.Stderr, "%s: %s %d%%, %s\n", d.program, p.Stage, 100*p.Done/p.Total, view.pace())
	}
}

func (d *display) addStage(p job.Progress) *stageView {
	view := &stageView{since: time.Now()}
	if d.columns == 0 {
		return view
	}
	if d.bars == nil {
		d.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40), mpb.WithAutoRefresh())
	}
	after := []decor.Decorator{decor.NewPercentage("%d", decor.WC{W: 4})}
	if d.columns >= narrowColumns {
		after = append(after, decor.Any(func(decor.Statistics) string { return fmt.Sprintf("  %-30s", view.pace()) }))
	}
	view.bar = d.bars.AddBar(p.Total, mpb.PrependDecorators(decor.Name(p.Stage, decor.WCSyncWidthR)), mpb.AppendDecorators(after...))
	return view
}

// pace describes the stage's rate, and the time left or taken.
func (v *stageView) pace() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	elapsed := v.updated.Sub(v.since)
	if v.Done == 0 || elapsed <= 0 {
		return ""
	}
	perSecond := float64(v.Done) / elapsed.Seconds()
	value, prefix := humanize.ComputeSI(max(perSecond, 1))
	rate := fmt.Sprintf("%.1f%s rows/s", value, prefix)
	if v.Done == v.Total {
		return rate + ", " + Duration(elapsed)
	}
	return fmt.Sprintf("%s, %s left", rate, Duration(time.Duration(float64(v.Total-v.Done)/perSecond*float64(time.Second))))
}

func (d *display) note(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var out io.Writer = os.Stderr
	if d.bars != nil {
		out = d.bars // which prints above the bars
	}
	fmt.Fprintf(out, "%s: %s\n", d.program, safeLines(message))
}

// stop leaves the bars as they are, so that other output can follow.
func (d *display) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped = true; d.bars == nil {
		return
	}
	for _, view := range d.stages {
		view.bar.Abort(false)
	}
	d.bars.Wait()
	d.bars = nil
}
