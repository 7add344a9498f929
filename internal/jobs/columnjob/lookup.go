package columnjob

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// wholeSearches is how many searches read whole buckets. That costs less than
	// dividing them, if other writers commit only now and then.
	wholeSearches = 2
	// rowOverhead is about what a row of a search takes, beside its key and values.
	rowOverhead = 96
	// remoteRequests is how many buckets are searched, or files written, at once.
	remoteRequests = 8
)

// lookup finds the values of a few table rows in the buckets that the input was sorted into.
type lookup struct {
	job     Job
	routes  routes
	finders []*shuffle.Finder
	// maxRows is how many rows fit in memory for one search.
	maxRows  int64
	searches int
}

// wanted is a table row, and after a search the input's values for it.
type wanted struct {
	address     uint64
	key, values []byte
	bucket      int
	tag         uint32
	found       bool
}

func (j Job) newLookup(ctx context.Context, input scratch.File) (*lookup, error) {
	l := &lookup{job: j, finders: make([]*shuffle.Finder, j.buckets())}
	runs, err := j.loadRuns(ctx, input)
	high := int64(1) << 32
	if err == nil && !j.Keyed() {
		high, err = j.BlockRows, j.Work.Load(ctx, routesRecord, &l.routes)
	}
	if err != nil {
		return nil, err
	}
	buckets := make([]shuffle.Bucket, len(l.finders))
	err = store.InParallel(ctx, len(buckets), remoteRequests, func(ctx context.Context, i int) (err error) {
		buckets[i], err = shuffle.Open(ctx, j.Work.Dir, runs.Input, i, len(buckets), high)
		return err
	})
	var size, count int64
	for i, b := range buckets {
		l.finders[i], size, count = shuffle.NewFinder(b), size+b.Bytes, count+b.Count
	}
	l.maxRows = max(j.Limits.Share()/2/(size/max(count, 1)+rowOverhead), 1)
	return l, err
}

// add appends a row to those of a search, unless the input cannot have it.
func (l *lookup) add(rows []wanted, key []byte, address uint64) []wanted {
	w := wanted{address: address}
	if l.job.Keyed() {
		w.key = bytes.Clone(key)
		w.bucket, w.tag = partitionOf(key, len(l.finders))
	} else if w.bucket, w.tag, _ = l.routes.find(binary.LittleEndian.Uint64(key)); w.bucket < 0 {
		return rows
	}
	return append(rows, w)
}

// search returns the rows that the input has, with their values, in order of address.
func (l *lookup) search(ctx context.Context, rows []wanted) ([]wanted, error) {
	threads := l.job.Limits.Resolve().Threads
	if l.searches++; l.searches == wholeSearches+1 {
		err := store.InParallel(ctx, len(l.finders), threads, func(ctx context.Context, i int) error {
			return l.finders[i].Divide(ctx, l.job.Limits.Share()/2)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(rows, func(a, b wanted) int { return cmp.Or(cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.tag, b.tag)) })
	byBucket := runsOf(rows, func(w *wanted) int { return w.bucket })
	err := store.InParallel(ctx, len(byBucket), l.job.atOnce(), func(ctx context.Context, i int) error { return l.searchBucket(ctx, byBucket[i]) })
	rows = slices.DeleteFunc(rows, func(w wanted) bool { return !w.found })
	slices.SortFunc(rows, func(a, b wanted) int { return cmp.Compare(a.address, b.address) })
	return rows, err
}

func (l *lookup) searchBucket(ctx context.Context, rows []wanted) error {
	tags := make([]uint32, len(rows))
	for i := range rows {
		tags[i] = rows[i].tag
	}
	return l.finders[rows[0].bucket].Find(ctx, tags, func(i int, values []byte) {
		var key []byte
		if l.job.Keyed() {
			key, values = splitRow(values)
		}
		if bytes.Equal(key, rows[i].key) {
			rows[i].values, rows[i].found = bytes.Clone(values), true
		}
	})
}

// atOnce is how many small pieces of work the last step does together.
func (j Job) atOnce() int {
	if j.Limits.Waits {
		return remoteRequests
	}
	return j.Limits.Resolve().Threads
}

// runsOf cuts rows wherever their group changes.
func runsOf(rows []wanted, group func(*wanted) int) (runs [][]wanted) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && group(&rows[n]) == group(&rows[0]) {
			n++
		}
		runs, rows = append(runs, rows[:n]), rows[n:]
	}
	return runs
}
