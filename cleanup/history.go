package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// names is a set of files and index folders, relative to the table.
type names map[string]bool

// history is what the table's manifests say.
type history struct {
	listing manifest.Listing
	// branch is the one that is cleaned up, or empty for the main one.
	branch                    string
	expired, tagged, branched []uint64
	// kept is what stays whatever else names it, and verified what the expired versions name.
	kept, verified names
	managedBlobs   bool

	mu sync.Mutex
}

// each yields all that a manifest names, and whether that is in another base than its own table.
func each(file *manifest.File) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		m, more := file.Manifest, true
		name := func(folder, name string, base *uint32) { more = more && yield(path.Join(folder, name), base != nil) }
		if m.TransactionFile != "" {
			name(manifest.TransactionsDir, m.TransactionFile, nil)
		}
		for _, f := range m.Fragments {
			for _, data := range f.Files {
				name(manifest.DataDir, data.Path, data.BaseId)
			}
			if f.Deletions != nil {
				name(manifest.DeletionsDir, manifest.DeletionFileName(f.Id, f.Deletions), f.Deletions.BaseId)
			}
			if external := f.GetRowIdsExternal(); external != nil {
				name("", external.Path, nil)
			}
		}
		for _, segment := range file.Indexes {
			var id uuid.UUID
			copy(id[:], segment.Uuid.GetRaw())
			name(manifest.IndexesDir, id.String(), segment.BaseId)
		}
	}
}

// visit reads manifests in parallel, and calls use with one at a time. It passes over
// one that another clean-up has removed meanwhile.
func (h *history) visit(ctx context.Context, paths []store.Path, use func(*manifest.File)) error {
	return store.InParallel(ctx, len(paths), requests/4, func(ctx context.Context, i int) error {
		data, err := paths[i].ReadAll(ctx, manifest.MaxSize)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		file, err := manifest.Decode(data)
		if err != nil {
			return fmt.Errorf("manifest %s is damaged: %w", paths[i], err)
		}
		if err := cmp.Or(manifest.CheckReadable(file.Manifest), manifest.CheckWritable(file.Manifest)); err != nil {
			return fmt.Errorf("manifest %s: %w", paths[i], err)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.managedBlobs = h.managedBlobs || (file.Manifest.ReaderFlags|file.Manifest.WriterFlags)&manifest.FlagManagedBlobs != 0
		use(file)
		return nil
	})
}

func (h *history) keep(file *manifest.File) {
	for name := range each(file) {
		h.kept[name] = true
	}
}

func (c *cleaner) pathsOf(versions []uint64) (paths []store.Path) {
	for _, version := range versions {
		paths = append(paths, c.listing.Naming.Path(c.root(), version))
	}
	return paths
}

// keepNewest keeps what the versions after a given one name. It returns the newest
// manifest, and makes sure that it was read: another clean-up may overtake this one.
func (c *cleaner) keepNewest(ctx context.Context, after uint64) (listing manifest.Listing, newest *tablepb.Manifest, err error) {
	for range 10 {
		if listing, err = manifest.List(ctx, c.root()); err != nil {
			return listing, nil, err
		} else if listing.Latest() == 0 {
			return listing, nil, errclass.ErrNotFound
		} else if err := listing.CheckRecorded(); err != nil {
			return listing, nil, err
		}
		var paths []store.Path
		for _, version := range listing.Versions {
			if version > after || version == listing.Latest() {
				paths = append(paths, listing.Naming.Path(c.root(), version))
			}
		}
		err = c.visit(ctx, paths, func(file *manifest.File) {
			if c.keep(file); file.Manifest.Version == listing.Latest() {
				newest = file.Manifest
			}
		})
		if err != nil || newest != nil {
			return listing, newest, err
		}
	}
	return listing, nil, fmt.Errorf("manifest %s cannot be read, or describes another version", listing.Naming.Path(c.root(), listing.Latest()))
}

// readHistory sorts the versions into those that stay and those that go.
func (c *cleaner) readHistory(ctx context.Context) error {
	c.kept, c.verified = names{}, names{}
	listing, newest, err := c.keepNewest(ctx, math.MaxUint64)
	if err != nil {
		return err
	}
	c.listing, c.branch = listing, newest.GetBranch()
	tags, forks, err := c.readRefs(ctx)
	if err != nil {
		return err
	}
	older := listing.Versions[:len(listing.Versions)-1]
	retained := listing.Versions[max(len(listing.Versions)-max(c.RetainVersions, 1), 0)]
	var misnamed error
	seen := map[uint64]bool{}
	err = c.visit(ctx, c.pathsOf(older), func(file *manifest.File) {
		version, at := file.Manifest.Version, time.Unix(file.Manifest.Time.GetSeconds(), int64(file.Manifest.Time.GetNanos()))
		if _, listed := slices.BinarySearch(older, version); !listed || seen[version] {
			misnamed = fmt.Errorf("a manifest under another name describes version %d", version)
		}
		switch seen[version] = true; {
		case version >= retained || c.OlderThan != nil && !at.Before(c.now.Add(-*c.OlderThan)):
		case tags[version]:
			c.tagged = append(c.tagged, version)
		case forks[version]:
			c.branched = append(c.branched, version)
		default:
			c.expired = append(c.expired, version)
			for name, elsewhere := range each(file) {
				c.verified[name] = c.verified[name] || !elsewhere
			}
			return
		}
		c.keep(file)
	})
	for _, versions := range [][]uint64{c.expired, c.tagged, c.branched} {
		slices.Sort(versions)
	}
	return cmp.Or(err, misnamed)
}

// readRefs keeps what other branches name of this one's files. It returns the versions
// of this branch that have a tag, and those that such a branch descends from.
func (c *cleaner) readRefs(ctx context.Context) (tags, forks map[uint64]bool, _ error) {
	top := c.root()
	if c.branch != "" {
		above, ok := strings.CutSuffix("/"+top.Key, "/tree/"+c.branch)
		if top.Key = strings.TrimPrefix(above, "/"); !ok {
			return nil, nil, fmt.Errorf("it is the folder of branch %q of another table: give that table's folder, with --branch", c.branch)
		}
	}
	refs, err := manifest.ReadRefs(ctx, top)
	if err != nil {
		return nil, nil, err
	}
	tags, forks = map[uint64]bool{}, map[uint64]bool{}
	for _, tag := range refs.Tags {
		tags[tag.Version] = tags[tag.Version] || cmp.Or(tag.Branch, "main") == cmp.Or(c.branch, "main")
	}
	others, err := refs.ListBranches(ctx, top)
	if err != nil {
		return nil, nil, err
	}
	for name, paths := range others {
		if name == c.branch {
			continue
		}
		var borrows bool
		if err := c.visit(ctx, paths, func(file *manifest.File) {
			for name, elsewhere := range each(file) {
				if elsewhere {
					c.kept[name], borrows = true, true
				}
			}
		}); err != nil {
			return nil, nil, err
		}
		if version, descends := refs.ForkOf(name, c.branch); descends && borrows {
			forks[version] = true
		}
	}
	return tags, forks, nil
}
