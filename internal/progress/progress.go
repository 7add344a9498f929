// Package progress carries counts of finished work from wherever it is done to
// whoever shows them.
package progress

import "context"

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
