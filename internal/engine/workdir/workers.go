package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/scratch"
)

// ErrGivenUp stops work that a runner goes on with after its run has ended.
var ErrGivenUp = errors.New("this run has ended")

// Open lets workers in other processes work on the run, until [Dir.GiveUp].
func (d Dir) Open(ctx context.Context) error { return scratch.Put(ctx, d.record("open"), nil) }

// CheckOpen returns [ErrGivenUp] once the run has ended.
func (d Dir) CheckOpen(ctx context.Context) error {
	_, err := d.record("open").Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w, or this worker cannot see %s", ErrGivenUp, d.Path)
	}
	return err
}

// GiveUp ends the run for its workers. It reports whether that came too late
// to stop a commit from starting.
func (d Dir) GiveUp(ctx context.Context) (committing bool, err error) {
	decided, err := d.decide(ctx, commitDecision{Abandoned: true})
	if err != nil {
		return true, err
	}
	return !decided.Abandoned, d.record("open").Remove(ctx)
}

// NoteProgress records rows that this process finished. Flink and Spark report
// counters only when a job is over. The name holds it all, so a listing reads it.
func (d Dir) NoteProgress(ctx context.Context, stage string, rows int64) error {
	worker := scratch.Fingerprint(machine(), os.Getpid())[:8]
	return scratch.Put(ctx, d.record("progress").Join(fmt.Sprint(stage, ".", rows, ".", worker, ".", uuid.NewString()[:8])), nil)
}

// Progress sums the notes by stage, and counts the processes that left them.
func (d Dir) Progress(ctx context.Context) (rows map[string]int64, workers int, err error) {
	notes, err := d.record("progress").List(ctx)
	rows, seen := map[string]int64{}, map[string]bool{}
	for _, note := range notes {
		if fields := strings.Split(note.Name, "."); len(fields) == 4 {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			rows[fields[0]], seen[fields[2]] = rows[fields[0]]+n, true
		}
	}
	return rows, len(seen), err
}
