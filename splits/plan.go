package splits

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filter"
	"github.com/lancebeam/lancebeam/internal/query/filtered"
	"github.com/lancebeam/lancebeam/internal/query/prune"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/lanceio"
)

const (
	// defaultMaxBytes is the size of a split when no limit is given.
	defaultMaxBytes = 128 << 20
	// fragmentsAtOnce hides the wait for each fragment's metadata.
	fragmentsAtOnce = 32
)

// Options says what to read, and in pieces of what size.
type Options struct {
	// Filter is SQL, with the meaning that Lance gives it. Empty keeps every row.
	Filter string
	// Columns are as for [lanceio.ScanOptions]. Empty means all of the table's own.
	Columns []string
	// MaxRows and MaxBytes each limit a split, unless they are zero. If both are,
	// the limit is 128 MiB.
	MaxRows, MaxBytes int64

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

type (
	// Index is an index that planning searched.
	Index = prune.Index
	// IgnoredIndex is an index on one of the filter's columns that planning could not
	// use, with the Reason. The plan is right without it, but may read more.
	IgnoredIndex = prune.IgnoredIndex
)

// Result is a plan.
type Result struct {
	// Splits are disjoint, and in the table's order. There are none if no row can match.
	Splits  []Split
	Indexes []Index
	Ignored []IgnoredIndex
}

// Plan divides a scan into splits. The same table and options give the same plan,
// unless the filter reads the clock: now() is the time of this call, in every split.
func Plan(ctx context.Context, table *lanceio.Table, options Options) (Result, error) {
	p, err := newPlanner(ctx, (*lance.Table)(table), options)
	if err != nil {
		return Result{}, err
	}
	pruner, err := prune.Search(ctx, p.table, p.filter)
	if err != nil {
		return Result{}, err
	}
	candidates, err := p.candidates(ctx, pruner)
	if err != nil {
		return Result{}, err
	}
	result := Result{Indexes: pruner.Indexes, Ignored: pruner.Ignored}
	result.Splits, err = p.pack(candidates)
	return result, err
}

// Schema checks the options without any I/O, and returns the schema of the rows
// that their splits give.
func Schema(ctx context.Context, table *lanceio.Table, options Options) (*arrow.Schema, error) {
	p, err := newPlanner(ctx, (*lance.Table)(table), options)
	if err != nil {
		return nil, err
	}
	return p.schema, nil
}

type planner struct {
	Options
	table  *lance.Table
	filter *filter.Filter
	schema *arrow.Schema
	// refines holds one *refine for each list of terms, which fragments share.
	refines sync.Map
}

func newPlanner(ctx context.Context, table *lance.Table, options Options) (p *planner, err error) {
	if err := table.CheckOpen(); err != nil {
		return nil, err
	}
	p = &planner{Options: options, table: table}
	if p.MaxRows < 0 || p.MaxBytes < 0 {
		return nil, errclass.Usagef("the limits of a split cannot be negative")
	} else if p.MaxRows == 0 && p.MaxBytes == 0 {
		p.MaxBytes = defaultMaxBytes
	}
	if p.filter, err = filter.Compile(p.Filter, table.Schema()); err != nil {
		return nil, errclass.Mark(err, errclass.ErrUsage)
	}
	if len(p.Columns) == 0 {
		for _, field := range table.Schema().Fields() {
			p.Columns = append(slices.Clip(p.Columns), field.Name)
		}
	}
	for i, name := range p.Columns {
		if slices.Contains(p.Columns[:i], name) {
			return nil, errclass.Usagef("column %q is named twice", name)
		}
	}
	if p.schema, err = filtered.Schema(ctx, table, p.Columns); err == nil && len(p.filter.Columns()) > 0 {
		_, err = filtered.Schema(ctx, table, p.filter.Columns())
	}
	return p, errclass.Mark(err, errclass.ErrUsage)
}

// refine is what is left to do in a fragment.
type refine struct {
	filter string
	// format is the lowest of a split with that filter.
	format int
	// stored are the table's own columns that are read, each once.
	stored []string
	// versions are the columns of row versions that are read.
	versions []string
	// idBytes is the size of a row's ids and versions in the output, which no file holds.
	idBytes float64
}

func (p *planner) refineOf(terms []int) *refine {
	key := fmt.Sprint(terms)
	if found, ok := p.refines.Load(key); ok {
		return found.(*refine)
	}
	text, tested := p.filter.Part(terms)
	r := &refine{filter: text, format: firstFormat}
	if p.filter.Revised(terms) {
		r.format = revisedFormat
	}
	var paths []string
	for i, name := range slices.Concat(p.Columns, tested) {
		if column, err := p.table.Column(name); err == nil {
			paths = append(paths, column.Path)
			continue
		}
		if i < len(p.Columns) {
			r.idBytes += float64(arrow.Uint64SizeBytes)
		}
		if lance.IsRowVersion(name) {
			r.versions = append(r.versions, name)
		}
	}
	slices.Sort(paths) // which puts a struct before its fields
	for _, path := range paths {
		if !slices.ContainsFunc(r.stored, func(kept string) bool { return path == kept || strings.HasPrefix(path, kept+".") }) {
			r.stored = append(r.stored, path)
		}
	}
	found, _ := p.refines.LoadOrStore(key, r)
	return found.(*refine)
}

// candidate is the rows of one fragment that are to be read.
type candidate struct {
	id     uint32
	rows   *roaring.Bitmap
	refine *refine
	// stretches divide the rows, in order.
	stretches []stretch
}

// stretch is rows of one size.
type stretch struct {
	rows     int64
	rowBytes float64
}

// candidates leaves out the fragments in which no row can match.
func (p *planner) candidates(ctx context.Context, pruner *prune.Pruner) ([]*candidate, error) {
	fragments := p.table.Fragments()
	all := make([]*candidate, len(fragments))
	err := store.InParallel(ctx, len(fragments), fragmentsAtOnce, func(ctx context.Context, i int) error {
		rows, terms, err := pruner.Fragment(ctx, fragments[i])
		if err != nil || rows.IsEmpty() {
			return err
		}
		all[i] = &candidate{id: fragments[i].ID, rows: rows, refine: p.refineOf(terms)}
		return p.measure(ctx, all[i])
	})
	return slices.DeleteFunc(all, func(c *candidate) bool { return c == nil }), err
}

func (p *planner) measure(ctx context.Context, c *candidate) error {
	if len(c.refine.stored) == 0 {
		c.stretches = []stretch{{int64(c.rows.GetCardinality()), c.refine.idBytes}}
		return nil
	}
	sizes, err := p.table.WeighRows(ctx, c.id, c.refine.stored, cmp.Or(p.MaxBytes, defaultMaxBytes))
	for _, size := range sizes {
		if rows := c.rows.CardinalityInRange(uint64(size.Rows.Start), uint64(size.Rows.End)); rows > 0 {
			c.stretches = append(c.stretches, stretch{int64(rows), c.refine.idBytes + float64(size.Bytes)/float64(size.Rows.End-size.Rows.Start)})
		}
	}
	return err
}
