package indexjob

import (
	"context"
	"maps"
	"slices"

	"github.com/lancebeam/lancebeam/internal/run"
)

// here runs steps in this process, and none after the first that fails.
type here struct {
	ctx    context.Context
	config run.Config
	err    error
}

func step[In, Out any](h *here, inputs []In, fn func(context.Context, In) ([]Out, error)) (outputs []Out) {
	if h.err == nil {
		outputs, h.err = run.Each(h.ctx, h.config, inputs, fn)
	}
	return outputs
}

func bySegment[T interface{ GroupKey() string }](elements []T) [][]T {
	groups := map[string][]T{}
	for _, e := range elements {
		groups[e.GroupKey()] = append(groups[e.GroupKey()], e)
	}
	return slices.Collect(maps.Values(groups))
}
