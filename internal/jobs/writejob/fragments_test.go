package writejob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

func TestEachPieceIsInOneFullFragmentHoweverPartsArrive(t *testing.T) {
	random, j := rand.New(rand.NewPCG(1, 2)), Job{Fragment: Size{400, 4000}, TaskCount: 10}
	var parts []Part
	var pieces []Piece
	for i := range 30 {
		part := Part{Number: i}
		if i >= j.TaskCount {
			part.Number = -1
		}
		for range random.IntN(4) {
			pages := writer.Piece{Rows: 1 + random.Int64N(100), Size: 1 + random.Int64N(1000)}
			pieces = append(pieces, Piece{pages, scratch.File{Name: fmt.Sprintf("%03d", len(pieces))}})
			part.Pieces = append(part.Pieces, pieces[len(pieces)-1])
		}
		parts = append(parts, part)
	}
	fragments, err := j.Arrange(t.Context(), parts)
	require.NoError(t, err)
	var placed []Piece
	for i, f := range fragments {
		size := sizeOf(f.Pieces)
		require.True(t, size.Rows <= 400 && size.Bytes <= 4000, size)
		require.True(t, i == len(fragments)-1 || size.Rows > 300 || size.Bytes > 3000, size)
		placed = append(placed, f.Pieces...)
	}
	require.Equal(t, pieces, placed)

	twice := slices.Concat(parts, parts)
	random.Shuffle(len(twice), func(a, b int) { twice[a], twice[b] = twice[b], twice[a] })
	again, err := j.Arrange(t.Context(), twice)
	require.NoError(t, err)
	require.Equal(t, fragments, again)

	_, err = j.Arrange(t.Context(), parts[1:])
	require.ErrorContains(t, err, "9 of 10")
}

func TestFragmentsOfTwoComputationsAreNotCommitted(t *testing.T) {
	_, err := Job{}.Commit(t.Context(), []Written{{Place: Place{Count: 2, Of: "first"}}, {Place: Place{Number: 1, Count: 2, Of: "second"}}})
	require.ErrorContains(t, err, "mixed the results")
}
