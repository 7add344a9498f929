package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
)

const (
	// slowestTransfer, in bytes a second, is allowed for bytes that move out of sight.
	slowestTransfer = 256 << 10
	// socketBuffer is what an upload may have handed to the kernel and not yet sent.
	socketBuffer = 4 << 20
	// maxRenewals bounds the retries with credentials that were fetched again.
	maxRenewals = 3
)

// second is the unit of a new connection's default waits. Tests shorten it.
var second = time.Second

// retryPolicy bounds the retries of one request. The SDKs make none of their own.
type retryPolicy struct {
	retries int
	// countsThrottling is set if the user chose retries. Otherwise only total ends
	// the retries of a throttled request.
	countsThrottling bool
	// stall is how long an attempt may go without progress.
	stall, total, second time.Duration
}

func newRetryPolicy(s settings) (p retryPolicy, err error) {
	p.retries, p.second = 8, second
	if text := s["client_max_retries"]; text != "" {
		p.countsThrottling = true
		if p.retries, err = strconv.Atoi(text); err != nil || p.retries < 0 {
			return p, fmt.Errorf(`storage option "client_max_retries" must be a count, not %q`, text)
		}
	}
	if p.stall, err = s.duration("timeout", 30*p.second); err != nil {
		return p, err
	}
	p.total, err = s.duration("client_retry_timeout", 180*p.second)
	return p, err
}

// backoff returns the wait after some failures: from 50 ms, doubling up to 15 s.
func (p retryPolicy) backoff(failures int) time.Duration {
	most := min(p.second/20<<min(failures-1, 10), 15*p.second)
	return most/2 + rand.N(most/2)
}

// patience returns how long r may show no progress.
func (p retryPolicy) patience(r request) time.Duration {
	unseen := min(r.size, socketBuffer)
	if r.verb == verbCopy || r.verb == verbJoin {
		unseen = r.size
	}
	return p.stall + time.Duration(unseen/slowestTransfer)*p.second
}

// request names an operation for its error, and says how many bytes it writes.
type request struct {
	verb, key string
	size      int64
}

// failure says what to do about a failed attempt.
type failure int

const (
	final failure = iota
	transient
	throttled
	// expired calls for new credentials.
	expired
)

func failureOfStatus(status int) failure {
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return throttled
	case status == http.StatusUnauthorized:
		return expired
	case status == http.StatusRequestTimeout, status >= 500 && status != http.StatusNotImplemented:
		return transient
	}
	return final
}

// classify asks the wire first, and then the service.
func classify(to service, o *outcome, err error) failure {
	status := int(o.status.Load())
	if fetch, ok := errors.AsType[*credentialsError](err); ok {
		return fetch.failure()
	}
	switch {
	case errors.Is(err, errCannotCopy), status == http.StatusNotImplemented, o.unreachable.Load():
		return final
	case failureOfStatus(status) == throttled:
		return throttled
	case o.broken.Load():
		return transient
	}
	return max(failureOfStatus(status), to.classify(err))
}

// sendTo runs op until it succeeds, fails for good, or has used up the retryPolicy.
func (s *sender) sendTo(ctx context.Context, to service, r request, op func(context.Context) error) error {
	var deadline time.Time
	for attempts, counted, renewals := 1, 0, 0; ; attempts++ {
		if err := s.pacer.wait(ctx); err != nil {
			return err
		}
		o, err := s.attempt(ctx, r, op)
		switch _, bug := errors.AsType[*panics.Error](err); {
		case err == nil:
			return nil
		case bug:
			return fmt.Errorf("%s: %s", to.describe(r), s.redact(err))
		case ctx.Err() != nil:
			return ctx.Err()
		}
		f := classify(to, o, err)
		if f == final || f == expired && renewals == min(maxRenewals, s.retryPolicy.retries) {
			return fmt.Errorf("%s: %w", to.describe(r), to.explain(r, int(o.status.Load()), err))
		}
		switch f {
		case throttled:
			s.pacer.slowDown(time.Now())
		case expired:
			renewals++
			s.forgetCredentials()
		}
		if f != throttled || s.retryPolicy.countsThrottling {
			counted++
		}
		if attempts == 1 { // so that even a long first attempt is followed by another
			deadline = time.Now().Add(s.retryPolicy.total)
		}
		if counted > s.retryPolicy.retries || time.Now().After(deadline) {
			return fmt.Errorf("%s: %w after %d attempts: %s", to.describe(r), errclass.ErrGaveUp, attempts, s.redact(err))
		}
		wait := max(s.retryPolicy.backoff(attempts), time.Duration(o.retryAfter.Load())*s.retryPolicy.second)
		if err := sleep(ctx, min(wait, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// attempt runs op once, and cancels it if it stalls.
func (s *sender) attempt(ctx context.Context, r request, op func(context.Context) error) (*outcome, error) {
	o := &outcome{patience: s.retryPolicy.patience(r)}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, outcomeKey{}, o))
	defer cancel()
	o.watchdog = time.AfterFunc(o.patience, cancel)
	defer o.watchdog.Stop()
	err := panics.Catch(func() error { return op(ctx) })
	if err != nil && ctx.Err() != nil {
		o.broken.Store(true)
		err = fmt.Errorf("it made no progress for %s", o.patience)
	}
	return o, err
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
