package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lancebeam/lancebeam/internal/scratch"
)

// tasksPerList is short because cluster runners cannot split a list.
const tasksPerList = 4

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
func Step[In, Out any](h *Here, inputs []In, fn func(context.Context, In) ([]Out, error)) (outputs []Out) {
	if h.Err == nil {
		outputs, h.Err = Each(h.ctx, h.config, inputs, fn)
	}
	return outputs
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

// LoadLists is a job's first step: it reads the tasks that were saved at launch,
// which may be too many to be part of a graph.
func LoadLists[T any](ctx context.Context, work scratch.Dir, record string) ([][]T, error) {
	var tasks []T
	err := work.Load(ctx, record, &tasks)
	return Lists(tasks), err
}

// Lists cuts tasks into short lists. With few tasks, each is a list of its own,
// so that every worker gets one.
func Lists[T any](tasks []T) [][]T {
	return slices.Collect(slices.Chunk(tasks, min(1+len(tasks)/1024, tasksPerList)))
}
