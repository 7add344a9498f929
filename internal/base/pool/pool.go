// Package pool bounds the heavy work of a process, and shares its memory budget
// among the pieces of work that run at once.
package pool

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

const (
	// MinMemory is the smallest budget that a job can work in.
	MinMemory = 128 << 20
	// defaultPerThread is enough for every step to run at full speed.
	defaultPerThread = 1 << 30
	// overhead is for the program itself and the runner.
	overhead = 64 << 20
	minShare = 32 << 20
	// ampleShare is enough that a step rarely has to spill.
	ampleShare = 128 << 20
)

// Limits is what one process may use. A zero field means the machine's default,
// which is worked out where the work runs.
type Limits struct {
	Memory  int64 `json:"memory,omitempty"`
	Threads int   `json:"threads,omitempty"`
	// Waits says that the work spends time waiting for a remote store, so that
	// more of it should run at once than there are threads.
	Waits bool `json:"waits,omitempty"`
}

// Check refuses limits that no job can work in.
func (l Limits) Check() error {
	if l.Threads < 0 {
		return fmt.Errorf("threads must be positive, not %d", l.Threads)
	}
	if l.Memory != 0 && l.Memory < MinMemory {
		return fmt.Errorf("a memory budget of %s is too small: the least is %s",
			humanize.IBytes(uint64(max(l.Memory, 0))), humanize.IBytes(MinMemory))
	}
	return nil
}

// Resolve fills in this machine's defaults, and uses fewer threads where the
// memory would not go round.
func (l Limits) Resolve() Limits {
	if l.Threads == 0 {
		l.Threads = runtime.GOMAXPROCS(0) // which respects a container's CPU limit
	}
	if l.Memory == 0 {
		l.Memory = max(min(availableMemory()/2, int64(l.Threads)*defaultPerThread), MinMemory)
	}
	l.Threads = int(max(min(int64(l.Threads), l.usable()/minShare), 1))
	return l
}

// Enforce makes the Go runtime keep the whole process within l. It is for a
// process that does nothing else.
func (l Limits) Enforce() {
	if l.Threads > 0 {
		runtime.GOMAXPROCS(l.Threads)
	}
	debug.SetMemoryLimit(l.Resolve().Memory - overhead*3/4)
}

// Share returns the bytes that one piece of work may hold.
func (l Limits) Share() int64 {
	return l.Resolve().usable() / int64(l.atOnce())
}

// atOnce returns how many pieces of work may run together.
func (l Limits) atOnce() int {
	if l = l.Resolve(); l.Waits {
		return max(l.Threads, min(2*l.Threads, int(l.usable()/ampleShare)))
	}
	return l.Threads
}

// usable leaves the garbage collector a third of the budget to work in.
func (l Limits) usable() int64 { return (l.Memory - overhead) * 2 / 3 }

// busy counts the pieces of work of every job in the process, under the lock of
// changed. It is no semaphore.Weighted, because each job brings its own limit.
var (
	busy    int
	changed = sync.NewCond(new(sync.Mutex))
)

// Acquire waits until fewer pieces of work run in this process than l allows.
// Work that holds a slot must not wait for another.
func Acquire(ctx context.Context, l Limits) (release func(), err error) {
	stop := context.AfterFunc(ctx, func() { wake(0) })
	defer stop()
	changed.L.Lock()
	defer changed.L.Unlock()
	for atOnce := l.atOnce(); ctx.Err() == nil; changed.Wait() {
		if busy < atOnce {
			busy++
			return sync.OnceFunc(func() { wake(1) }), nil
		}
	}
	return nil, context.Cause(ctx)
}

// reserved is the bytes that [Reserve] has given out, under the lock of changed.
var reserved int64

// Reservable returns the most that [Reserve] can give. The rest is for the reads
// and writes of the work that runs meanwhile.
func (l Limits) Reservable() int64 { return l.Resolve().usable() / 4 * 3 }

// Reserve waits for memory that may be more than one piece of work's share. It is for
// steps that hold little else, and whose like are all that runs beside them. Work
// that holds a reservation must not wait for another, nor for a slot.
func Reserve(ctx context.Context, l Limits, bytes int64) (release func(), err error) {
	stop := context.AfterFunc(ctx, func() { wake(0) })
	defer stop()
	changed.L.Lock()
	defer changed.L.Unlock()
	for most := l.Reservable(); ctx.Err() == nil; changed.Wait() {
		if reserved == 0 || reserved+bytes <= most {
			reserved += bytes
			return sync.OnceFunc(func() {
				changed.L.Lock()
				defer changed.L.Unlock()
				reserved -= bytes
				changed.Broadcast()
			}), nil
		}
	}
	return nil, context.Cause(ctx)
}

// wake gives some slots back, and has all who wait look again.
func wake(freed int) {
	changed.L.Lock()
	defer changed.L.Unlock()
	busy -= freed
	changed.Broadcast()
}

// Map runs work on every input, as many at once as l allows, and returns the
// results in order. The first error stops the rest, and unlike in an errgroup it
// does so before its slot can go to the next input.
func Map[In, Out any](ctx context.Context, l Limits, inputs []In, work func(context.Context, In) (Out, error)) ([]Out, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	results := make([]Out, len(inputs))
	var running sync.WaitGroup
	for i, in := range inputs {
		release, err := Acquire(ctx, l)
		if err != nil {
			break
		}
		running.Go(func() {
			defer release()
			if err := panics.Catch(func() (err error) {
				results[i], err = work(ctx, in)
				return err
			}); err != nil {
				stop(err)
			}
		})
	}
	running.Wait()
	return results, context.Cause(ctx)
}
