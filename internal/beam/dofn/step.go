package dofn

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/version"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// CounterNamespace holds a Beam counter of rows for each stage of a job.
const CounterNamespace = "lancebeam"

func init() {
	register.Emitter2[string, []byte]()
}

// Step is the DoFn of a job's step. A local runner gives it one element at a time, so there
// it hands each to the process's pool and goes on to the next. On a cluster the
// runner supplies the parallelism, and it waits for each.
type Step struct {
	Name string
	Job  []byte
	Run  engine.Config
	// Release is that of the program which submitted the job. Elements have no format number of their own.
	Release string

	work   Work
	bundle *bundle
}

// bundle collects the outcome of work under way. Only the bundle's own
// goroutine may emit or touch Beam's counters.
type bundle struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup

	mu     sync.Mutex
	output []Element
	counts map[string]int64
}

func (fn *Step) step() *Step { return fn }

// TestHook lets a test replace the work of each step that is set up in this process.
var TestHook atomic.Pointer[func(step string, work Work) Work]

// Setup finds the step's function by its name.
func (fn *Step) Setup() (err error) {
	if fn.Release != version.Number {
		return errclass.Seal(fmt.Errorf("the worker binary is lancebeam %s, but %s submitted the job: use one release for both", version.Number, fn.Release))
	}
	bind := steps[fn.Name]
	if bind == nil {
		return errclass.Seal(fmt.Errorf("the worker binary has no step %q: it is not the program that submitted the job", fn.Name))
	}
	fn.work, err = bind(fn.Job)
	if hook := TestHook.Load(); hook != nil {
		fn.work = (*hook)(fn.Name, fn.work)
	}
	return err
}

// StartBundle forgets the last bundle.
func (fn *Step) StartBundle(ctx context.Context, _ func(string, []byte)) {
	fn.bundle = &bundle{counts: map[string]int64{}}
	fn.bundle.ctx, fn.bundle.fail = context.WithCancelCause(ctx)
}

// ProcessElement starts the work on an element.
func (fn *Step) ProcessElement(ctx context.Context, _ string, value []byte, emit func(string, []byte)) error {
	return fn.process(ctx, value, lance.Claim{}, emit)
}

func (fn *Step) process(ctx context.Context, value []byte, claim lance.Claim, emit func(string, []byte)) error {
	b := fn.bundle
	release, err := pool.Acquire(b.ctx, fn.Run.Limits)
	if err != nil {
		return b.drain(ctx, emit)
	}
	b.running.Go(func() {
		defer release()
		b.run(fn, value, claim)
	})
	if fn.Run.Cluster {
		return b.drain(ctx, emit)
	}
	b.flush(ctx, emit)
	return nil
}

// FinishBundle waits for the work under way.
func (fn *Step) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
	defer fn.bundle.fail(nil)
	return fn.bundle.drain(ctx, emit)
}

// Teardown stops what a failure elsewhere in the bundle left running.
func (fn *Step) Teardown() {
	if fn.bundle != nil {
		fn.bundle.fail(nil)
		fn.bundle.running.Wait()
	}
}

func (b *bundle) run(fn *Step, value []byte, claim lance.Claim) {
	err := fn.Run.Do(b.ctx, b.count, func(ctx context.Context) error {
		output, err := fn.work(ctx, value, claim)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.output = append(b.output, output...)
		return err
	})
	if err != nil {
		b.fail(err)
	}
}

func (b *bundle) count(stage string, rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[stage] += rows
}

// drain waits for all work under way, and emits its output or returns its error.
func (b *bundle) drain(ctx context.Context, emit func(string, []byte)) error {
	b.running.Wait()
	if err := context.Cause(b.ctx); err != nil {
		return errclass.Seal(err)
	}
	b.flush(ctx, emit)
	return nil
}

func (b *bundle) flush(ctx context.Context, emit func(string, []byte)) {
	b.mu.Lock()
	output, counts := b.output, b.counts
	b.output, b.counts = nil, map[string]int64{}
	b.mu.Unlock()
	for stage, rows := range counts {
		beam.NewCounter(CounterNamespace, stage).Inc(ctx, rows)
	}
	for _, e := range output {
		emit(e.key, e.value)
	}
}
