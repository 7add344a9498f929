package shuffle

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/scratch"
)

// partBytes takes about as long to search as to ask the store for.
const partBytes = 32 << 10

// Finder finds a bucket's records by tag.
type Finder struct {
	whole Bucket
	// Once it is divided, runs has the records again, in parts of step tags.
	runs        []scratch.File
	parts, step int64
}

// NewFinder returns a finder that reads all of b for each search, until it is divided.
func NewFinder(b Bucket) *Finder { return &Finder{whole: b, step: b.High - b.Low} }

// Divide copies the records into small parts, so that a search reads only those with its tags.
func (f *Finder) Divide(ctx context.Context, memory int64) error {
	tags := f.whole.High - f.whole.Low
	parts := min(f.whole.Bytes/partBytes, MaxBuckets, tags)
	if f.runs != nil || parts < 2 {
		return nil
	}
	step := (tags + parts - 1) / parts
	runs, err := f.whole.divide(ctx, int(parts), step, memory)
	if err == nil {
		f.runs, f.parts, f.step = runs, parts, step
	}
	return err
}

// Find calls use for each record and each i such that the record's tag is tags[i].
// The tags must ascend. Calls for different tags may run at once, and a payload is
// valid during its call.
func (f *Finder) Find(ctx context.Context, tags []uint32, use func(i int, payload []byte)) error {
	partOf := func(tag uint32) int64 { return (int64(tag) - f.whole.Low) / f.step }
	group := f.whole.readers()
	for end := 0; end < len(tags); {
		start, part := end, partOf(tags[end])
		for end < len(tags) && partOf(tags[end]) == part {
			end++
		}
		wanted := tags[start:end]
		group.Go(func() error {
			return f.scan(ctx, part, func(tag uint32, payload []byte) {
				for i, _ := slices.BinarySearch(wanted, tag); i < len(wanted) && wanted[i] == tag; i++ {
					use(start+i, payload)
				}
			})
		})
	}
	return group.Wait()
}

func (f *Finder) scan(ctx context.Context, part int64, use func(tag uint32, payload []byte)) (err error) {
	b := f.whole
	if f.runs != nil {
		if b, err = Open(ctx, b.work, f.runs, int(part), int(f.parts), b.High); err != nil {
			return err
		}
	}
	return b.Scan(ctx, func(records []byte) error {
		for len(records) > 0 {
			tag, payload, rest := Next(records)
			use(tag, payload)
			records = rest
		}
		return ctx.Err()
	})
}
