package dofn

import (
	"context"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Retrier stands in for a runner that repeats work. It may call attempt any
// number of times, also at once. The output of the last to succeed is emitted.
type Retrier func(step string, attempt func() error) error

var retrier atomic.Pointer[Retrier]

// Retry is for tests: until stop is called, every element of every step in this
// process goes through r.
func Retry(r Retrier) (stop func()) {
	retrier.Store(&r)
	return func() { retrier.Store(nil) }
}

func (fn *Step) attempt(ctx context.Context, value []byte, claim lance.Claim) ([]element, error) {
	retry := retrier.Load()
	if retry == nil {
		return fn.work(ctx, value, claim)
	}
	var last atomic.Value
	err := (*retry)(fn.Name, func() error {
		output, err := fn.work(ctx, value, claim)
		if err == nil {
			last.Store(output)
		}
		return err
	})
	output, _ := last.Load().([]element)
	return output, err
}
