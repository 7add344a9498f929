// Package progress carries counts of finished work from wherever it is done to
// whoever shows them.
package progress

import (
	"context"
	"sync"
)

// Stage is one phase of a job, with the number of rows that it will handle.
type Stage struct {
	Name  string
	Total int64
}

type listenerKey struct{}

// Listen returns a context in which [Add] calls add, perhaps from many goroutines.
func Listen(ctx context.Context, add func(stage string, rows int64)) context.Context {
	return context.WithValue(ctx, listenerKey{}, add)
}

// Add reports that a stage has handled more rows.
func Add(ctx context.Context, stage string, rows int64) {
	if add, ok := ctx.Value(listenerKey{}).(func(string, int64)); ok {
		add(stage, rows)
	}
}

type advanceKey struct{}

// Track serves a stage that goes over its rows many times. In the context that
// it returns, [Advance] reports shares of the stage, and end reports the rest.
func Track(ctx context.Context, stage Stage) (_ context.Context, end func()) {
	var mu sync.Mutex
	left := stage.Total
	advance := func(share float64) {
		mu.Lock()
		defer mu.Unlock()
		rows := min(int64(share*float64(stage.Total)), left)
		left -= rows
		Add(ctx, stage.Name, rows)
	}
	return context.WithValue(ctx, advanceKey{}, advance), func() { advance(1) }
}

// Part returns a context for work that is the given share of the work of ctx.
func Part(ctx context.Context, share float64) context.Context {
	return context.WithValue(ctx, advanceKey{}, func(done float64) { Advance(ctx, share*done) })
}

// Advance reports that a further share, from 0 to 1, of the work of ctx is done.
func Advance(ctx context.Context, share float64) {
	if advance, ok := ctx.Value(advanceKey{}).(func(float64)); ok {
		advance(share)
	}
}
