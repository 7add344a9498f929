// Package panics turns panics into errors. A panic can be recovered only in its
// own goroutine, so every goroutine that does work starts through this package.
package panics

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Error is a recovered panic. It is a bug, here or in a dependency, and says
// nothing about the input.
type Error struct {
	value any
	stack []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("internal error, please report it: %v\n%s", e.value, e.stack)
}

// From returns the error for a value that recover gave. An [Error] that was
// raised again keeps its first stack.
func From(value any) *Error {
	if e, ok := value.(*Error); ok {
		return e
	}
	return &Error{value, debug.Stack()}
}

// Recover stores a panic in err. It must be deferred.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = From(value)
	}
}

// RecoverIn is [Recover] for work on a file or column, which the error names.
func RecoverIn(err *error, format string, args ...any) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), From(value))
	}
}

// Catch calls work, and returns its error or its panic.
func Catch(work func() error) (err error) {
	defer Recover(&err)
	return work()
}

// Group is an [errgroup.Group] in which a panic is an error.
type Group struct {
	group *errgroup.Group
}

// NewGroup returns a group that cancels nothing.
func NewGroup() *Group { return &Group{new(errgroup.Group)} }

// WithContext is [errgroup.WithContext].
func WithContext(ctx context.Context) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return &Group{group}, ctx
}

// SetLimit is [errgroup.Group.SetLimit].
func (g *Group) SetLimit(n int) { g.group.SetLimit(n) }

// Go is [errgroup.Group.Go].
func (g *Group) Go(work func() error) { g.group.Go(func() error { return Catch(work) }) }

// Wait is [errgroup.Group.Wait].
func (g *Group) Wait() error { return g.group.Wait() }
