package columnjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
	"github.com/lancebeam/lancebeam/job"
)

const (
	// A block or a partition of narrow rows is mostly in the processor's cache at this size.
	cachedRows   = 1 << 18
	minBlockRows = 1 << 12
	// keyBlockRows is the table keys in a task.
	keyBlockRows = 1 << 20
)

// Plan is a merge whose version and tasks are fixed.
type Plan struct {
	engine.Plan[Job, columns.Summary]
	request *request
	input   *input.Input
}

// request is a merge that has been checked against its table. Its Table is the newest version.
type request struct {
	colwriter.Request
	how    job.Options
	limits pool.Limits
	// source is the version that the input's addresses refer to, and moved the
	// fragments that have lost rows to others since. Both are nil with a key.
	source *lance.Table
	moved  *roaring.Bitmap
	pinned bool
}

// PlanFiles plans a merge of files into the newest version. table is the version that
// the input's addresses refer to.
func PlanFiles(ctx context.Context, table *lance.Table, from columns.Input, options columns.Options, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, options, how)
	if err != nil {
		return nil, err
	}
	if from.StorageOptions == nil {
		from.StorageOptions = table.StorageOptions()
	}
	in, err := input.Open(ctx, from.URI, input.Options{
		Selection: r.Selection(), Storage: from.StorageOptions, Limits: r.limits,
		Text:   input.TextOptions{Delimiter: from.Delimiter, Decimal: from.Decimal, DateOrder: from.DateOrder, Encoding: from.Encoding, Multiline: from.Multiline},
		TypeOf: r.TypeOf, Stated: r.HasStatedType,
	})
	if options.AllowEmpty {
		empty := errors.Is(err, input.ErrEmpty)
		if err == nil {
			empty, err = in.IsEmpty(ctx, r.limits.Share())
		}
		if empty && (err == nil || errors.Is(err, input.ErrEmpty)) {
			return r.planNothing(), nil
		}
	}
	if errors.Is(err, input.ErrEmpty) {
		return nil, fmt.Errorf("%w; if that is no fault, pass --allow_empty", err)
	} else if err != nil {
		return nil, err
	}
	for _, note := range in.Notes {
		engine.Notef(how, "%s", note)
	}
	return r.plan(in, scratch.Fingerprint(in.Tasks), from.URI)
}

// PlanRows plans a merge of batches that the caller hands to [Job.NewScatterer].
// Nobody can tell whether they are the same as last time, so it never resumes.
func PlanRows(ctx context.Context, table *lance.Table, schema *arrow.Schema, options columns.Options, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, options, how)
	if err != nil {
		return nil, err
	}
	in := &input.Input{}
	if in.Schema, err = r.Selection().Project(schema); err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return r.plan(in, uuid.NewString())
}

func newRequest(ctx context.Context, table *lance.Table, options columns.Options, how job.Options) (*request, error) {
	latest, moved, err := table.Follow(ctx)
	if err != nil {
		return nil, nonRetryable(err)
	}
	r := &request{
		Request: colwriter.Request{Table: latest, Columns: options.Columns, Update: options.Update, Types: options.Types, MaxFieldID: latest.MaxFieldID()},
		how:     how, limits: engine.LimitsOf(how).Resolve(), pinned: options.Pinned,
	}
	if err := r.SetKey(options.On, options.OnColumns, options.RightOn, options.RightOnColumns); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.Check(), latest.CheckWritable()); err != nil {
		return nil, err
	}
	key := r.On[0]
	if key == lance.RowID && table.HasStableRowIDs() != latest.HasStableRowIDs() {
		return nil, fmt.Errorf("the table has got stable row ids since version %d, so its %s means something else", table.Version(), key)
	}
	if key == lance.RowAddress || (key == lance.RowID && !table.HasStableRowIDs()) {
		if r.source, r.moved = table, moved; !r.pinned {
			return r, checkNeverMoved(ctx, table, key)
		}
	}
	return r, nil
}

// nonRetryable drops ErrConflict, since a rerun would fail too.
func nonRetryable(err error) error {
	if errors.Is(err, errclass.ErrConflict) {
		return errors.New(err.Error())
	}
	return err
}

