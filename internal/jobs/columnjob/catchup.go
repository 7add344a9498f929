package columnjob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	maxRounds = 100
	// exactRounds is how long new rows hold the commit back. After that they count as
	// written after it, so that a writer who only appends cannot starve it.
	exactRounds = 20
	// A round that has more rows than this, and than an eighth of the table, is left to
	// a new plan, which spreads the work.
	roundRows = 1 << 20
	// recheckAfter is how long a file that a commit has found is taken to exist.
	recheckAfter = time.Minute
)

// catchUp commits a merge on a table that others keep changing. Each round gives files
// to the fragments that have come or changed during the round before, and keeps all
// other files. Its work follows the rows that changed, so the rounds shrink until one
// fits between two commits of the other writers.
//
// A round's files come after the run's decision to commit, so the work folder does not
// know them. If the process dies they are left to a clean-up.
type catchUp struct {
	job    Job
	target *colwriter.Target
	input  scratch.File
	// table is the version that the files suit.
	table *lance.Table
	files map[uint32]*fragmentFile
	// late has the files that the rounds wrote, and dropped those that they gave up.
	late, dropped []lance.ColumnFile
	rounds        int

	// These are loaded by the first round that needs them.
	lookup  *lookup
	origins *origins
}

// fragmentFile is a fragment's file, with the live rows that it has values for.
type fragmentFile struct {
	Written
	// rows is nil until it is needed. It leaves out the fragment's first deleted rows.
	rows    *roaring.Bitmap
	deleted int64
}

func (j Job) newCatchUp(target *colwriter.Target, read *lance.Table, input scratch.File, all []Written) *catchUp {
	c := &catchUp{job: j, target: target, input: input, table: read, files: map[uint32]*fragmentFile{}}
	for _, w := range all {
		if w.Output != "" {
			c.add(w, nil)
		}
	}
	return c
}

func (c *catchUp) add(w Written, rows *roaring.Bitmap) {
	fragment, _ := c.table.Fragment(w.File.Fragment)
	c.files[fragment.ID] = &fragmentFile{Written: w, rows: rows, deleted: fragment.DeletedRows}
}

func (c *catchUp) drop(id uint32) {
	if f := c.files[id]; f != nil {
		c.dropped = append(c.dropped, f.File)
		delete(c.files, id)
	}
}

// commit returns the new version, and all the files that it got.
func (c *catchUp) commit(ctx context.Context) (*lance.Table, []lance.ColumnFile, error) {
	committed, files, err := c.runRounds(ctx)
	c.tidy(ctx, committed, err)
	return committed, files, err
}

func (c *catchUp) runRounds(ctx context.Context) (committed *lance.Table, files []lance.ColumnFile, err error) {
	checked := time.Now()
	for ; ; c.rounds++ {
		files = files[:0]
		for _, id := range slices.Sorted(maps.Keys(c.files)) {
			files = append(files, c.files[id].File)
		}
		var blanks []lance.ColumnFile
		err = engine.Uninterrupted(ctx, func(ctx context.Context) (err error) {
			committed, blanks, err = c.target.Commit(ctx, c.table, c.job.ID, files, c.exact())
			return err
		})
		outdated, ok := errors.AsType[*lance.OutdatedError](err)
		if !ok {
			return committed, append(files, blanks...), err
		} else if c.rounds == maxRounds {
			return nil, nil, fmt.Errorf("other writers were ahead after each of %d rounds of catching up: %w", maxRounds, err)
		}
		if err := c.advance(ctx, outdated); err != nil {
			return nil, nil, err
		}
		recheck := time.Since(checked) > recheckAfter
		for _, file := range files {
			if f := c.files[file.Fragment]; f != nil {
				f.File.Checked = !recheck && f.File.Name == file.Name
			}
		}
		if recheck {
			checked = time.Now()
		}
	}
}

// exact says that the commit must have seen every row. Only a column's values can
// match a row that is new.
func (c *catchUp) exact() bool { return len(c.target.Basis) > 0 && c.rounds < exactRounds }

