package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// Explanation is what --explain says of every job.
type Explanation struct {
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

// Explain measures a job that reads some columns, or none, of some fragments.
func Explain(ctx context.Context, table *lance.Table, fragments []lance.Fragment, columns []string, how job.Options) (Explanation, error) {
	limits := LimitsOf(how).Resolve()
	e := Explanation{Table: table.URI(), Version: table.Version(), Fragments: len(fragments), Memory: limits.Memory, Threads: limits.Threads}
	folders, err := FoldersOf(table, how.WorkDir)
	if err != nil {
		return e, err
	}
	e.WorkDir, limits.Waits = folders.Work.String(), folders.Remote()
	sizes, err := pool.Map(ctx, limits, fragments, func(ctx context.Context, f lance.Fragment) (int64, error) {
		return StoredBytes(ctx, table, f.ID, columns)
	})
	for i, size := range sizes {
		e.Rows, e.Bytes = e.Rows+fragments[i].PhysicalRows-fragments[i].DeletedRows, e.Bytes+size
	}
	return e, err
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
func (e Explanation) CheckWorkDir() error {
	if !filepath.IsAbs(e.WorkDir) {
		return nil
	}
	nearest := e.WorkDir
	_, err := os.Stat(nearest)
	for ; os.IsNotExist(err); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err := unix.Access(nearest+"/.", unix.W_OK); err != nil {
		return fmt.Errorf("cannot write temporary files: %s: %w", nearest, err)
	}
	return nil
}