func checkNeverMoved(ctx context.Context, table *lance.Table, key string) error {
	var moved *roaring.Bitmap
	first, err := lance.Open(ctx, table.URI(), lance.WithVersion(1), lance.WithStorageOptions(table.StorageOptions()))
	if err == nil {
		_, moved, err = first.Follow(ctx)
	}
	switch {
	case err == nil && moved.IsEmpty():
		return nil
	case err == nil || errors.Is(err, errclass.ErrNotFound) || errors.Is(err, errclass.ErrIncompatible) || errors.Is(err, errclass.ErrConflict):
		return fmt.Errorf("rows of this table may have moved, so a %s means something only at one version: "+
			"give the one that the input was computed from as --dataset_version (the newest is %d)", key, table.Version())
	}
	return err
}

// planNothing gives a detached job one step even so: its launcher expects a graph, and its user a result.
func (r *request) planNothing() *Plan {
	p := &Plan{request: r, input: &input.Input{}}
	p.Options, p.Table, p.Identity, p.Idle = r.how, r.Table, scratch.Fingerprint("no columns"), !r.how.Detached
	p.Empty = columns.Summary{Version: r.Table.Version(), Columns: []columns.Column{}, Update: r.Update, RowsUnmatched: r.Table.CountRows()}
	p.Steps.Empty = &p.Empty
	return p
}

// addNullColumns has the plan see an update's new columns as if the table had them.
func (p *Plan) addNullColumns() (err error) {
	r := p.request
	if p.Steps.Added, err = r.Added(p.input.Schema); err != nil || p.Steps.Added == nil {
		return err
	}
	added, err := schema.FromProto(p.Steps.Added, nil)
	if err != nil {
		return err
	} else if r.Table.NeedsBlanks(added) {
		return errors.New("file version 2.0 has no null struct, so add a struct column in a run of its own, without --update")
	}
	r.Table, err = r.Table.WithNullColumns(p.Steps.Added)
	return err
}

func (r *request) plan(in *input.Input, inputID string, paths ...string) (p *Plan, err error) {
	p = &Plan{request: r, input: in, Plan: engine.Plan[Job, columns.Summary]{
		Options: r.how, Steps: Job{InputID: inputID, StableRowIDs: r.Table.HasStableRowIDs()}, Paths: paths, Table: r.Table,
		// A rerun finds its folder even if the table or the input has changed meanwhile.
		Identity: scratch.Fingerprint("columns", strings.Join(r.On, ","), r.Update, input.Names(in.Schema)),
		Recovered: func(version uint64) columns.Summary {
			return columns.Summary{Committed: true, Version: version, Warnings: []string{"the columns were committed, but the job's figures were lost"}}
		},
	}}
	p.Steps.About = "table " + r.Table.URI()
	if err := p.addNullColumns(); err != nil {
		return nil, err
	}
	if p.Steps.Plan, err = r.Plan(in.Schema); err != nil {
		return nil, err
	}
	return p, p.addTasks()
}

