// Package failure sorts errors by what the user should do next, and carries
// them through runners, which pass on only text.
package failure

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"syscall"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

var (
	// ErrUsage marks a call that is wrong whatever the table holds.
	ErrUsage = errors.New("wrong call")
	// ErrPassing marks a fault of the moment, which a rerun may not meet.
	ErrPassing = errors.New("passing fault")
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

// classes are the ones that survive a runner. A later one does not hide an earlier.
var classes = []struct {
	name string
	err  error
}{
	{"unknown", lance.ErrCommitUnknown},
	{"conflict", lance.ErrConflict},
	{"cancelled", context.Canceled},
	{"usage", ErrUsage},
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

var sealed = regexp.MustCompile(`\[lancebeam (\w+) ([\w-]*)\]`)

// Seal returns an error whose text holds all that [Unseal] needs, however a
// runner quotes and wraps it.
func Seal(err error) error {
	class := "final"
	if Curable(err) {
		class = "passing"
	}
	for _, c := range classes {
		if errors.Is(err, c.err) {
			class = c.name
			break
		}
	}
	return fmt.Errorf("%w [lancebeam %s %s]", err, class, base64.RawURLEncoding.EncodeToString([]byte(err.Error())))
}

// Unseal finds a worker's error in what a runner returned. Anything else is the
// runner's own fault, and counts as passing.
func Unseal(err error) error {
	if err == nil {
		return nil
	}
	matches := sealed.FindAllStringSubmatch(err.Error(), -1)
	if matches == nil {
		return Mark(err, ErrPassing)
	}
	match := matches[len(matches)-1] // a user's text, which comes first, could imitate one
	message, _ := base64.RawURLEncoding.DecodeString(match[2])
	cause := errors.New(string(message))
	if match[1] == "passing" {
		return Mark(cause, ErrPassing)
	}
	for _, c := range classes {
		if c.name == match[1] {
			return Mark(cause, c.err)
		}
	}
	return cause
}
