package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/job"
)

const (
	shortestBar, longestBar = 5, 40
	// paceColumns is kept free for the pace, so that a bar's length holds still.
	paceColumns = len("  999.9M rows/s, 10h59m59s left")
)

// meter holds a job's stages, in the order in which they were announced.
type meter []*stage

type stage struct {
	job.Progress
	// since is when the stage could start: the last time that any other moved.
	since, moved time.Time
}

// record notes a stage's progress. It is a milestone if the stage is new or has just ended.
func (m *meter) record(p job.Progress, now time.Time) (_ *stage, isMilestone bool) {
	at := slices.IndexFunc(*m, func(s *stage) bool { return s.Stage == p.Stage })
	if at < 0 {
		at, *m, isMilestone = len(*m), append(*m, &stage{since: now}), true
	}
	s := (*m)[at]
	if p.Done != s.Done {
		s.moved, isMilestone = now, isMilestone || p.Done == p.Total
	}
	s.Progress = p
	for _, waiting := range *m {
		if waiting.Done == 0 {
			waiting.since = now
		}
	}
	return s, isMilestone
}

// bars returns a line for each stage. As room gets short they lose the pace, and then the bar.
func (m meter) bars(columns int) []string {
	columns-- // some terminals wrap a line that is just full
	nameColumns := 0
	for _, s := range m {
		nameColumns = max(nameColumns, len(s.Stage))
	}
	room := columns - nameColumns - len(" [] 100%")
	hasPace := room >= paceColumns+shortestBar
	if hasPace {
		room -= paceColumns
	}
	lines := make([]string, len(m))
	for i, s := range m {
		line := fmt.Sprintf("%-*s", nameColumns, s.Stage)
		if length := min(room, longestBar); length >= shortestBar {
			filled := length * s.percent() / 100
			line += " [" + strings.Repeat("=", filled) + strings.Repeat("-", length-filled) + "]"
		}
		if line += fmt.Sprintf(" %3d%%", s.percent()); hasPace {
			line += "  " + s.pace()
		}
		lines[i] = strings.TrimRight(line[:min(len(line), columns)], " ")
	}
	return lines
}

func (s *stage) percent() int { return int(100 * s.Done / s.Total) }

// pace describes the stage's rate, and the time left or taken.
func (s *stage) pace() string {
	elapsed := s.moved.Sub(s.since)
	if s.Done == 0 || elapsed <= 0 {
		return ""
	}
	perSecond := float64(s.Done) / elapsed.Seconds()
	value, prefix := humanize.ComputeSI(max(perSecond, 1))
	rate := fmt.Sprintf("%.1f%s rows/s", value, prefix)
	if s.Done == s.Total {
		return rate + ", " + Duration(elapsed)
	}
	return fmt.Sprintf("%s, %s left", rate, Duration(time.Duration(float64(s.Total-s.Done)/perSecond*float64(time.Second))))
}
