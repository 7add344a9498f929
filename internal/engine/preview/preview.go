// Package preview stops a job at the moment when it would first write, and hands
// back its plan. A preview thus passes through the very checks and planning of
// the real job, from the runner's down.
package preview

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

type askedKey struct{}

// Ask returns a context in which an index or column job fails with [Stop]
// instead of starting.
func Ask(ctx context.Context) context.Context { return context.WithValue(ctx, askedKey{}, true) }

// Asked reports whether ctx comes from [Ask].
func Asked(ctx context.Context) bool { return ctx.Value(askedKey{}) != nil }

// Stop is the error that carries a job's plan.
type Stop struct{ Plan any }

func (Stop) Error() string { return "the job was only previewed" }

// Common is what every job's plan has.
type Common struct {
	Table   string `json:"table"`
	Version uint64 `json:"version"`
	// Fragments and Rows count what is read of the table, and Bytes is what the
	// columns that are read take in its data files.
	Fragments int   `json:"fragments"`
	Rows      int64 `json:"rows"`
	Bytes     int64 `json:"bytes"`
	// Memory and Threads are a worker process's, with this machine's defaults.
	Memory  int64  `json:"memory"`
	Threads int    `json:"threads"`
	WorkDir string `json:"work_dir"`
}

// Describe measures a job that reads some columns, or none, of some fragments.
func Describe(ctx context.Context, table *lance.Table, fragments []lance.Fragment, columns []string, how job.Options) (Common, error) {
	limits := pool.Limits{Memory: how.Memory, Threads: how.Threads}.Resolve()
	c := Common{Table: table.URI(), Version: table.Version(), Fragments: len(fragments), Memory: limits.Memory, Threads: limits.Threads}
	folders, err := engine.FoldersOf(table, how.WorkDir)
	if err != nil {
		return c, err
	}
	c.WorkDir, limits.Waits = folders.Work.String(), folders.Remote()
	sizes, err := pool.Map(ctx, limits, fragments, func(ctx context.Context, f lance.Fragment) (int64, error) {
		return StoredBytes(ctx, table, f.ID, columns)
	})
	for i, size := range sizes {
		c.Rows, c.Bytes = c.Rows+fragments[i].PhysicalRows-fragments[i].DeletedRows, c.Bytes+size
	}
	return c, err
}

// StoredBytes returns what some columns, or none, take in a fragment's files.
func StoredBytes(ctx context.Context, table *lance.Table, fragment uint32, columns []string) (size int64, _ error) {
	if len(columns) == 0 {
		return 0, nil
	}
	ranges, err := table.ColumnSizes(ctx, fragment, columns)
	for _, r := range ranges {
		size += r.Bytes
	}
	return size, err
}

// CheckWorkDir refuses a local folder that the job could not make or write to.
// A bucket has no way to ask.
func (c Common) CheckWorkDir() error {
	if !filepath.IsAbs(c.WorkDir) {
		return nil
	}
	nearest := c.WorkDir
	_, err := os.Stat(nearest)
	for ; os.IsNotExist(err); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err := unix.Access(nearest+"/.", unix.W_OK); err != nil {
		return fmt.Errorf("cannot write temporary files: %s: %w", nearest, err)
	}
	return nil
}
