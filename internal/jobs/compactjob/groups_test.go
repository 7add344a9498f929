package compactjob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func randomTable(random *rand.Rand) (fragments []source) {
	for id := range uint32(random.IntN(40)) {
		f := source{Fragment: lance.Fragment{ID: id, PhysicalRows: 1 + random.Int64N(1<<random.IntN(23))}}
		f.DeletedRows = random.Int64N(f.PhysicalRows) * int64(random.IntN(4)/3)
		f.bytes, f.class, f.held = f.PhysicalRows*(1<<random.IntN(12)), fmt.Sprint(id/15), random.IntN(20) == 0
		fragments = append(fragments, f)
	}
	return fragments
}

func TestEveryLiveRowOfAGroupIsInOneTaskAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		s, err := resolve(compact.Options{MaxBytesPerFile: 1 << (28 + random.IntN(6))}, func(string) string { return "" }, "2.1")
		require.NoError(t, err)
		for _, g := range s.groups(randomTable(random)) {
			var left []stretch
			for _, f := range g {
				require.False(t, f.held)
				require.Equal(t, g[0].class, f.class)
				require.Equal(t, g[0].ID+uint32(len(left)), f.ID)
				left = append(left, stretch{f, 0, f.rows()})
			}
			at := lance.LiveRows{Fragment: g[0].ID}
			for _, rows := range s.outputs(g) {
				require.Less(t, rows, 2*s.TargetRows)
				copies := func(s stretch) bool { return s.ID%3 == 0 && s.end-s.start == s.PhysicalRows }
				for _, task := range cutFragment(take(&left, rows), copies, false) {
					require.True(t, task.Copy || task.Size() <= pieceRows)
					for _, some := range task.Rows {
						require.Equal(t, []int64{int64(at.Fragment), at.End}, []int64{int64(some.Fragment), some.Start})
						if at, rows = some, rows-(some.End-some.Start); at.End == g[at.Fragment-g[0].ID].rows() {
							at = lance.LiveRows{Fragment: at.Fragment + 1}
						}
					}
				}
				require.Zero(t, rows)
			}
			require.Equal(t, lance.LiveRows{Fragment: g[0].ID + uint32(len(g))}, at)
		}
	}
}

// Otherwise a nightly job would rewrite the same rows for ever.
func TestRepeatedCompactionsComeToAnEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		s, err := resolve(compact.Options{MaxBytesPerFile: 1 << (28 + random.IntN(6))}, func(string) string { return "" }, "2.1")
		require.NoError(t, err)
		fragments, nextID := randomTable(random), uint32(100)
		for round := 0; len(s.groups(fragments)) > 0; round++ {
			require.Less(t, round, 8)
			for _, g := range s.groups(slices.Clone(fragments)) {
				fragments = slices.DeleteFunc(fragments, func(f source) bool { return g.ids().Contains(f.ID) })
				width := float64(g.sum(func(f source) int64 { return f.liveBytes(f.rows()) })) / float64(g.rows())
				for _, rows := range s.outputs(g) {
					f := source{Fragment: lance.Fragment{ID: nextID, PhysicalRows: rows}, bytes: int64(width * float64(rows)), class: g[0].class}
					fragments, nextID = append(fragments, f), nextID+1
				}
			}
		}
	}
}

func TestSegmentsThatShareAGroupAreMerged(t *testing.T) {
	of := func(id string, class int, holdsRowIDs bool, fragments ...uint32) segment {
		return segment{IndexSegment: lance.IndexSegment{UUID: id, Name: id[:1], Fragments: roaring.BitmapOf(fragments...)}, class: class, holdsRowIDs: holdsRowIDs}
	}
	merged, affected := newSegments([]segment{
		of("a1", 0, false, 0), of("a2", 0, false, 1, 2), of("a3", 0, false, 3), of("a4", 0, false, 4, 5), of("a5", 0, false, 9),
		of("b1", 5, true, 0, 1, 2, 3), of("b2", 5, true, 4), of("b3", 5, true, 5),
	}, []*roaring.Bitmap{roaring.BitmapOf(2, 3), roaring.BitmapOf(0, 1), roaring.BitmapOf(4, 5)})
	var got []string
	for _, old := range merged {
		got = append(got, "")
		for _, s := range old {
			got[len(got)-1] += s.UUID
		}
	}
	require.Equal(t, []string{"a1a2a3", "a4", "b2b3"}, got)
	require.Equal(t, []int{4, 2, 2, 1}, []int{affected[0].SegmentsRemoved, affected[0].SegmentsAdded, affected[1].SegmentsRemoved, affected[1].SegmentsAdded})
}
