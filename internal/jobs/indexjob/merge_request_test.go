package indexjob

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// A segment that a program has edited was never checked as JSON.
func TestAMergeRefusesFragmentsWithoutStamps(t *testing.T) {
	rows, err := array.NewRecordReader(arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil), nil)
	require.NoError(t, err)
	table, err := lance.Create(t.Context(), t.TempDir(), rows)
	require.NoError(t, err)
	edited := index.Segment{Format: 1, UUID: uuid.NewString(), Fragments: []uint32{0, 1}, Stamps: []string{"a/0"}}
	_, err = PlanMerge(t.Context(), table, []index.Segment{edited}, job.Options{})
	require.ErrorContains(t, err, "segment "+edited.UUID+": it has 2 fragments and 1 stamps")
}
