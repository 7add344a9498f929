package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Here runs a job's steps in this process, and none after the first that fails.
type Here struct {
	ctx    context.Context
	config Config
	// Err is the error of the step that failed.
	Err error
}

// Here prepares to run steps with [Step].
func (c Config) Here(ctx context.Context) *Here { return &Here{ctx: ctx, config: c} }

// Step runs one step on every input, unless an earlier one has failed.
func Step[In, Out any](h *Here, inputs []In, step func(context.Context, In) ([]Out, error)) []Out {
	if h.Err != nil {
		return nil
	}
	var outputs [][]Out
	outputs, h.Err = pool.Map(h.ctx, h.config.Limits, inputs, func(ctx context.Context, in In) (out []Out, err error) {
		err = h.config.Do(ctx, nil, func(ctx context.Context) (err error) {
			out, err = step(ctx, in)
			return err
		})
		return out, err
	})
	return slices.Concat(outputs...)
}

// Unsplit makes a step of a source, by giving it all of each task.
func Unsplit[In, Out any](source func(context.Context, In, lance.Claim) ([]Out, error)) func(context.Context, In) ([]Out, error) {
	return func(ctx context.Context, in In) ([]Out, error) { return source(ctx, in, lance.Claim{}) }
}

// Group collects the elements that share a key, as a runner's shuffle does.
func Group[T interface{ GroupKey() string }](elements []T) [][]T {
	groups := map[string][]T{}
	for _, e := range elements {
		groups[e.GroupKey()] = append(groups[e.GroupKey()], e)
	}
	return slices.Collect(maps.Values(groups))
}

// Complete returns one attempt at each of a group's elements, in order, and
// refuses a group that lacks any.
func Complete[T interface{ Position() int }](group []T, count int) ([]T, error) {
	slices.SortStableFunc(group, func(a, b T) int { return cmp.Compare(a.Position(), b.Position()) })
	group = slices.CompactFunc(group, func(a, b T) bool { return a.Position() == b.Position() })
	if len(group) != count {
		return nil, fmt.Errorf("the runner delivered %d of %d results, so nothing is committed", len(group), count)
	}
	return group, nil
}

// Span is the rows from From up to To, of a task that has Size. A runner may split
// a task among workers.
type Span struct {
	From, To, Size int64
}

// Claimed returns the rows of a task that are this worker's, and claims any that
// it has not yet.
func Claimed(claim lance.Claim, size int64) Span { return Span{claim.Start, claim.To(size), size} }

// Tile is [Complete] for the results of tasks that may have been split. Each row
// of each task is in exactly one of the results that it returns.
func Tile[T interface {
	Position() int
	Rows() Span
}](group []T, count int) (tiles []T, _ error) {
	slices.SortStableFunc(group, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.Position(), b.Position()), cmp.Compare(a.Rows().From, b.Rows().From), cmp.Compare(b.Rows().To, a.Rows().To))
	})
	task, row := 0, int64(0)
	for _, result := range group {
		if span := result.Rows(); result.Position() == task && span.From == row {
			if tiles, row = append(tiles, result), span.To; row == span.Size {
				task, row = task+1, 0
			}
		}
	}
	if task != count {
		return nil, fmt.Errorf("the runner delivered nothing for task %d of %d from row %d on, so nothing is committed", task+1, count, row)
	}
	return tiles, nil
}

// Load is a job's first step: it reads the tasks from a record of its plan, since
// they may be too many to be part of a graph.
func Load[T any](ctx context.Context, c Config, record string) (tasks []T, err error) {
	err = c.Work.Load(ctx, record, &tasks)
	return tasks, err
}
