package indexjob

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// SampleTask asks for some of a block's rows.
type SampleTask struct {
	Place
	Block blocks.Block
	Rows  int64
}

// Size returns the rows that are drawn.
func (t SampleTask) Size() int64 { return t.Rows }

// Sample is a block's share of the training sample.
type Sample struct {
	Place
	Part indexkind.Part
	// Content is a fingerprint of the rows that it was drawn from.
	Content string
}

// sampleTasks gives every block its share. The blocks do not depend on the
// machine, so that a seed gives the same sample anywhere.
func (r *request) sampleTasks(fragments []lance.Fragment) ([]SampleTask, error) {
	total := physicalRows(fragments)
	// The sample follows from the blocks, so they are cut for a fixed number of threads.
	cut, err := blocks.Plan(r.table, fragments, []string{r.column.Path}, blocks.Size(total, 64), 1)
	// Deleted rows are drawn too, and then dropped.
	share := float64(r.kind.(indexkind.Trainer).SampleRows(r.spec)) / float64(max(liveRows(fragments), 1))
	tasks := make([]SampleTask, len(cut))
	for i, block := range cut {
		rows := min(int64(math.Ceil(share*float64(block.PhysicalRows))), block.PhysicalRows)
		tasks[i] = SampleTask{Place{Number: i, Count: len(cut)}, block, rows}
	}
	return tasks, err
}

// SampleTasks returns the tasks that draw the sample.
func (b Build) SampleTasks(ctx context.Context, _ struct{}) ([]SampleTask, error) {
	return engine.Load[SampleTask](ctx, b.Config, samplesRecord)
}

// Sample draws a block's share of the sample.
func (b Build) Sample(ctx context.Context, task SampleTask) ([]Sample, error) {
	kind, env, err := b.Subject.env(ctx)
	if err != nil {
		return nil, err
	}
	table, err := task.Block.Table.Open(ctx)
	if err != nil {
		return nil, err
	}
	content, err := task.Block.Fingerprint(ctx, table, b.FieldID)
	if err != nil {
		return nil, err
	}
	part, _, err := b.once(ctx, env, func() (indexkind.Part, error) {
		return kind.(indexkind.Trainer).Sample(ctx, env, table, b.Column, task.Block.Rows, task.Rows)
	}, "sample", content, task.Rows)
	progress.Add(ctx, stageSample, task.Block.PhysicalRows)
	return []Sample{{task.Place, part, content}}, err
}

// Train makes the model, and saves its place for the steps after it.
func (b Build) Train(ctx context.Context, samples []Sample) (_ []struct{}, err error) {
	if len(samples) > 0 {
		if samples, err = engine.Complete(samples, samples[0].Count); err != nil {
			return nil, err
		}
	}
	kind, env, err := b.Subject.env(ctx)
	if err != nil {
		return nil, err
	}
	// Nothing else can run until there is a model.
	env.Threads = b.Limits.Resolve().Threads
	env.Memory = pool.Limits{Memory: b.Limits.Resolve().Memory, Threads: 1}.Share()
	tracked, end := progress.Track(ctx, b.trainStage(kind))
	model, err := b.model(tracked, kind.(indexkind.Trainer), env, samples)
	if err != nil {
		return nil, err
	}
	end()
	return []struct{}{{}}, b.Work.Save(ctx, modelRecord, model)
}

func (b Build) trainStage(kind indexkind.Kind) progress.Stage {
	return progress.Stage{Name: stageTrain, Total: kind.(indexkind.Trainer).SampleRows(b.Spec)}
}

// trained is a model, with a fingerprint of each block that was sampled.
type trained struct {
	File    scratch.File
	Samples []string
}

// serves reports whether an earlier run's model will do. An index keeps it while
// at least half of the blocks stand, as after a compaction of some fragments:
// with a new model, no finished part would be of use.
func (b Build) serves(old trained, samples []string) bool {
	if b.ModelOutput != "" {
		return slices.Equal(old.Samples, samples)
	}
	sorted, standing := slices.Sorted(slices.Values(old.Samples)), 0
	for _, sample := range samples {
		if _, found := slices.BinarySearch(sorted, sample); found {
			standing++
		}
	}
	return 2*standing >= max(len(samples), len(old.Samples))
}

func (b Build) model(ctx context.Context, trainer indexkind.Trainer, env indexkind.Env, samples []Sample) (scratch.File, error) {
	var model trained
	var parts []indexkind.Part
	for _, sample := range samples {
		parts, model.Samples = append(parts, sample.Part), append(model.Samples, sample.Content)
	}
	fingerprint := b.fingerprint(env, "model")
	if old, ok := scratch.Recall[trained](ctx, b.Work.Dir, fingerprint); ok && b.serves(old, model.Samples) {
		return old.File, nil
	}
	w, err := b.Work.Create(ctx, "model")
	if err != nil {
		return model.File, err
	}
	defer w.Abort()
	if err := trainer.Train(ctx, env, parts, w); err != nil {
		return model.File, fmt.Errorf("cannot train on column %q: %w", b.Column, err)
	}
	if model.File, err = w.Commit(); err != nil {
		return model.File, err
	}
	return model.File, b.Work.Remember(ctx, fingerprint, model, []scratch.File{model.File})
}

// StoreModel is the last step of a job that only trains.
func (b Build) StoreModel(ctx context.Context, _ struct{}) ([]index.Summary, error) {
	var model scratch.File
	if err := b.Work.Load(ctx, modelRecord, &model); err != nil {
		return nil, err
	}
	data, err := b.Work.ReadFile(ctx, model)
	if err != nil {
		return nil, err
	}
	place, err := store.Parse(b.ModelOutput, b.Table.StorageOptions)
	if err != nil {
		return nil, err
	}
	if err := place.Put(ctx, data); err != nil {
		return nil, fmt.Errorf("cannot store the model: %w", err)
	}
	summary := b.emptySummary()
	summary.Bytes = model.Size
	return []index.Summary{summary}, b.Publish(ctx, summary)
}
