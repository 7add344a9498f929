// Package errclass sorts errors by what the user should do next, and carries
// them through runners, which pass on only text.
package errclass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// The module's sentinel errors. Package lanceio explains those that are public.
var (
	ErrNotFound      = errors.New("not found")
	ErrConflict      = errors.New("conflict with another writer")
	ErrIncompatible  = errors.New("another writer made an incompatible change")
	ErrCommitUnknown = errors.New("the outcome of the commit is unknown")
	ErrCleanedUp     = errors.New("has been cleaned up")
	// ErrUsage marks a call that is wrong whatever the table holds.
	ErrUsage = errors.New("wrong call")
	// ErrTransient marks a fault that a rerun may not meet.
	ErrTransient = errors.New("transient fault")
	// ErrGaveUp marks a request to a store that failed on every retry.
	ErrGaveUp = errors.New("gave up")
	// ErrTruncated marks a read that reaches past the end of a file.
	ErrTruncated = errors.New("file is truncated")
	// ErrUnsupported marks an index that may well be right, but that we cannot read or check.
	ErrUnsupported = errors.New("not supported")
	// ErrTooFewRows marks a training that more rows would let succeed.
	ErrTooFewRows = errors.New("too few rows to train on")
	// ErrResumable marks a failure that left finished work for a rerun.
	ErrResumable = errors.New("finished work was kept")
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

// Conflictf returns an error marked [ErrConflict].
func Conflictf(format string, args ...any) error {
	return Mark(fmt.Errorf(format, args...), ErrConflict)
}

// Retryable reports whether running the same job again may succeed, so that its
// finished work is worth keeping.
func Retryable(err error) bool {
	for _, transient := range []error{
		ErrTransient, ErrConflict, ErrCommitUnknown, context.Canceled, context.DeadlineExceeded,
		ErrGaveUp, io.ErrShortWrite, fs.ErrPermission, // credentials expire
	} {
		if errors.Is(err, transient) {
			return true
		}
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && !slices.Contains(permanent, errno)
}

// permanent are the system's errors that are about a name or a file. The rest are about
// a disk, a mount or the process, and may pass.
var permanent = []syscall.Errno{
	syscall.ENOENT, syscall.EEXIST, syscall.ENOTDIR, syscall.EISDIR, syscall.ENOTEMPTY, syscall.ENAMETOOLONG,
	syscall.ELOOP, syscall.EILSEQ, syscall.EINVAL, syscall.ESPIPE, syscall.ENXIO,
}
