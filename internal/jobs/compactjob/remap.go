package compactjob

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func (j Job) remap(segment int) indexjob.Build {
	build := j.Remaps[segment]
	build.Config = j.Config
	return build
}

// Imports returns the shares of the old segments.
func (j Job) Imports(ctx context.Context, _ struct{}) ([]indexjob.Task, error) {
	return engine.Load[indexjob.Task](ctx, j.Config, importsRecord)
}

// Import makes a part of a share, with the addresses that its rows will have.
func (j Job) Import(ctx context.Context, task indexjob.Task, claim lance.Claim) ([]indexjob.Built, error) {
	built, err := j.remap(task.Segment).Part(ctx, task, claim)
	return built, j.inIndex(task.Segment, err)
}

// Divide cuts a new segment's parts into ranges.
func (j Job) Divide(ctx context.Context, group []indexjob.Built) ([]indexjob.Range, error) {
	ranges, err := j.remap(group[0].Segment).Divide(ctx, group)
	return ranges, j.inIndex(group[0].Segment, err)
}

// Merge makes a piece of one range.
func (j Job) Merge(ctx context.Context, r indexjob.Range) ([]indexjob.Piece, error) {
	pieces, err := j.remap(r.Segment).Merge(ctx, r)
	return pieces, j.inIndex(r.Segment, err)
}

// Join makes a new segment's files.
func (j Job) Join(ctx context.Context, group []indexjob.Piece) ([]Written, error) {
	number := group[0].Segment
	joined, err := j.remap(number).Join(ctx, group)
	if err != nil {
		return nil, j.inIndex(number, err)
	}
	return []Written{{Number: j.Fragments + number, Output: joined[0].Folder, Segment: joined[0]}}, nil
}

func (j Job) inIndex(segment int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("index %q: %w", j.Remaps[segment].Name, err)
}
