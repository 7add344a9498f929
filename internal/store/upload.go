package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

const (
	firstPartSize = 8 << 20
	// The part size doubles after this many parts, so that S3's 10,000 hold 2 TB.
	partsPerSize  = 1250
	partsInFlight = 3
	// abortTimeout bounds the clean-up that follows a failure or a cancellation.
	abortTimeout = 20 * time.Second
	// joinAllowance counts as the size of a request that joins parts, which can take minutes.
	joinAllowance = 128 << 20
)

// errUploadGone says that an upload was completed already, or aborted by the bucket's rules.
var errUploadGone = errors.New("the store no longer has the upload")

// multipart builds one object from parts, which count from 0 and may arrive in
// any order. A part's token stands for it in complete.
type multipart interface {
	upload(ctx context.Context, part int, data []byte) (token string, err error)
	copy(ctx context.Context, part int, from span) (token string, err error)
	// complete and abort make their own retries.
	complete(ctx context.Context, tokens []string, size int64) error
	abort(ctx context.Context)
}

// upload is a multipart with retries.
type upload struct {
	bucket *bucket
	key    string
	parts  multipart

	mu     sync.Mutex
	tokens map[int]string
	size   int64
}

func (b *bucket) startUpload(ctx context.Context, key string) (*upload, error) {
	u := &upload{bucket: b, key: key, tokens: map[int]string{}}
	return u, b.send(ctx, request{"write", key, 0}, func(ctx context.Context) (err error) {
		u.parts, err = b.api.begin(ctx, key)
		return err
	})
}

func (u *upload) add(ctx context.Context, r request, part int, op func(context.Context) (string, error)) error {
	return u.bucket.send(ctx, r, func(ctx context.Context) error {
		token, err := op(ctx)
		if err != nil {
			return err
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.tokens[part], u.size = token, u.size+r.size
		return nil
	})
}

func (u *upload) addBytes(ctx context.Context, part int, data []byte) error {
	return u.add(ctx, request{"write", u.key, int64(len(data))}, part, func(ctx context.Context) (string, error) {
		return u.parts.upload(ctx, part, data)
	})
}

func (u *upload) addCopy(ctx context.Context, part int, from span) error {
	return u.add(ctx, request{verbCopy, u.key, from.size}, part, func(ctx context.Context) (string, error) {
		return u.parts.copy(ctx, part, from)
	})
}

func (u *upload) complete(ctx context.Context) error {
	tokens := make([]string, len(u.tokens))
	for part, token := range u.tokens {
		tokens[part] = token
	}
	return u.parts.complete(ctx, tokens, u.size)
}

// abort also works once ctx is cancelled.
func (u *upload) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	u.parts.abort(ctx)
}

// bucketWriter sends a small file in one request, and a large one in parts while
// the caller goes on writing.
type bucketWriter struct {
	bucket *bucket
	key    string
	ctx    context.Context
	cancel context.CancelFunc

	buf    []byte
	spare  chan []byte
	upload *upload
	parts  int
	// sending ends when a part fails.
	sending context.Context
	group   *panics.Group
	err     error
}

func (b *bucket) Create(ctx context.Context, key string, _ Durability) (Writer, error) {
	if err := b.checkKey(key); err != nil {
		return nil, err
	}
	w := &bucketWriter{bucket: b, key: key, spare: make(chan []byte, partsInFlight+1)}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.group, w.sending = panics.WithContext(w.ctx)
	w.group.SetLimit(partsInFlight)
	return w, nil
}

func (w *bucketWriter) partSize() int {
	if w.bucket.parts.equal {
		return 4 * firstPartSize
	}
	return firstPartSize << (w.parts / partsPerSize)
}

func (w *bucketWriter) Write(data []byte) (written int, _ error) {
	for w.err == nil && written < len(data) {
		if len(w.buf) == w.partSize() {
			w.err = w.sendPart()
			continue
		}
		n := min(len(data)-written, w.partSize()-len(w.buf))
		if need := len(w.buf) + n; need > cap(w.buf) {
			// Only the first part may turn out to be small.
			w.buf = append(make([]byte, 0, min(w.partSize(), 4*need+w.parts*firstPartSize)), w.buf...)
		}
		w.buf = append(w.buf, data[written:written+n]...)
		written += n
	}
	return written, w.err
}

func (w *bucketWriter) sendPart() error {
	if w.upload == nil {
		u, err := w.bucket.startUpload(w.ctx, w.key)
		if err != nil {
			return err
		}
		w.upload = u
	}
	if w.sending.Err() != nil {
		return w.wait()
	}
	part, data := w.parts, w.buf
	w.group.Go(func() error {
		err := w.upload.addBytes(w.sending, part, data)
		w.spare <- data[:0]
		return err
	})
	w.parts++
	select {
	case w.buf = <-w.spare:
	default:
		w.buf = nil
	}
	return nil
}

// wait returns the first failure of a part.
func (w *bucketWriter) wait() error {
	if err := w.group.Wait(); err != nil {
		return err
	}
	return w.ctx.Err()
}

func (w *bucketWriter) Commit() error {
	if w.err == nil {
		w.err = w.finish()
	}
	err := w.err
	if err == nil {
		w.upload = nil
	}
	w.Abort()
	return err
}

func (w *bucketWriter) finish() error {
	if w.upload == nil {
		return w.bucket.Put(w.ctx, w.key, w.buf)
	}
	if err := cmp.Or(w.sendPart(), w.wait()); err != nil {
		return err
	}
	return w.upload.complete(w.ctx)
}

func (w *bucketWriter) Abort() {
	w.cancel()
	_ = w.group.Wait()
	if w.upload != nil {
		w.upload.abort(w.ctx)
	}
	w.upload, w.buf, w.spare = nil, nil, nil
	if w.err == nil {
		w.err = fs.ErrClosed
	}
}