// tidy removes the files that are known to be in no version. What stays, a clean-up finds.
func (c *catchUp) tidy(ctx context.Context, committed *lance.Table, err error) {
	if errors.Is(err, errclass.ErrCommitUnknown) {
		return
	}
	unused := c.late
	if err == nil { // otherwise another attempt at this step may need the run's own
		unused = slices.DeleteFunc(slices.Concat(c.late, c.dropped), committed.HasColumnFile)
	}
	_ = engine.Uninterrupted(ctx, func(ctx context.Context) error {
		return store.InParallel(ctx, len(unused), remoteRequests, func(ctx context.Context, i int) error {
			_ = c.job.Work.Discard(ctx, []workdir.Output{workdir.Output(manifest.DataDir + "/" + unused[i].Name)})
			return nil
		})
	})
}

// advance makes the files suit a newer version.
func (c *catchUp) advance(ctx context.Context, to *lance.OutdatedError) error {
	was := c.table
	if err := c.target.CheckNames(to.Latest); err != nil {
		return err
	}
	c.table = to.Latest
	follows := c.job.Keyed() || c.job.Follows != 0
	if !follows {
		if err := c.checkNoneMoved(ctx, to.Moved); err != nil {
			return err
		}
	}
	for id := range c.files {
		if _, ok := c.table.Fragment(id); !ok {
			c.drop(id)
		}
	}
	stale, err := c.staleFragments(ctx, was, follows)
	if err == nil {
		err = c.noteMoved(ctx, to.Moved)
	}
	if err == nil && len(stale) > 0 {
		err = c.refill(ctx, stale)
	}
	if err != nil {
		return err
	} else if len(c.files) == 0 {
		return errors.New("other writers have deleted every row that the input matched, so nothing was changed")
	}
	return c.writeBlanks(ctx)
}

func (c *catchUp) noteMoved(ctx context.Context, moved *roaring.Bitmap) (err error) {
	if c.origins == nil {
		c.origins, err = c.job.loadOrigins(ctx)
	}
	if err == nil && c.origins != nil {
		c.origins.addMoved(moved)
	}
	return err
}

// checkNoneMoved is for addresses that nothing can follow. A row with a value must not
// have left a fragment from which rows have moved, since it may be one of them.
func (c *catchUp) checkNoneMoved(ctx context.Context, moved *roaring.Bitmap) error {
	return c.forgetDeleted(ctx, c.table, func(fragment uint32, gone *roaring.Bitmap) error {
		if gone.IsEmpty() || !moved.Contains(fragment) {
			return nil
		}
		return errclass.Mark(errMoved(rowids.Address(fragment, gone.Minimum())), errclass.ErrConflict)
	})
}

// forgetDeleted takes the rows that table no longer has out of the files' counts, after check.
func (c *catchUp) forgetDeleted(ctx context.Context, table *lance.Table, check func(fragment uint32, gone *roaring.Bitmap) error) error {
	files := slices.Collect(maps.Values(c.files))
	return store.InParallel(ctx, len(files), c.job.atOnce(), func(ctx context.Context, i int) (err error) {
		f := files[i]
		fragment, exists := table.Fragment(f.File.Fragment)
		if exists && fragment.DeletedRows == f.deleted {
			return nil
		}
		if f.rows == nil {
			if f.rows, err = f.Rows.load(ctx, c.job); err != nil {
				return err
			}
		}
		gone := f.rows.Clone()
		if exists {
			deleted, err := table.DeletedRows(ctx, fragment.ID)
			if err != nil {
				return err
			}
			gone.And(deleted)
		}
		f.rows.AndNot(gone)
		f.Matched, f.deleted = int64(f.rows.GetCardinality()), fragment.DeletedRows
		return check(f.File.Fragment, gone)
	})
}

// matched counts the rows of the committed version that got values.
func (c *catchUp) matched(ctx context.Context, committed *lance.Table) (rows int64, _ error) {
	err := c.forgetDeleted(ctx, committed, func(uint32, *roaring.Bitmap) error { return nil })
	for _, f := range c.files {
		rows += f.Matched
	}
	return rows, err
}

