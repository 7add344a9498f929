package errclass

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// sentinels are the errors that errors.Is still finds after a runner.
var sentinels = []struct {
	name string
	err  error
}{
	{"unknown", ErrCommitUnknown},
	{"conflict", ErrConflict},
	{"incompatible", ErrIncompatible},
	{"not_found", ErrNotFound},
	{"cleaned_up", ErrCleanedUp},
	{"usage", ErrUsage},
	{"transient", ErrTransient},
	{"cancelled", context.Canceled},
	{"deadline", context.DeadlineExceeded},
	{"gave_up", ErrGaveUp},
	{"truncated", ErrTruncated},
	{"not_exist", fs.ErrNotExist},
	{"exist", fs.ErrExist},
	{"permission", fs.ErrPermission},
	{"no_space", syscall.ENOSPC},
	{"quota", syscall.EDQUOT},
	{"read_only", syscall.EROFS},
	{"unsupported", ErrUnsupported},
	{"too_few_rows", ErrTooFewRows},
}

var sealed = regexp.MustCompile(`\[lancebeam ([\w.]+) ([\w-]*)\]`)

// Seal returns an error whose text holds all that [Unseal] needs, however a
// runner quotes and wraps it. It returns nil for nil.
func Seal(err error) error {
	if err == nil {
		return nil
	}
	// The outcome of a step that met a conflict, for one, is known, and ErrTransient would put it in doubt.
	known := slices.ContainsFunc([]error{ErrCommitUnknown, ErrConflict, context.Canceled, ErrUsage},
		func(class error) bool { return errors.Is(err, class) })
	if Retryable(err) && !known {
		err = Mark(err, ErrTransient)
	}
	names := []string{"error"}
	for _, s := range sentinels {
		if errors.Is(err, s.err) {
			names = append(names, s.name)
		}
	}
	return fmt.Errorf("%w [lancebeam %s %s]", err, strings.Join(names, "."), base64.RawURLEncoding.EncodeToString([]byte(err.Error())))
}

// Unseal finds a worker's error in what a runner returned. Anything else is the
// runner's own fault, and counts as transient.
func Unseal(err error) error {
	if err == nil {
		return nil
	}
	matches := sealed.FindAllStringSubmatch(err.Error(), -1)
	if matches == nil {
		return Mark(err, ErrTransient)
	}
	match := matches[len(matches)-1] // a user's text, which comes first, could imitate one
	message, _ := base64.RawURLEncoding.DecodeString(match[2])
	cause, names := errors.New(string(message)), strings.Split(match[1], ".")
	for _, s := range sentinels {
		if slices.Contains(names, s.name) {
			cause = Mark(cause, s.err)
		}
	}
	return cause
}
