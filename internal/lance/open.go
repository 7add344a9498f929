package lance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Open opens the table at a local path or a URI, by default at its newest version.
func Open(ctx context.Context, uri string, options ...Option) (*Table, error) {
	s := newSettings(options)
	root, err := store.Parse(uri, s.storage)
	if err != nil {
		return nil, err
	}
	if s.tag != "" {
		if s.version != 0 || s.branch != "" {
			return nil, errors.New("a tag already names a branch and a version, so it cannot be given with either")
		}
		tag, err := manifest.ReadTag(ctx, root, s.tag)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("tag %q of table %s: %w", s.tag, root, errclass.ErrNotFound)
		} else if err != nil {
			return nil, err
		}
		s.branch, s.version = tag.Branch, tag.Version
	}
	branch, err := manifest.BranchRoot(root, s.branch)
	if err != nil {
		return nil, err
	}
	t, err := place{branch, s}.open(ctx, s.version)
	if errors.Is(err, errclass.ErrNotFound) && s.branch != "" {
		return nil, fmt.Errorf("branch %q: %w", s.branch, err)
	}
	return t, err
}

// OpenOrNew is [Open], but gives version 0 where there is no table. That has no column, and
// a [Write] that is committed to it creates the table.
func OpenOrNew(ctx context.Context, uri string, options ...Option) (*Table, error) {
	t, err := Open(ctx, uri, options...)
	s := newSettings(options)
	if !errors.Is(err, errclass.ErrNotFound) || s.version != 0 || s.tag != "" || s.branch != "" {
		return t, err
	}
	root, err := store.Parse(uri, s.storage)
	if err != nil {
		return nil, err
	}
	return place{root, s}.newTable(&manifest.File{Manifest: &tablepb.Manifest{FileFormat: &tablepb.FileFormat{Name: "lance", Version: s.fileVersion}}})
}

// Latest opens the newest version of the same branch, which is t if that is version 0 still.
func (t *Table) Latest(ctx context.Context) (*Table, error) {
	latest, err := t.open(ctx, 0)
	if t.manifest != nil && t.Version() == 0 && errors.Is(err, errclass.ErrNotFound) {
		return t, nil
	}
	return latest, err
}

// OldestAfter opens the first version after a given one that has not been cleaned up.
func (t *Table) OldestAfter(ctx context.Context, version uint64) (*Table, error) {
	listing, err := manifest.List(ctx, t.root)
	if err != nil {
		return nil, err
	}
	at, _ := slices.BinarySearch(listing.Versions, version+1)
	if at == len(listing.Versions) {
		return nil, fmt.Errorf("a version after %d of table %s: %w", version, t.root, errclass.ErrNotFound)
	}
	return t.open(ctx, listing.Versions[at])
}

// place is what all versions of a table share.
type place struct {
	root     store.Path
	settings settings
}

// open opens one version, or the newest for 0.
func (p place) open(ctx context.Context, version uint64) (*Table, error) {
	for attempt := 1; ; attempt++ {
		listing, err := manifest.List(ctx, p.root)
		if err != nil {
			return nil, err
		}
		wanted := version
		switch {
		case listing.Latest() == 0:
			return nil, fmt.Errorf("table %s: %w", p.root, errclass.ErrNotFound)
		case version == 0:
			wanted = listing.Latest()
		case !slices.Contains(listing.Versions, version):
			return nil, fmt.Errorf("version %d of table %s: %w (the oldest is %d and the newest %d)",
				version, p.root, errclass.ErrNotFound, listing.Versions[0], listing.Latest())
		}
		file, err := manifest.Read(ctx, p.root, listing.Naming, wanted)
		if err == nil {
			return p.load(ctx, file)
		}
		// Clean-up can remove a version between the listing and the read.
		if !errors.Is(err, fs.ErrNotExist) || attempt == 3 {
			return nil, err
		}
	}
}

// load turns a stored manifest into a table.
func (p place) load(ctx context.Context, file *manifest.File) (_ *Table, err error) {
	defer panics.RecoverIn(&err, "version %d of table %s", file.Manifest.Version, p.root)
	t, err := p.newTable(file)
	if err == nil {
		err = t.recount(ctx)
	}
	if err == nil {
		err = t.checkCounts()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read version %d of table %s: %w", file.Manifest.Version, p.root, err)
	}
	return t, nil
}
