package indexjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/job"
)

// The records that a plan has for the steps.
const (
	outlineRecord = "outline"
	tasksRecord   = "tasks"
	samplesRecord = "samples"
	modelRecord   = "model"
	queriesRecord = "queries"
)

// outline is what the last step needs to know.
type outline struct {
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

// Plan is a build whose version and tasks are fixed.
type Plan struct {
	engine.Plan[Build, index.Summary]
	request *request
}

// PlanBuild plans a build.
func PlanBuild(ctx context.Context, table *lance.Table, options index.Options, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, options, how, purpose{})
	if err != nil {
		return nil, err
	}
	return r.plan(ctx)
}

// PlanMerge plans a merge of segments into one.
func PlanMerge(ctx context.Context, table *lance.Table, segments []index.Segment, how job.Options) (*Plan, error) {
	r, err := newMergeRequest(ctx, table, segments, how)
	if err != nil {
		return nil, err
	}
	return r.plan(ctx)
}

// PlanTrain plans a job that only trains a model, and stores it where its settings say.
func PlanTrain(ctx context.Context, table *lance.Table, options index.Options, how job.Options) (*Plan, error) {
	options.Uncommitted, options.Incremental = true, false
	r, err := newRequest(ctx, table, options, how, purpose{onlyTrains: true})
	if err != nil {
		return nil, err
	}
	return r.plan(ctx)
}

func (r *request) plan(ctx context.Context) (*Plan, error) {
	subject, err := newSubject(r.table, r.column, r.kind, r.name)
	if err != nil {
		return nil, err
	}
	subject.About, subject.Uncommitted = fmt.Sprintf("column %q of table %s", r.column.Path, r.table.URI()), r.uncommitted
	b := Build{Subject: subject, ModelOutput: r.modelOutput, UpToDate: len(r.segments) == 0 && (len(r.remove) == 0 || r.uncommitted)}
	p := &Plan{request: r, Plan: engine.Plan[Build, index.Summary]{
		Options: r.how, Steps: b, Paths: r.paths, Table: r.table, Records: map[string]any{},
		// A rerun finds its folder even if the table has changed meanwhile.
		Identity: scratch.Fingerprint("index", indexkind.Name(r.kind), r.column.ID, r.name, r.modelOutput),
		// A detached job runs even if it is up to date: its launcher expects a graph, and its user a result.
		Idle: b.UpToDate && !r.how.Detached, Empty: b.emptySummary(),
		Recovered: func(version uint64) index.Summary {
			summary := b.emptySummary()
			summary.Committed, summary.Version = true, version
			summary.Warnings = []string{"the index was committed, but the job's figures were lost"}
			return summary
		},
	}}
	if p.Idle {
		return p, nil
	}
	if err := r.table.CheckWritable(); err != nil {
		return nil, err
	}
	limits := engine.LimitsOf(r.how).Resolve()
	if err := r.prepare(ctx, limits); err != nil {
		return nil, err
	}
	_, trains := r.kind.(indexkind.Trainer)
	p.Steps.Spec, p.Steps.Trains, p.Steps.Threads = r.spec, trains && r.spec.ModelID == "" && len(r.segments) > 0, limits.Threads
	return p, p.addTasks()
}

func (r *request) prepare(ctx context.Context, limits pool.Limits) error {
	if len(r.segments) == 0 {
		return nil
	}
	target := indexkind.Target{Table: r.table, Column: r.column.Path, Type: r.column.Field.Type, Memory: limits.Memory}
	target.OnlyImports = !slices.ContainsFunc(r.segments, func(c contents) bool { return len(c.fragments) > 0 })
	for _, segment := range r.segments {
		rows := indexmeta.LiveRows(r.table, segment.covered().ToArray())
		target.Rows, target.SegmentRows = target.Rows+rows, max(target.SegmentRows, rows)
	}
	// Index files follow the table's version, so whoever reads one can read the other.
	if r.spec.FileVersion = lancefile.Version(r.table.FileVersion()); r.spec.FileVersion == lancefile.Legacy {
		r.spec.FileVersion = lancefile.V20
	}
	if err := r.kind.Prepare(ctx, &r.spec, target); err != nil {
		return fmt.Errorf("cannot build an index of type %s on column %q: %w", indexkind.Name(r.kind), r.column.Path, err)
	}
	if warner, ok := r.kind.(indexkind.Warner); ok && !r.spec.Adopted {
		r.notes.Warnings = append(r.notes.Warnings, warner.Warnings(ctx, r.spec, target)...)
	}
	return nil
}

func (p *Plan) addTasks() error {
	r, b := p.request, &p.Steps
	o := outline{Notes: r.notes}
	var rows int64
	var fragments []lance.Fragment
	for _, segment := range r.segments {
		described := indexmeta.Describe(r.table, lance.IndexSegment{
			UUID: uuid.Nil.String(), Name: r.name, FieldIDs: []int32{r.column.ID}, TableVersion: r.table.Version(),
			Fragments: segment.covered(), IndexVersion: r.spec.IndexVersion,
		})
		o.Segments, rows, fragments = append(o.Segments, described), rows+described.Rows, append(fragments, segment.fragments...)
	}
	for _, segment := range r.remove {
		o.Remove = append(o.Remove, segment.UUID)
	}
	if b.Trains {
		samples, err := r.sampleTasks(fragments)
		if err != nil {
			return err
		}
		p.Records[samplesRecord] = samples
		p.Stages = []progress.Stage{{Name: stageSample, Total: physicalRows(fragments)}, b.trainStage(r.kind)}
	}
	if r.modelOutput != "" {
		return nil
	}
	tasks, err := r.tasks(o.Segments, blocks.Size(rows, b.Threads))
	b.Segments, p.Records[outlineRecord], p.Records[tasksRecord] = len(o.Segments), o, tasks
	p.Stages = append(p.Stages, progress.Stage{Name: stageRead, Total: rows}, progress.Stage{Name: stageMerge, Total: rows})
	return err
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
