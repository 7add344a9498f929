package indexkind

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// RecallMeter is a kind whose answers are approximate, and which can say how good
// they are while it is verified.
type RecallMeter interface {
	// SampleRecallQueries draws queries while the job is planned. Each check gets them
	// as Stored.RecallQueries, and adds its answers, which must be small, to Checksums.Notes.
	SampleRecallQueries(ctx context.Context, table *lance.Table, column lance.Column, segments []Stored) ([]byte, error)
	// MeasureRecall gets the notes of all checks, in no particular order.
	MeasureRecall(ctx context.Context, env Env, segments []Stored, notes [][]byte) (Quality, error)
}

// Quality is how well a vector index answers.
type Quality struct {
	// Queries is the number of vectors that were searched for.
	Queries int `json:"queries"`
	// Recall[i] is the share of the ten nearest rows that are found when
	// Probes[i] partitions are searched.
	Probes []int     `json:"nprobes"`
	Recall []float64 `json:"recall_at_10"`
	// The rest is the balance of the partitions, in rows.
	Partitions        int   `json:"partitions"`
	EmptyPartitions   int   `json:"empty_partitions"`
	SmallestPartition int64 `json:"smallest_partition"`
	MedianPartition   int64 `json:"median_partition"`
	LargestPartition  int64 `json:"largest_partition"`
}
