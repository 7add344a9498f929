package lance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// errOvertaken means that there is a newer version than the one just seen.
var errOvertaken = errors.New("another writer committed first")

// FindCommit returns the version after t that the transaction with the given
// id made. It gives [errclass.ErrNotFound] if there is none, or it has been cleaned up.
func (t *Table) FindCommit(ctx context.Context, id string) (*Table, error) {
	own, err := newHistory(t, id).reachNewest(ctx)
	if own == nil && err == nil {
		err = fmt.Errorf("transaction %s after version %d of table %s: %w", id, t.Version(), t.root, errclass.ErrNotFound)
	}
	return own, err
}

// FindCommitAfter returns the version after a given one, which may be 0 or gone, that a
// transaction made, or else 0. complete says that none of those versions has been cleaned up.
func FindCommitAfter(ctx context.Context, root store.Path, after uint64, id string) (found uint64, complete bool, _ error) {
	listing, err := manifest.List(ctx, root)
	if err != nil {
		return 0, false, err
	}
	h, seen := history{id: id, read: &Table{place: place{root: root}}, listing: listing}, after
	for _, version := range listing.Versions {
		if version <= after {
			continue
		}
		s, err := h.readStep(ctx, version)
		if err != nil {
			return 0, false, err
		} else if s.isOwn {
			return version, true, nil
		} else if s.change.Kind != conflict.Forgotten {
			seen++
		}
	}
	return 0, seen >= listing.Latest(), nil
}

// history follows a table from the version that was read to the newest, and
// watches for one transaction.
type history struct {
	id           string
	read, latest *Table
	listing      manifest.Listing
	changes      []conflict.Change
}

func newHistory(read *Table, id string) *history { return &history{id: id, read: read, latest: read} }

// step is one version that has been looked at.
type step struct {
	change conflict.Change
	isOwn  bool
	// file is kept only for the newest version and our own, as it may be large.
	file *manifest.File
}

// reachNewest is catchUp, repeated while clean-up removes versions under it.
func (h *history) reachNewest(ctx context.Context) (*Table, error) {
	own, err := h.catchUp(ctx)
	for attempt := 1; errors.Is(err, errOvertaken) && attempt < commitAttempts; attempt++ {
		own, err = h.catchUp(ctx)
	}
	return own, err
}

// catchUp reads the versions that have come since it last ran. If the watched
// transaction made one of them, it returns that one.
func (h *history) catchUp(ctx context.Context) (own *Table, err error) {
	if h.listing, err = manifest.List(ctx, h.read.root); err != nil {
		return nil, err
	}
	if err := h.checkSameTable(ctx); err != nil {
		return nil, err
	}
	previous := h.latest.Version()
	first, _ := slices.BinarySearch(h.listing.Versions, previous+1)
	versions := h.listing.Versions[first:]
	steps := make([]step, len(versions))
	err = store.InParallel(ctx, len(versions), smallReads, func(ctx context.Context, i int) (err error) {
		steps[i], err = h.readStep(ctx, versions[i])
		return err
	})
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	if i := slices.IndexFunc(steps, func(s step) bool { return s.isOwn }); i >= 0 {
		return h.read.load(ctx, steps[i].file)
	}
	newest := steps[len(steps)-1].file
	if newest == nil {
		return nil, errOvertaken
	}
	if h.latest, err = h.read.load(ctx, newest); err != nil {
		return nil, err
	}
	for _, s := range steps {
		if s.change.Version != previous+1 {
			h.changes = append(h.changes, conflict.Describe(previous+1, nil))
		}
		h.changes, previous = append(h.changes, s.change), s.change.Version
	}
	return nil, nil
}

func (h *history) readStep(ctx context.Context, version uint64) (step, error) {
	file, err := manifest.Read(ctx, h.read.root, h.listing.Naming, version)
	if errors.Is(err, fs.ErrNotExist) {
		return step{change: conflict.Describe(version, nil)}, nil
	} else if err != nil {
		return step{}, err
	}
	txn, err := file.LoadTransaction(ctx, h.read.root)
	s := step{change: conflict.Describe(version, txn), isOwn: h.id != "" && txn.GetId() == h.id}
	if s.isOwn || version == h.listing.Latest() {
		s.file = file
	}
	return s, err
}

// checkSameTable notices a table that was deleted, and perhaps made again with
// the same version numbers.
func (h *history) checkSameTable(ctx context.Context) error {
	known := h.latest.Version()
	replaced := fmt.Errorf("%w: the table was deleted or replaced since version %d", errclass.ErrIncompatible, known)
	switch {
	case h.listing.Latest() < known:
		return replaced
	case h.latest != h.read || known == 0 || h.read.isExcerpt:
		return nil
	}
	file, err := manifest.Read(ctx, h.read.root, h.listing.Naming, known)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// With the version gone, only a comparison of the manifests can tell.
		h.changes = append(h.changes, conflict.Describe(known, nil))
		return nil
	case err == nil && !sameCommit(file.Manifest, h.read.manifest):
		return replaced
	}
	return err
}

func sameCommit(a, b *tablepb.Manifest) bool {
	return a.TransactionFile == b.TransactionFile && proto.Equal(a.Time, b.Time)
}
