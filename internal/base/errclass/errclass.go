// Package errclass sorts errors by what the user should do next, and carries
// them through runners, which pass on only text.
package errclass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

var (
	// ErrUsage marks a call that is wrong whatever the table holds.
	ErrUsage = errors.New("wrong call")
	// ErrPassing marks a fault of the moment, which a rerun may not meet.
	ErrPassing = errors.New("passing fault")
	// ErrCleanedUp is public as splits.ErrCleanedUp.
	ErrCleanedUp = errors.New("has been cleaned up")
)

// marked is an error that also matches a class, without saying so.
type marked struct {
	error
	class error
}

func (m marked) Unwrap() []error { return []error{m.error, m.class} }

// Mark makes errors.Is(err, class) true, and leaves the message as it is.
func Mark(err, class error) error {
	if err == nil {
		return nil
	}
	return marked{err, class}
}

// Usagef returns an error marked [ErrUsage].
func Usagef(format string, args ...any) error { return Mark(fmt.Errorf(format, args...), ErrUsage) }

// Conflictf returns an error marked [lance.ErrConflict].
func Conflictf(format string, args ...any) error {
	return Mark(fmt.Errorf(format, args...), lance.ErrConflict)
}

// Curable reports whether running the same job again may succeed, so that its
// finished work is worth keeping.
func Curable(err error) bool {
	for _, passing := range []error{
		ErrPassing, lance.ErrConflict, lance.ErrCommitUnknown, context.Canceled, context.DeadlineExceeded,
		store.ErrGaveUp, io.ErrShortWrite, fs.ErrPermission, // credentials expire
		syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ESTALE,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}
