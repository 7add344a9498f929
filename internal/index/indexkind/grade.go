package indexkind

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Grader is a kind whose answers are approximate, and which can say how good
// they are while it is verified.
type Grader interface {
	// Questions draws the queries to grade by, when the job is launched. Each
	// check then gets them as Stored.Questions, and leaves its answers, which
	// must be small, in its tally's notes.
	Questions(ctx context.Context, env Env, table *lance.Table, column string, segments []Stored) ([]byte, error)
	// Grade gets the notes of all checks, in no particular order.
	Grade(ctx context.Context, env Env, segments []Stored, notes [][]byte) (Quality, error)
}

// Quality is how well an approximate index answers. The fields are those of
// index.Quality, which explains them.
type Quality struct {
	Queries           int
	Probes            []int
	Recall            []float64
	Partitions        int
	EmptyPartitions   int
	SmallestPartition int64
	MedianPartition   int64
	LargestPartition  int64
}
