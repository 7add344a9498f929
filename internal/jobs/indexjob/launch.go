package indexjob

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/engine/preview"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/job"
)

// The records that a launch saves for the steps.
const (
	planRecord    = "plan"
	tasksRecord   = "tasks"
	samplesRecord = "samples"
	modelRecord   = "model"
)

// plan is what the last step needs to know.
type plan struct {
	// Segments describes the new segments, but for their files.
	Segments []index.Segment
	Remove   []string
	Notes    notes `json:",omitzero"`
}

// notes are what planning has to say in the summary.
type notes struct {
	ReplacedType, ReplacedMetric string   `json:",omitempty"`
	Warnings                     []string `json:",omitempty"`
}

func (n *notes) warnf(format string, args ...any) {
	n.Warnings = append(n.Warnings, fmt.Sprintf(format, args...))
}

// Launched is a build whose version, id and tasks are fixed.
type Launched struct {
	Job Build
	// Idle says that no step may run. A detached job runs even if it is up to date,
	// because its launcher expects a graph, and its user a result.
	Idle bool

	run *engine.Run
}

// LaunchBuild plans a build.
func LaunchBuild(ctx context.Context, table *lance.Table, options index.Options, how job.Options) (*Launched, error) {
	r, err := newRequest(ctx, table, options, how)
	if err != nil {
		return nil, err
	}
	return r.launch(ctx)
}

// LaunchMerge plans a merge of segments into one.
func LaunchMerge(ctx context.Context, table *lance.Table, segments []index.Segment, how job.Options) (*Launched, error) {
	r, err := newMergeRequest(ctx, table, segments, how)
	if err != nil {
		return nil, err
	}
	return r.launch(ctx)
}

// LaunchTrain plans a job that only trains a model, and stores it at options.Model.
func LaunchTrain(ctx context.Context, table *lance.Table, options index.Options, how job.Options) (*Launched, error) {
	output := options.Model
	if output == "" {
		return nil, errclass.Usagef("training needs a place to store the model")
	}
	options.Model, options.Uncommitted, options.Incremental = "", true, false
	r, err := newRequest(ctx, table, options, how)
	if err != nil {
		return nil, err
	}
	if _, trains := r.kind.(indexkind.Trainer); !trains {
		return nil, errclass.Usagef("a %s index has no model to train: just build it", r.kind.Name())
	}
	r.modelOutput = output
	return r.launch(ctx)
}

func (r *request) launch(ctx context.Context) (*Launched, error) {
	subject, err := newSubject(r.table, r.column, r.kind, r.name)
	if err != nil {
		return nil, err
	}
	l := &Launched{Job: Build{Subject: subject, Uncommitted: r.uncommitted, ModelOutput: r.modelOutput}}
	l.Job.UpToDate = len(r.segments) == 0 && (len(r.remove) == 0 || r.uncommitted)
	if l.Idle = l.Job.UpToDate && !r.how.Detached; l.Idle && preview.Asked(ctx) {
		return nil, r.explain(ctx, l)
	} else if l.Idle {
		return l, nil
	}
	if err := r.table.CheckWritable(); err != nil {
		return nil, err
	}
	limits := pool.Limits{Memory: r.how.Memory, Threads: r.how.Threads}.Resolve()
	if err := r.prepare(ctx, limits); err != nil {
		return nil, err
	}
	_, trains := r.kind.(indexkind.Trainer)
	l.Job.Spec, l.Job.Trains = r.spec, trains && r.spec.ModelID == "" && len(r.segments) > 0
	l.Job.Threads = limits.Threads
	if preview.Asked(ctx) {
		return nil, r.explain(ctx, l)
	}

	// A rerun finds this folder even if the table has changed meanwhile.
	fingerprint := scratch.Fingerprint("index", r.kind.Name(), r.column.ID, r.name, r.modelOutput)
	if l.run, err = engine.Start(ctx, r.table, fingerprint, r.how); err != nil {
		return nil, err
	}
	l.Job.Config = l.run.Config
	l.Job.About = fmt.Sprintf("column %q of %s", r.column.Path, l.run.About)
	if err := r.save(ctx, l); err != nil {
		return nil, l.run.Abandon(ctx, err)
	}
	return l, nil
}

func (r *request) prepare(ctx context.Context, limits pool.Limits) error {
	if len(r.segments) == 0 {
		return nil
	}
	target := indexkind.Target{Table: r.table, Type: r.column.Field.Type, Memory: limits.Memory}
	for _, segment := range r.segments {
		rows := indexmeta.LiveRows(r.table, segment.covered().ToArray())
		target.Rows, target.SegmentRows = target.Rows+rows, max(target.SegmentRows, rows)
	}
	// Index files follow the table's version, so whoever reads one can read the other.
	if r.spec.FileVersion = lancefile.Version(r.table.FileVersion()); r.spec.FileVersion == lancefile.Legacy {
		r.spec.FileVersion = lancefile.V20
	}
	if err := r.kind.Prepare(ctx, &r.spec, target); err != nil {
		return fmt.Errorf("cannot build an index of type %s on column %q: %w", r.kind.Name(), r.column.Path, err)
	}
	return nil
}

