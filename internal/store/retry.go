package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
)

const (
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 15 * time.Second
	// slowestTransfer, in bytes a second, extends the timeout of a large request.
	slowestTransfer = 256 << 10
)

// retryPolicy bounds the retries of one request. The SDKs make none of their own.
type retryPolicy struct {
	retries        int
	attempt, total time.Duration
}

func newRetryPolicy(s settings) (p retryPolicy, err error) {
	p.retries = 8
	if text := s["client_max_retries"]; text != "" {
		if p.retries, err = strconv.Atoi(text); err != nil || p.retries < 0 {
			return p, fmt.Errorf(`storage option "client_max_retries" must be a count, not %q`, text)
		}
	}
	if p.attempt, err = s.duration("timeout", 30*time.Second); err != nil {
		return p, err
	}
	p.total, err = s.duration("client_retry_timeout", 3*time.Minute)
	return p, err
}

// request names an operation for its error, and says how many bytes it moves.
type request struct {
	verb, key string
	size      int64
}

// transient matches the errors that S3 asks clients to retry whatever their status.
var transient = regexp.MustCompile(`api error (InternalError|SlowDown|RequestTimeout|ConditionalRequestConflict|OperationAborted)\b`)

// send runs op until it succeeds, fails for good, or has used up b's retryPolicy.
func (b *bucket) send(ctx context.Context, r request, op func(context.Context) error) error {
	if err := b.checkKey(r.key); err != nil {
		return err
	}
	timeout := b.retryPolicy.attempt + time.Duration(r.size/slowestTransfer)*time.Second
	start, backoff := time.Now(), firstBackoff
	for attempt := 1; ; attempt++ {
		o := new(outcome)
		attemptCtx, cancel := context.WithTimeout(context.WithValue(ctx, outcomeKey{}, o), timeout)
		err := panics.Catch(func() error { return op(attemptCtx) })
		late := attemptCtx.Err() != nil
		cancel()
		switch _, bug := errors.AsType[*panics.Error](err); {
		case err == nil:
			return nil
		case bug:
			return fmt.Errorf("%s %s: %s", r.verb, b.root.Join(r.key), b.redact(err))
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errCannotCopy), !late && !o.transient() && !transient.MatchString(err.Error()):
			return b.explain(r, int(o.status.Load()), err)
		case attempt > b.retryPolicy.retries || time.Since(start) > b.retryPolicy.total:
			return fmt.Errorf("%s %s: %w after %d attempts: %s", r.verb, b.root.Join(r.key), errclass.ErrGaveUp, attempt, b.redact(err))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

func (o *outcome) transient() bool {
	status := o.status.Load()
	return o.broken.Load() || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented
}

// explain turns an SDK's error into one of ours. The original is not wrapped,
// because it may hold a secret.
func (b *bucket) explain(r request, status int, err error) error {
	text := b.redact(err)
	switch {
	case errors.Is(err, errclass.ErrTruncated) || errors.Is(err, errCannotCopy):
	case status == http.StatusRequestedRangeNotSatisfiable:
		err = errclass.ErrTruncated
	case status == http.StatusNotFound && (strings.Contains(text, "NoSuchBucket") || strings.Contains(text, "ContainerNotFound")):
		err = fmt.Errorf("the bucket is missing: %w", fs.ErrNotExist)
	case status == http.StatusNotFound:
		err = fs.ErrNotExist
	case status == http.StatusPreconditionFailed && r.verb == verbCreate, strings.Contains(text, "BlobAlreadyExists"):
		err = fs.ErrExist
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		err = fmt.Errorf("%w: %s", fs.ErrPermission, text)
	case status == http.StatusNotImplemented && r.verb == verbCopy:
		err = errCannotCopy
	default:
		err = errors.New(text)
	}
	return fmt.Errorf("%s %s: %w", r.verb, b.root.Join(r.key), err)
}

var signature = regexp.MustCompile(`(?i)\bsig=[^&\s"]+`)

// redact returns err as one short line without secrets.
func (b *bucket) redact(err error) string {
	text := signature.ReplaceAllString(err.Error(), "sig=[secret]")
	for _, value := range b.secrets {
		if value != "" {
			text = strings.ReplaceAll(text, value, "[secret]")
		}
	}
	return fmt.Sprintf("%.600s", strings.Join(strings.Fields(text), " "))
}
