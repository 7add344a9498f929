package store

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// renewed holds credentials, and fetches new ones in the background before they
// expire. The caches of the AWS and Google SDKs wait until the last seconds, have no
// time limit, and fail a request if one fetch fails.
type renewed[T any] struct {
	policy retryPolicy
	// fetch gives the zero time for credentials that do not expire.
	fetch func(context.Context) (_ T, expires time.Time, _ error)

	mu           sync.Mutex
	current      *T
	expires, due time.Time
	fetching     *fetched[T]
}

// fetched is the result of a fetch, once done is closed.
type fetched[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (r *renewed[T]) get(ctx context.Context) (none T, _ error) {
	r.mu.Lock()
	now, current := time.Now(), r.current
	if !r.expires.IsZero() && now.After(r.expires) {
		current = nil
	}
	if r.fetching == nil && (current == nil || !r.expires.IsZero() && now.After(r.due)) {
		r.fetching = &fetched[T]{done: make(chan struct{})}
		go r.renew(r.fetching)
	}
	f := r.fetching
	r.mu.Unlock()
	if current != nil {
		return *current, nil
	}
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (r *renewed[T]) renew(f *fetched[T]) {
	defer close(f.done)
	ctx, cancel := context.WithTimeout(context.Background(), 2*r.policy.stall)
	defer cancel()
	var expires time.Time
	err := panics.Catch(func() (err error) {
		f.value, expires, err = r.fetch(ctx)
		return err
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fetching = nil; err != nil {
		f.err = &credentialsError{err}
	} else {
		r.current, r.expires = &f.value, expires
	}
	// Five minutes ahead. After a failure, or the same credentials again, half of what is left.
	r.due = r.expires.Add(-min(300*r.policy.second, time.Until(r.expires)/2))
}

// forget drops credentials that the store has refused.
func (r *renewed[T]) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = nil
}

// credentialsError is a failure to fetch credentials, before the store was asked.
type credentialsError struct{ error }

func (e *credentialsError) Unwrap() error { return e.error }

// failure is final only if the issuer has answered, and refused.
func (e *credentialsError) failure() failure {
	if errors.Is(e.error, errclass.ErrNotFound) || errors.Is(e.error, fs.ErrPermission) { // from a namespace
		return final
	}
	status := 0
	var fromAWS interface{ HTTPStatusCode() int }
	if fromGoogle, ok := errors.AsType[*oauth2.RetrieveError](e.error); ok && fromGoogle.Response != nil {
		status = fromGoogle.Response.StatusCode
	} else if errors.As(e.error, &fromAWS) && classifyAWS(e.error) == final {
		status = fromAWS.HTTPStatusCode()
	}
	return failureOfIssuer(status)
}

// failureOfIssuer takes 0 for an issuer of credentials that did not answer.
func failureOfIssuer(status int) failure {
	if f := failureOfStatus(status); status >= 400 && (f == final || f == expired) {
		return final
	}
	return transient
}
