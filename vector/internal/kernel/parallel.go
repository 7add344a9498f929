package kernel

import (
	"cmp"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// Parallel calls work with every number below n, on up to threads goroutines.
// An errgroup would start one for each number, even with one thread. A panic
// in any of them is raised in the caller's goroutine, where a step recovers it.
func Parallel(threads, n int, work func(i int)) {
	var next atomic.Int64
	drain := func() error {
		for i := next.Add(1); i <= int64(n); i = next.Add(1) {
			work(int(i - 1))
		}
		return nil
	}
	running := panics.NewGroup()
	for range min(threads, n) - 1 {
		running.Go(drain)
	}
	if err := cmp.Or(panics.Catch(drain), running.Wait()); err != nil {
		panic(err)
	}
}

// valuesPerTask are worth waking a thread for.
const valuesPerTask = 1 << 15

// Stretches divides n things, each of so many values, among up to threads goroutines.
func Stretches(threads, n, values int, work func(first, end int)) {
	tasks := max(min(threads, n, n*values/valuesPerTask), 1)
	Parallel(tasks, tasks, func(i int) { work(i*n/tasks, (i+1)*n/tasks) })
}
