package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// DefaultConflictRetries is how often a job plans again, unless its options say.
const DefaultConflictRetries = 5

// Replan plans a job on table and runs it. Each time the job loses to another writer,
// it does both again on the newest version, as often as the options allow. A run
// that lost keeps its folder, so the next one reuses what is still valid.
func Replan[P, Result any](
	ctx context.Context, table *lance.Table, options job.Options, plan func(*lance.Table) (P, error), run func(P) (Result, error),
) (result Result, _ error) {
	planned, err := plan(table)
	if err != nil {
		return result, err
	}
	for left := cmp.Or(options.ConflictRetries, DefaultConflictRetries); ; left-- {
		result, lost := run(planned)
		if left <= 0 || !errors.Is(lost, errclass.ErrConflict) || errors.Is(lost, errclass.ErrCommitUnknown) {
			return result, lost
		}
		Notef(options, "planning again: %v", lost)
		if table, err = table.Latest(ctx); err == nil {
			planned, err = plan(table)
		}
		if err != nil {
			// Not ErrConflict, since a rerun would be refused in the same way.
			return result, fmt.Errorf("%s; planning again: %w", lost.Error(), err)
		}
	}
}

// blameCleanUp turns a missing file into a conflict, if a clean-up has removed the
// version that the run was reading.
func (r *run) blameCleanUp(ctx context.Context, cause error) error {
	if !errors.Is(cause, fs.ErrNotExist) || errclass.Retryable(cause) || r.Version == 0 {
		return cause
	}
	_, err := lance.Open(ctx, r.table.URI(), lance.WithVersion(r.Version), lance.WithStorageOptions(r.table.StorageOptions()))
	if !errors.Is(err, errclass.ErrNotFound) {
		return cause
	}
	return errclass.Conflictf("version %d was cleaned up during the job: %w", r.Version, cause)
}
