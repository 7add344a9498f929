// Package columnjob merges an input into a table in steps that a runner can
// spread, repeat and resume.
//
// The table is cut into blocks. Input rows are sorted into a bucket for each block
// by way of scratch files, each block is written as pieces of data files, and a
// fragment's pieces are joined as bytes. An address names its block. With a key,
// both sides are first partitioned by hash and joined, which gives the address.
// The commit looks up the rows that others have written meanwhile in the same buckets.
package columnjob

import (
	"context"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// The stages that report progress.
const (
	stageRead  = "read"
	stageKeys  = "keys"
	stageJoin  = "join"
	stageWrite = "write"
)

// The records of the plan, and of a step that sees everything.
const (
	tasksRecord  = "tasks"
	blocksRecord = "blocks"
	routesRecord = "routes"
	tableRecord  = "table"
	countsRecord = "counts"
	// A job that follows addresses has these too.
	originsRecord = "origins"
	sourceRecord  = "source"
)

// Job is what every step knows. Its methods are the steps, in this order: Tasks
// and Scatter; Partitions and Join if it is Keyed; then Blocks, Fill, Assemble and
// Commit.
type Job struct {
	engine.Config
	Plan colwriter.Plan
	// Added has the new columns of an update, which the steps see as columns of nulls.
	Added []*filepb.Field `json:",omitempty"`
	// Empty is the result, if the input has no rows and that is allowed.
	Empty *columns.Summary `json:",omitempty"`
	// InputID changes whenever the input does.
	InputID string
	// Count has how many elements there are of each sort.
	Count struct{ Tasks, Partitions, Blocks, Fragments int }
	// PartitionRows is the table's rows in a partition on average, by which progress counts.
	PartitionRows int64
	// BlockRows is the most rows in a block.
	BlockRows    int64
	StableRowIDs bool `json:",omitempty"`
	// Follows is the version that the input's addresses refer to, if they are the key
	// and stable row ids can follow their rows.
	Follows uint64 `json:",omitempty"`
	// IDLimit is the first stable row id that the table never had, if those are the key.
	IDLimit *uint64 `json:",omitempty"`
}

// Keyed reports whether rows find their place by a join.
func (j Job) Keyed() bool { return j.Count.Partitions > 0 }

// Spilled is rows that a step has sorted into buckets.
type Spilled struct {
	// Number is negative for rows from a user's own pipeline, which nobody can count ahead.
	Number int
	Runs   []scratch.File
	// TableKeys says that the rows are the table's keys, and not the input.
	TableKeys bool
	// Read counts the input rows seen, and Records those written. A join also
	// counts the input rows that it Matched.
	Read, Records, Matched int64
	// Input lists the runs that a join read.
	Input scratch.File `json:",omitzero"`
}

// Position tells repeated attempts at an element from other elements.
func (s Spilled) Position() int { return s.Number }

// rowCounts is what the commit must know of the steps before Fill.
type rowCounts struct {
	// Routed counts the records that the blocks must account for.
	InputRows, Joined, Routed int64
	// Input lists the runs that the input was first sorted into.
	Input scratch.File
}

// once does a step's work, unless an earlier run did it on the same inputs.
func once[T any](ctx context.Context, j Job, work func() (T, []scratch.File, error), inputs ...any) (T, bool, error) {
	if j.Keyed() && j.Follows != 0 {
		inputs = append(inputs, j.Follows)
	}
	return scratch.Once(ctx, j.Work.Dir, scratch.Fingerprint(j.Plan, j.Count.Partitions, inputs), work)
}
