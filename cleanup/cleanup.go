// Package cleanup removes a table's old versions, and the files that only they name.
//
// It follows stock Lance's rules for what to keep. Unlike stock Lance it removes the
// manifests first, so that every version that is left is whole at every moment.
package cleanup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/lanceio"
)

const (
	defaultAge = 14 * 24 * time.Hour
	// unverifiedAge is how long a file that no version names may belong to a running writer.
	unverifiedAge = 7 * 24 * time.Hour
	// requests is how many reads or removals are in flight at once.
	requests = 32
)

// Options says which versions to remove. One is removed only if it meets both
// OlderThan and RetainVersions. The newest, tagged ones and those that a branch
// starts from always stay.
type Options struct {
	// OlderThan is 14 days if neither it nor RetainVersions is set.
	OlderThan *time.Duration
	// RetainVersions keeps this many of the newest versions.
	RetainVersions int
	// DeleteUnverified also removes files that no version names and that are less than
	// seven days old. Set it only while no stock writer is at work on the table.
	DeleteUnverified bool
	// WorkDir is the one that the table's jobs were given, if any.
	WorkDir string
	// Explain removes nothing, and lists the Files.
	Explain bool

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Summary is what was removed, or would be.
type Summary struct {
	Table   string `json:"table"`
	Version uint64 `json:"version"`
	// VersionsRemoved ascend. Tagged and Branched are old versions that stay for a tag or a branch.
	VersionsRemoved []uint64 `json:"versions_removed"`
	VersionsKept    int      `json:"versions_kept"`
	Tagged          []uint64 `json:"tagged"`
	Branched        []uint64 `json:"branched"`
	// FilesRemoved and BytesRemoved include the manifests, and the files of JobsRemoved dead jobs.
	FilesRemoved int   `json:"files_removed"`
	BytesRemoved int64 `json:"bytes_removed"`
	JobsRemoved  int   `json:"jobs_removed"`
	// UnverifiedKept counts the files that no version names, and that are too new to remove.
	UnverifiedKept int      `json:"unverified_kept"`
	Files          []File   `json:"files,omitempty"`
	Warnings       []string `json:"warnings,omitempty"`

	_ [0]func()
}

// File is one that would be removed. Only Options.Explain lists them.
type File struct {
	// Path is relative to the table.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Unverified says that no version names it.
	Unverified bool `json:"unverified,omitempty"`

	_ [0]func()
}

// Run cleans up the table's branch, as of its newest version. If any manifest cannot
// be read or uses a feature that is not known, it removes nothing. A run that is
// interrupted is finished by the next.
func Run(ctx context.Context, table *lanceio.Table, options Options) (_ Summary, err error) {
	defer panics.Recover(&err)
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return Summary{}, err
	}
	switch {
	case options.RetainVersions < 0:
		return Summary{}, errclass.Usagef("the versions to retain must be positive, not %d", options.RetainVersions)
	case options.OlderThan != nil && *options.OlderThan < 0:
		return Summary{}, errclass.Usagef("an age must not be negative, as %v is", *options.OlderThan)
	case options.OlderThan == nil && options.RetainVersions == 0:
		options.OlderThan = new(defaultAge)
	}
	c := &cleaner{Options: options, now: time.Now()}
	if c.folders, err = engine.FoldersOf((*lance.Table)(table), options.WorkDir); err != nil {
		return Summary{}, err
	}
	if err := c.plan(ctx); err != nil {
		return Summary{}, fmt.Errorf("cannot clean up table %s, so nothing was removed: %w", table.URI(), err)
	}
	if !options.Explain {
		if err := c.remove(ctx); err != nil {
			return Summary{}, fmt.Errorf("the clean-up of table %s stopped partway, and the remaining versions are intact: %w", table.URI(), err)
		}
	}
	return c.summary(), nil
}

type cleaner struct {
	Options
	folders engine.Folders
	now     time.Time

	history
	// manifests and files are what goes.
	manifests, files []File
	unverifiedKept   int
	// notes are those of interrupted runs.
	notes    []store.Path
	deadJobs []workdir.Job
}

func (c *cleaner) root() store.Path { return c.folders.Table }

func (c *cleaner) summary() Summary {
	s := Summary{
		Table: c.root().String(), Version: c.listing.Latest(), VersionsKept: len(c.listing.Versions) - len(c.expired),
		VersionsRemoved: append([]uint64{}, c.expired...), Tagged: append([]uint64{}, c.tagged...), Branched: append([]uint64{}, c.branched...),
		JobsRemoved: len(c.deadJobs), UnverifiedKept: c.unverifiedKept,
	}
	all := slices.Concat(c.manifests, c.files)
	for _, file := range all {
		s.FilesRemoved, s.BytesRemoved = s.FilesRemoved+1, s.BytesRemoved+file.Bytes
	}
	for _, job := range c.deadJobs {
		s.FilesRemoved, s.BytesRemoved = s.FilesRemoved+job.Files, s.BytesRemoved+job.Bytes
	}
	if c.Explain {
		s.Files = all
	}
	if c.managedBlobs {
		s.Warnings = []string{"the table has managed blobs, whose files are left for stock Lance's cleanup_old_versions()"}
	}
	return s
}