// staleFragments returns those whose rows must be looked up, and drops their files.
func (c *catchUp) staleFragments(ctx context.Context, was *lance.Table, withNew bool) (stale []lance.Fragment, _ error) {
	fragments := c.table.Fragments()
	isStale := make([]bool, len(fragments))
	var rekeyed []int
	for i, f := range fragments {
		rewritten := func(field int32) bool {
			return was.DataFingerprint(f.ID, field) != c.table.DataFingerprint(f.ID, field)
		}
		if _, old := was.Fragment(f.ID); !old {
			isStale[i] = withNew && f.PhysicalRows > 0
		} else if c.target.Update && c.files[f.ID] != nil && slices.ContainsFunc(c.target.Stored.StoredIDs(c.target.Version), rewritten) {
			isStale[i] = true // its file has the old values of the rows without a match
		} else if slices.ContainsFunc(c.target.Basis, rewritten) {
			rekeyed = append(rekeyed, i)
		}
	}
	// An upsert of some columns writes the key again, as it was.
	err := store.InParallel(ctx, len(rekeyed), c.job.Limits.Resolve().Threads, func(ctx context.Context, i int) error {
		same, err := c.table.SameValues(ctx, was, fragments[rekeyed[i]].ID, c.target.On, c.job.Limits.Share()/4)
		if isStale[rekeyed[i]] = !same; errors.Is(err, fs.ErrNotExist) {
			return nil // the old keys were cleaned up
		}
		return err
	})
	for i, f := range fragments {
		if isStale[i] {
			c.drop(f.ID)
			stale = append(stale, f)
		}
	}
	return stale, err
}

// refill looks up the rows of some fragments, and writes a file for each with a match.
func (c *catchUp) refill(ctx context.Context, stale []lance.Fragment) (err error) {
	if c.lookup == nil {
		if c.lookup, err = c.job.newLookup(ctx, c.input); err != nil {
			return err
		}
	}
	var rows, largest int64
	for _, f := range stale {
		rows, largest = rows+f.PhysicalRows, max(largest, f.PhysicalRows)
	}
	if rows > max(roundRows, c.table.CountRows()/8) || largest > c.lookup.maxRows {
		return errclass.Conflictf("other writers have added or rewritten fragments of %d rows, which is too many for one worker to catch up with", rows)
	}
	cut, err := blocks.Plan(c.table, stale, c.target.On, c.lookup.maxRows, 1)
	if err != nil {
		return err
	}
	for _, block := range cut {
		var rows []wanted
		err := c.job.eachKey(ctx, c.target, c.origins, c.table, block, func(key []byte, address uint64) { rows = c.lookup.add(rows, key, address) })
		if err == nil {
			rows, err = c.lookup.search(ctx, rows)
		}
		if err != nil {
			return err
		}
		matches := map[uint32][]wanted{}
		for _, run := range runsOf(rows, func(w *wanted) int { return int(w.address >> 32) }) {
			matches[uint32(run[0].address>>32)] = run
		}
		if err := c.write(ctx, matches); err != nil {
			return err
		}
	}
	return nil
}

// writeBlanks does once what the commit would otherwise do again in every round.
func (c *catchUp) writeBlanks(ctx context.Context) error {
	if c.target.Update || !c.table.NeedsBlanks(c.target.Stored) {
		return nil
	}
	blank := map[uint32][]wanted{}
	for _, f := range c.table.Fragments() {
		if f.PhysicalRows > 0 && c.files[f.ID] == nil {
			blank[f.ID] = nil
		}
	}
	return c.write(ctx, blank)
}

// write gives fragments files with the values of their rows.
func (c *catchUp) write(ctx context.Context, matches map[uint32][]wanted) error {
	ids := slices.Collect(maps.Keys(matches))
	written, filled := make([]Written, len(ids)), make([]*roaring.Bitmap, len(ids))
	err := store.InParallel(ctx, len(ids), c.job.atOnce(), func(ctx context.Context, i int) error {
		fragment, _ := c.table.Fragment(ids[i])
		rows := matches[fragment.ID]
		written[i] = Written{File: lance.ColumnFile{Fragment: fragment.ID, Rows: fragment.PhysicalRows}, Matched: int64(len(rows))}
		return c.target.WriteFile(ctx, c.table, &written[i].File, c.job.Limits.Share()/2/int64(c.job.atOnce()), func(filler *colwriter.Filler) error {
			for _, row := range rows {
				if err := filler.Set(int64(uint32(row.address)), row.values); err != nil {
					return err
				}
			}
			filled[i] = filler.Rows()
			return nil
		})
	})
	for i, w := range written {
		if w.File.Name != "" {
			c.late = append(c.late, w.File)
			c.add(w, filled[i])
		}
	}
	return err
}
