// Command timeline reads an execution trace, and works out how long the job would take on more cores.
//
//	timeline TRACE
//
// The job must have run with a thread for each of those cores. The operating system then
// shares the real ones evenly among the goroutines that have work, so each stretch of the
// trace shows how many cores it could have used.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/exp/trace"
)

const (
	manyCores = 64
	module    = "github.com/lancebeam/lancebeam/"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: timeline TRACE")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	events, err := trace.NewReader(bufio.NewReader(file))
	if err != nil {
		return err
	}
	t := newTimeline(runtime.NumCPU())
	for {
		e, err := events.ReadEvent()
		if errors.Is(err, io.EOF) {
			return json.NewEncoder(os.Stdout).Encode(t.report())
		} else if err != nil {
			return err
		}
		if e.Kind() != trace.EventStateTransition || e.StateTransition().Resource.Kind != trace.ResourceGoroutine {
			continue
		}
		change := e.StateTransition()
		var stack []string
		for frame := range change.Stack.Frames() {
			stack = append(stack, frame.Func)
		}
		_, to := change.Goroutine()
		t.set(float64(e.Time())/1e9, change.Resource.Goroutine(), to, stack)
	}
}

type activity int

const (
	blocked activity = iota
	working
	syncing
	// background is the runtime's own goroutines, which never hold a job up by themselves.
	background
)

func activityOf(state trace.GoState, stack []string) activity {
	outermost := ""
	if len(stack) > 0 {
		outermost = stack[len(stack)-1]
	}
	switch {
	case strings.HasPrefix(outermost, "runtime") && outermost != "runtime.main", strings.HasPrefix(outermost, "os/signal."):
		return background
	case state == trace.GoSyscall && slices.Contains(stack, "os.(*File).Sync"):
		return syncing
	case state == trace.GoRunnable || state.Executing():
		return working
	}
	return blocked
}

// Report is in seconds.
type Report struct {
	// Work is the time on one core, and OnManyCores that on 64. Neither includes Disk.
	Work        float64 `json:"work"`
	OnManyCores float64 `json:"on_many_cores"`
	// Serial is the time in which at most one goroutine has work.
	Serial float64 `json:"serial"`
	// Disk is the time in which the job only waits for files to be synced.
	Disk float64 `json:"disk"`
	// Largest has the functions that take the most of OnManyCores beyond their even share.
	Largest []Cost `json:"largest"`
}

// Cost is a function of ours, and the seconds that it would leave cores idle.
type Cost struct {
	Function string  `json:"function"`
	Seconds  float64 `json:"seconds"`
}

type timeline struct {
	Report
	cores  int
	now    float64
	states map[trace.GoID]activity
	counts [background + 1]int
	// idle is the time lost to idle cores that no function has been charged for yet.
	idle  float64
	costs map[string]float64
}

func newTimeline(cores int) *timeline {
	return &timeline{cores: cores, states: map[trace.GoID]activity{}, costs: map[string]float64{}}
}

// set records a goroutine's new state. Its stack may be empty.
func (t *timeline) set(now float64, id trace.GoID, state trace.GoState, stack []string) {
	if len(t.states) > 0 {
		t.pass(now - t.now)
	}
	t.now = now
	if i := slices.IndexFunc(stack, func(f string) bool { return strings.HasPrefix(f, module) }); i >= 0 {
		t.costs[strings.TrimPrefix(stack[i], module)] += t.idle
		t.idle = 0
	}
	if before := t.states[id]; before != background {
		t.states[id] = activityOf(state, stack)
		t.counts[before]--
		t.counts[t.states[id]]++
	}
}

func (t *timeline) pass(seconds float64) {
	n := t.counts[working]
	if n == 0 && t.counts[syncing] > 0 {
		t.Disk += seconds
		return
	}
	if n <= 1 {
		n, t.Serial = 1, t.Serial+seconds
	}
	work := seconds * float64(min(n, t.cores))
	t.Work, t.OnManyCores = t.Work+work, t.OnManyCores+work/float64(min(n, manyCores))
	t.idle += work/float64(min(n, manyCores)) - work/manyCores
}

func (t *timeline) report() Report {
	names := slices.SortedFunc(maps.Keys(t.costs), func(a, b string) int { return cmp.Compare(t.costs[b], t.costs[a]) })
	for _, name := range names[:min(len(names), 8)] {
		t.Largest = append(t.Largest, Cost{name, t.costs[name]})
	}
	return t.Report
}