func (p *Plan) addTasks() error {
	j, r, in, table := &p.Steps, p.request, p.input, p.request.Table
	target, err := j.Plan.Open()
	if err != nil {
		return err
	}
	needed := slices.Clone(j.Plan.On)
	if r.Update {
		needed = append(needed, input.Names(target.Columns)...)
	}
	fragments := slices.DeleteFunc(table.Fragments(), func(f lance.Fragment) bool { return f.PhysicalRows == 0 })
	var rows int64
	for _, f := range fragments {
		rows += f.PhysicalRows
	}
	// Rows that are wider than expected cost a second pass, and no more memory.
	fitting := min(cachedRows, r.limits.Share()/4/(in.Bytes/max(in.Rows, 1)+1))
	size := max(powerOfTwo(min(fitting, blocks.Size(rows, r.limits.Threads)))/2, minBlockRows, powerOfTwo(rows/shuffle.MaxBuckets))
	cut, err := blocks.Plan(table, fragments, needed, size, 1)
	if err != nil {
		return err
	}
	var tasks []Task
	for i := range in.Tasks {
		tasks = append(tasks, Task{Number: i, Rows: cmp.Or(in.Rows, table.CountRows()) / int64(len(in.Tasks)), Input: &in.Tasks[i]})
	}
	p.Stages = append(p.Stages, progress.Stage{Name: stageRead, Total: cmp.Or(in.Rows, table.CountRows())})
	p.Records = map[string]any{}
	if err := p.followAddresses(); err != nil {
		return err
	}
	source, moved := cmp.Or(r.source, table), cmp.Or(r.moved, roaring.New())
	if r.source == nil || j.Follows != 0 && !moved.IsEmpty() {
		source, moved = table, roaring.New() // the join gives this version's addresses
		j.Count.Partitions = int(min(powerOfTwo(max(rows/cachedRows, in.Rows/max(fitting, 1))), shuffle.MaxBuckets))
		j.PartitionRows = rows/int64(j.Count.Partitions) + 1
		if tasks, err = appendKeyTasks(tasks, table, fragments, j.Plan.On); err != nil {
			return err
		}
		p.Stages = append(p.Stages, progress.Stage{Name: stageKeys, Total: rows}, progress.Stage{Name: stageJoin, Total: rows})
		if r.On[0] == lance.RowID {
			j.IDLimit = new(table.NextRowID())
		}
	}
	p.Stages = append(p.Stages, progress.Stage{Name: stageWrite, Total: rows})
	j.Count.Tasks, j.Count.Blocks, j.Count.Fragments, j.BlockRows = len(tasks), len(cut), len(fragments), size

	routes := newRoutes(source, table, cut, moved)
	if !r.pinned {
		routes.DeletedBelow = source.NextFragmentID()
	}
	snapshot, err := p.Table.Snapshot()
	maps.Copy(p.Records, map[string]any{tableRecord: snapshot, tasksRecord: tasks, routesRecord: routes, blocksRecord: fillTasks(cut, moved)})
	return err
}

// followAddresses prepares to find the input's rows wherever they move, if the table can tell.
func (p *Plan) followAddresses() (err error) {
	r := p.request
	if r.source == nil || !r.source.HasStableRowIDs() {
		return nil
	}
	p.Steps.Follows = r.source.Version()
	if !r.moved.IsEmpty() { // these routes lead nowhere, and only refuse an address that never was
		p.Records[sourceRecord] = newRoutes(r.source, r.source, nil, roaring.New())
	}
	p.Records[originsRecord], err = newOrigins(r.source, r.moved)
	return err
}

// powerOfTwo returns the least one above n, so that a table which has grown a
// little is cut as before.
func powerOfTwo(n int64) int64 { return 1 << bits.Len64(uint64(n)) }

func appendKeyTasks(tasks []Task, table *lance.Table, fragments []lance.Fragment, key []string) ([]Task, error) {
	cut, err := blocks.Plan(table, fragments, key, keyBlockRows, 1)
	for i := range cut {
		tasks = append(tasks, Task{Number: len(tasks), Rows: cut[i].PhysicalRows, Keys: &cut[i]})
	}
	return tasks, err
}

func fillTasks(cut []blocks.Block, moved *roaring.Bitmap) []FillTask {
	tasks := make([]FillTask, len(cut))
	for i, block := range cut {
		tasks[i] = FillTask{Number: i, Block: block}
		for _, rows := range block.Rows {
			if moved.Contains(rows.Fragment) {
				tasks[i].Moved = append(tasks[i].Moved, rows.Fragment)
			}
		}
	}
	return tasks
}

// describe starts a summary.
func (j Job) describe(t *colwriter.Target) columns.Summary {
	summary := columns.Summary{Update: t.Update}
	for _, f := range t.Stored.Fields {
		added := slices.ContainsFunc(j.Added, func(added *filepb.Field) bool { return added.Id == f.ID })
		summary.Columns = append(summary.Columns, columns.Column{Name: f.Name, Type: input.TypeName(f.Arrow()), Added: added})
		if f.Type.ID() == arrow.STRUCT && t.Version == lancefile.V20 {
			summary.Warnings = append(summary.Warnings, fmt.Sprintf("file version 2.0 has no null struct, so a row without a value may have null fields in %q instead", f.Name))
		}
	}
	return summary
}
