// Package storetest makes operations on a store fail, for tests of what survives that.
package storetest

import (
	"errors"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/internal/store"
)

// ErrInjected is the error of every fault.
var ErrInjected = errors.New("injected fault")

// Refused fails an operation before it has any effect.
func Refused(*Op, func() error) error { return ErrInjected }

// ReplyLost lets an operation take effect, and then reports failure.
func ReplyLost(_ *Op, proceed func() error) error {
	_ = proceed()
	return ErrInjected
}

// CutShort fails a ranged read or a streamed write halfway. It refuses the other
// operations, which happen whole or not at all.
func CutShort(op *Op, proceed func() error) error {
	if op.Kind != OpRead && op.Kind != OpWrite {
		return ErrInjected
	}
	op.Data = op.Data[:len(op.Data)/2]
	return ReplyLost(op, proceed)
}

// AtNth passes the nth operation under a path, counting from 1, to fault. With
// n = 0 it only counts. stop ends that, and returns how many operations there were.
func AtNth(under store.Path, n int, fault Hook) (stop func() (operations int)) {
	var count atomic.Int64
	end := Intercept(under, func(op *Op, proceed func() error) error {
		if count.Add(1) == int64(n) {
			return fault(op, proceed)
		}
		return proceed()
	})
	return func() int {
		end()
		return int(count.Load())
	}
}
