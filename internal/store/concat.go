package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

const (
	// copySize is the most that one request copies, so that a large source is
	// copied in parallel too.
	copySize = 128 << 20
	// plannedParts leaves a margin below S3's limit of 10,000.
	plannedParts = 9000
	// parallelParts also bounds the memory for parts that pass through this process.
	parallelParts = 8
)

// errCannotCopy says that the bytes have to pass through this process.
var errCannotCopy = errors.New("the store cannot copy these files itself")

// partRules are a store's limits on the parts of an object.
type partRules struct {
	// least is the size that all parts but the last must have.
	least int64
	// whole is set if only whole objects can be copied.
	whole bool
	// equal is set if all parts but the last must have one size.
	equal bool
}

// span is a range of an object.
type span struct {
	key          string
	offset, size int64
}

// part is one span that the store copies, or else spans too small for that, which
// are read and sent back as one.
type part struct {
	spans  []span
	copied bool
	tail   []byte
}

func (b *bucket) Concat(ctx context.Context, key string, sources []Source, tail []byte) error {
	if b.parts.equal {
		return errCannotCopy
	}
	if err := InParallel(ctx, len(sources), parallelRequests, func(ctx context.Context, i int) error {
		return b.checkSource(ctx, sources[i])
	}); err != nil {
		return err
	}
	parts := planParts(sources, tail, b.parts)
	if len(parts) == 1 && !parts[0].copied {
		data, err := b.gather(ctx, parts[0])
		if err != nil {
			return err
		}
		return b.Put(ctx, key, data)
	}
	u, err := b.startUpload(ctx, key)
	if err != nil {
		return err
	}
	if err = u.addParts(ctx, parts); err == nil {
		err = u.complete(ctx)
	}
	if err != nil {
		u.abort(ctx)
	}
	return err
}

// checkSource is needed because some stores copy what there is of a short source.
func (b *bucket) checkSource(ctx context.Context, s Source) error {
	info, err := b.Stat(ctx, s.Path.Key)
	switch {
	case err != nil:
		return err
	case info.Size < s.Size:
		return fmt.Errorf("%s: %w: it ends before byte %d", s.Path, errclass.ErrTruncated, s.Size)
	case info.Size > s.Size && b.parts.whole:
		return errCannotCopy
	}
	return nil
}

func (u *upload) addParts(ctx context.Context, parts []part) error {
	return InParallel(ctx, len(parts), parallelParts, func(ctx context.Context, i int) error {
		if parts[i].copied {
			return u.addCopy(ctx, i, parts[i].spans[0])
		}
		data, err := u.bucket.gather(ctx, parts[i])
		if err != nil {
			return err
		}
		return u.addBytes(ctx, i, data)
	})
}

func (b *bucket) gather(ctx context.Context, p part) ([]byte, error) {
	starts := make([]int64, len(p.spans)+1)
	for i, s := range p.spans {
		starts[i+1] = starts[i] + s.size
	}
	size := starts[len(p.spans)]
	data := append(make([]byte, size, size+int64(len(p.tail))), p.tail...)
	return data, InParallel(ctx, len(p.spans), parallelParts, func(ctx context.Context, i int) error {
		f := bucketFile{bucket: b, key: p.spans[i].key}
		return f.ReadAt(ctx, data[starts[i]:starts[i+1]], p.spans[i].offset)
	})
}

// planParts returns at least one part. A source too small to be a part is topped
// up from the start of the next.
func planParts(sources []Source, tail []byte, rules partRules) (parts []part) {
	var total int64
	for _, s := range sources {
		total += s.Size
	}
	least, most := max(rules.least, total/plannedParts+1), max(copySize, 2*(total/plannedParts+1))
	if rules.whole {
		least, most = 1, total
	}
	var open part
	var gathered int64
	for _, s := range sources {
		for rest := (span{s.Path.Key, 0, s.Size}); rest.size > 0; {
			next := rest
			// S3 copies a range only from an object that is above its least part size.
			if gathered == 0 && rest.size > least {
				next.size /= (rest.size + most - 1) / most
				parts = append(parts, part{spans: []span{next}, copied: true})
			} else {
				next.size = min(rest.size, least-gathered)
				open.spans, gathered = append(open.spans, next), gathered+next.size
			}
			if gathered == least {
				parts, open, gathered = append(parts, open), part{}, 0
			}
			rest.offset, rest.size = rest.offset+next.size, rest.size-next.size
		}
	}
	if open.tail = tail; gathered > 0 || len(tail) > 0 || len(parts) == 0 {
		parts = append(parts, open)
	}
	return parts
}