func (r *request) save(ctx context.Context, l *Launched) error {
	p := plan{Notes: r.notes}
	var rows int64
	var fragments []lance.Fragment
	for _, segment := range r.segments {
		described := indexmeta.Describe(r.table, lance.IndexSegment{
			UUID: l.Job.ID, Name: r.name, FieldIDs: []int32{r.column.ID}, TableVersion: r.table.Version(),
			Fragments: segment.covered(), IndexVersion: r.spec.IndexVersion,
		})
		p.Segments, rows, fragments = append(p.Segments, described), rows+described.Rows, append(fragments, segment.fragments...)
	}
	for _, segment := range r.remove {
		p.Remove = append(p.Remove, segment.UUID)
	}
	if l.Job.Trains {
		samples, err := r.sampleTasks(fragments)
		if err = errors.Join(err, l.Job.Work.Save(ctx, samplesRecord, samples)); err != nil {
			return err
		}
		l.run.Expect(progress.Stage{Name: stageSample, Total: physicalRows(fragments)}, l.Job.trainStage(r.kind))
	}
	if r.modelOutput != "" {
		return nil
	}
	tasks, err := r.tasks(p.Segments, blocks.Size(rows, l.Job.Threads))
	if err != nil {
		return err
	}
	l.Job.Segments = len(p.Segments)
	l.run.Expect(progress.Stage{Name: stageRead, Total: rows}, progress.Stage{Name: stageMerge, Total: rows})
	return errors.Join(l.Job.Work.Save(ctx, planRecord, p), l.Job.Work.Save(ctx, tasksRecord, tasks))
}

func physicalRows(fragments []lance.Fragment) (rows int64) {
	for _, fragment := range fragments {
		rows += fragment.PhysicalRows
	}
	return rows
}

func (r *request) tasks(planned []index.Segment, blockRows int64) ([]Task, error) {
	if r.spec.BlockRows > 0 {
		blockRows = min(blockRows, r.spec.BlockRows)
	}
	var all []Task
	for number, segment := range r.segments {
		cut, err := blocks.Plan(r.table, segment.fragments, []string{r.column.Path}, blockRows, r.spec.BlockAlign)
		if err != nil {
			return nil, err
		}
		var tasks []Task
		for _, imported := range segment.imports {
			for _, slice := range sliceSegment(indexmeta.Describe(r.table, imported), blockRows) {
				tasks = append(tasks, Task{Slice: &slice})
			}
		}
		for i := range cut {
			tasks = append(tasks, Task{Block: &cut[i]})
		}
		if len(tasks) == 0 {
			tasks = []Task{{}} // so that the segment passes through every step
		}
		scanned := liveRows(segment.fragments)
		for i := range tasks {
			tasks[i].Place = Place{Segment: number, Number: i, Count: len(tasks)}
			tasks[i].Expect = Expect{Scanned: scanned, Imported: planned[number].Rows - scanned}
		}
		all = append(all, tasks...)
	}
	return all, nil
}

// RunHere runs the steps in this process.
func (l *Launched) RunHere(ctx context.Context) error {
	if l.Idle {
		return nil
	}
	b, start := l.Job, []struct{}{{}}
	h := b.Here(ctx)
	if b.Trains {
		samples := engine.Step(h, slices.Concat(engine.Step(h, start, b.SampleTasks)...), b.Sample)
		start = engine.Step(h, [][]Sample{samples}, b.Train)
	}
	if b.ModelOutput != "" {
		engine.Step(h, start, b.StoreModel)
		return h.Err
	}
	parts := engine.Step(h, slices.Concat(engine.Step(h, start, b.Tasks)...), b.Part)
	pieces := engine.Step(h, engine.Step(h, engine.Group(parts), b.Divide), b.Merge)
	engine.Step(h, [][]Joined{engine.Step(h, engine.Group(pieces), b.Join)}, b.Commit)
	return h.Err
}

// Finish ends the job, given how its steps ended.
func (l *Launched) Finish(ctx context.Context, stepsErr error) (index.Summary, error) {
	summary := l.Job.emptySummary()
	if l.Idle {
		return summary, nil
	}
	unreported, err := l.run.Finish(ctx, stepsErr, &summary)
	if unreported != 0 {
		summary.Committed, summary.Version = true, unreported
		summary.Warnings = []string{"the index was committed, but the job's figures were lost"}
	}
	return summary, err
}
