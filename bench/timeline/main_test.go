package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/exp/trace"
)

func TestAJobOfThreeStages(t *testing.T) {
	line := newTimeline(2)
	line.set(0, 100, trace.GoRunnable, []string{"runtime.gcBgMarkWorker"})
	line.set(0, 0, trace.GoRunning, []string{"main.main", "runtime.main"})
	// One goroutine plans for a second, and then 32 share the two cores for 16.
	line.set(1, 0, trace.GoWaiting, []string{module + "plan"})
	for id := range trace.GoID(32) {
		line.set(1, id+1, trace.GoRunnable, nil)
	}
	for id := range trace.GoID(32) {
		line.set(17, id+1, trace.GoNotExist, []string{module + "sort"})
	}
	line.set(17, 0, trace.GoSyscall, []string{"syscall.Fsync", "os.(*File).Sync"})
	line.set(20, 0, trace.GoNotExist, nil)

	assert.Equal(t, Report{
		Work: 33, OnManyCores: 2, Serial: 1, Disk: 3, Largest: []Cost{{"plan", 63.0 / 64}, {"sort", 0.5}},
	}, line.report())
}
