package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"gocloud.dev/blob"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

const (
	// parallelRequests bounds the requests of one operation that carry no data.
	parallelRequests = 16

	verbCreate = "create"
	verbCopy   = "copy into"
)

// listPage is how many objects one request lists.
var listPage = 1000

// bucket is an object store. It reads, lists and deletes through gocloud, and
// writes through the provider's own client: gocloud has no server-side join, and
// may split a conditional write into several requests.
type bucket struct {
	root        Path
	secrets     settings
	retryPolicy retryPolicy

	blobs  *blob.Bucket
	writes writeAPI
	parts  partRules
	// reserved holds further characters that gocloud would rewrite in a key.
	reserved string
}

// writeAPI is a provider's way to write. Each call is one attempt.
type writeAPI interface {
	put(ctx context.Context, key string, data []byte, ifAbsent bool) error
	begin(ctx context.Context, key string) (multipart, error)
}

var rewrittenByGocloud = regexp.MustCompile(`[\x00-\x1f]|\.\./|__0x[0-9a-fA-F]+__`)

// checkKey refuses a name under which we and Lance would find different objects.
func (b *bucket) checkKey(key string) error {
	if !utf8.ValidString(key) || rewrittenByGocloud.MatchString(key) || strings.ContainsAny(key, b.reserved) {
		return fmt.Errorf("the name %q has characters that cannot be used in %s", key, b.root)
	}
	return nil
}

type bucketFile struct {
	bucket *bucket
	key    string
	// size is known after any request, and until then is negative.
	size atomic.Int64
}

func (b *bucket) Open(_ context.Context, key string) (File, error) {
	f := &bucketFile{bucket: b, key: key}
	f.size.Store(-1)
	return f, nil
}

func (f *bucketFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	if len(buf) == 0 {
		return ctx.Err()
	}
	// A retry asks only for what is still missing.
	return f.bucket.send(ctx, request{"read", f.key, int64(len(buf))}, func(ctx context.Context) error {
		r, err := f.bucket.blobs.NewRangeReader(ctx, f.key, offset, int64(len(buf)), nil)
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		if end := offset + int64(len(buf)); r.Size() < end {
			return fmt.Errorf("%w: it ends before byte %d", errclass.ErrTruncated, end)
		}
		f.size.Store(r.Size())
		n, err := readBody(ctx, r, buf)
		buf, offset = buf[n:], offset+int64(n)
		return err
	})
}

// readBody fills buf with bytes that the server has promised.
func readBody(ctx context.Context, r io.Reader, buf []byte) (int, error) {
	n, err := io.ReadFull(r, buf)
	if err != nil {
		outcomeOf(ctx).broken.Store(true)
	}
	return n, err
}

func (f *bucketFile) Size(ctx context.Context) (int64, error) {
	if size := f.size.Load(); size >= 0 {
		return size, nil
	}
	info, err := f.bucket.Stat(ctx, f.key)
	if err == nil {
		f.size.Store(info.Size)
	}
	return info.Size, err
}

func (*bucketFile) Close() error { return nil }

// ReadAll takes one request, so it sees one version of a file that is being replaced.
func (b *bucket) ReadAll(ctx context.Context, key string, limit int64) (data []byte, err error) {
	err = b.send(ctx, request{"read", key, min(limit, 64<<20)}, func(ctx context.Context) error {
		r, err := b.blobs.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		if r.Size() < 0 || r.Size() > limit {
			return fmt.Errorf("it has %d bytes, and the limit is %d", r.Size(), limit)
		}
		data = make([]byte, r.Size())
		_, err = readBody(ctx, r, data)
		return err
	})
	return data, err
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.send(ctx, request{"write", key, int64(len(data))}, func(ctx context.Context) error {
		return b.writes.put(ctx, key, data, false)
	})
}

func (b *bucket) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	return b.send(ctx, request{verbCreate, key, int64(len(data))}, func(ctx context.Context) error {
		return b.writes.put(ctx, key, data, true)
	})
}

func (b *bucket) Stat(ctx context.Context, key string) (info Info, err error) {
	if key == "" {
		return info, fmt.Errorf("%s is a bucket: %w", b.root, fs.ErrNotExist)
	}
	err = b.send(ctx, request{"look up", key, 0}, func(ctx context.Context) error {
		attributes, err := b.blobs.Attributes(ctx, key)
		if err == nil {
			info = Info{Name: path.Base(key), Size: attributes.Size, Modified: attributes.ModTime}
		}
		return err
	})
	return info, err
}

// walk passes each page of the objects under a folder to visit. With the delimiter "/",
// a folder inside it stands for all that it holds.
func (b *bucket) walk(ctx context.Context, key, delimiter string, visit func(prefix string, page []*blob.ListObject) error) error {
	options := &blob.ListOptions{Prefix: strings.TrimPrefix(key+"/", "/"), Delimiter: delimiter}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := b.send(ctx, request{"list", key, 0}, func(ctx context.Context) error {
			objects, next, err := b.blobs.ListPage(ctx, token, listPage, options)
			if err == nil {
				page, token = objects, next
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := visit(options.Prefix, page); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) List(ctx context.Context, key string) (files []Info, err error) {
	err = b.walk(ctx, key, "", func(prefix string, page []*blob.ListObject) error {
		for _, o := range page {
			// Consoles mark a folder with an empty object.
			if !strings.HasSuffix(o.Key, "/") {
				files = append(files, Info{Name: strings.TrimPrefix(o.Key, prefix), Size: o.Size, Modified: o.ModTime})
			}
		}
		return nil
	})
	slices.SortFunc(files, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (b *bucket) Folders(ctx context.Context, key string) (names []string, err error) {
	err = b.walk(ctx, key, "/", func(prefix string, page []*blob.ListObject) error {
		for _, o := range page {
			if o.IsDir {
				names = append(names, strings.TrimSuffix(strings.TrimPrefix(o.Key, prefix), "/"))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

func (b *bucket) Remove(ctx context.Context, key string) error {
	if key == "" {
		return nil
	}
	err := b.send(ctx, request{"delete", key, 0}, func(ctx context.Context) error { return b.blobs.Delete(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) RemoveAll(ctx context.Context, key string) error {
	return b.walk(ctx, key, "", func(_ string, page []*blob.ListObject) error {
		return InParallel(ctx, len(page), parallelRequests, func(ctx context.Context, i int) error { return b.Remove(ctx, page[i].Key) })
	})
}
