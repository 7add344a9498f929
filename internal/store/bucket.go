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

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"gocloud.dev/blob"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

const (
	// parallelRequests bounds the requests of one operation that carry no data.
	parallelRequests = 16

	verbCreate = "create"
	verbCopy   = "copy into"
	verbJoin   = "join the parts of"
)

// listPage is how many objects one request lists.
var listPage = 1000

// bucket is an object store. It reads and lists through gocloud, and writes and
// deletes through the provider's own client: gocloud has no server-side join, and
// may split a conditional write or a deletion into several requests.
type bucket struct {
	sender
	root Path
	// settings change only where a namespace gives them.
	settings fetchSettings
	// dynamoDB is set for S3.
	dynamoDB func() (*dynamodb.Client, error)

	blobs *blob.Bucket
	api   providerAPI
	parts partRules
	// hierarchical is set once a listing has shown that folders are real.
	hierarchical atomic.Bool
	// reserved holds further characters that gocloud would rewrite in a key.
	reserved string
}

// providerAPI is what a provider does in its own way. Each call is one attempt.
type providerAPI interface {
	put(ctx context.Context, key string, data []byte, ifAbsent bool) error
	begin(ctx context.Context, key string) (multipart, error)
	remove(ctx context.Context, key string) error
	// classify says what the provider's SDK and documentation make of an error.
	classify(err error) failure
}

var rewrittenByGocloud = regexp.MustCompile(`[\x00-\x1f]|\.\./|__0x[0-9a-fA-F]+__`)

// checkKey refuses a name under which we and Lance would find different objects.
func (b *bucket) checkKey(key string) error {
	if !utf8.ValidString(key) || rewrittenByGocloud.MatchString(key) || strings.ContainsAny(key, b.reserved) {
		return fmt.Errorf("the name %q has characters that cannot be used in %s", key, b.root)
	}
	return nil
}

func (b *bucket) send(ctx context.Context, r request, op func(context.Context) error) error {
	if err := b.checkKey(r.key); err != nil {
		return err
	}
	return b.sendTo(ctx, b, r, op)
}

func (b *bucket) classify(err error) failure { return b.api.classify(err) }

func (b *bucket) describe(r request) string { return r.verb + " " + b.root.Join(r.key).String() }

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
	return f.bucket.send(ctx, request{"read", f.key, 0}, func(ctx context.Context) error {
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
	err = b.send(ctx, request{"read", key, 0}, func(ctx context.Context) error {
		r, err := b.blobs.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		if r.Size() < 0 {
			return errors.New("the store did not give its size")
		} else if r.Size() > limit {
			return errclass.Mark(fmt.Errorf("it has %d bytes, and the limit is %d", r.Size(), limit), errTooLarge)
		}
		data = make([]byte, r.Size())
		_, err = readBody(ctx, r, data)
		return err
	})
	return data, err
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.send(ctx, request{"write", key, int64(len(data))}, func(ctx context.Context) error {
		return b.api.put(ctx, key, data, false)
	})
}

func (b *bucket) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	return b.send(ctx, request{verbCreate, key, int64(len(data))}, func(ctx context.Context) error {
		return b.api.put(ctx, key, data, true)
	})
}

func (b *bucket) Stat(ctx context.Context, key string) (Info, error) {
	if key == "" {
		return Info{}, fmt.Errorf("%s is a bucket: %w", b.root, fs.ErrNotExist)
	}
	found, err := b.attributes(ctx, key)
	if err != nil {
		return Info{}, err
	}
	if describesFolder(found) {
		return Info{}, fmt.Errorf("%s is a folder: %w", b.root.Join(key), fs.ErrNotExist)
	}
	return Info{Name: path.Base(key), Size: found.Size, Modified: found.ModTime}, nil
}

func (b *bucket) attributes(ctx context.Context, key string) (found *blob.Attributes, err error) {
	err = b.send(ctx, request{"look up", key, 0}, func(ctx context.Context) (err error) {
		found, err = b.blobs.Attributes(ctx, key)
		return err
	})
	return found, err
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
			if !b.isFolder(o) && !strings.HasSuffix(o.Key, "/") {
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
	err := b.send(ctx, request{"delete", key, 0}, func(ctx context.Context) error { return b.api.remove(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) RemoveAll(ctx context.Context, key string) error {
	var folders []string
	err := b.walk(ctx, key, "", func(_ string, page []*blob.ListObject) error {
		var files []string
		for _, o := range page {
			if b.isFolder(o) {
				folders = append(folders, o.Key)
			} else {
				files = append(files, o.Key)
			}
		}
		return b.removeEach(ctx, files)
	})
	if err != nil || !b.hierarchical.Load() {
		return err
	}
	return b.removeFolders(ctx, key, folders)
}

func (b *bucket) removeEach(ctx context.Context, keys []string) error {
	return InParallel(ctx, len(keys), parallelRequests, func(ctx context.Context, i int) error { return b.Remove(ctx, keys[i]) })
}
