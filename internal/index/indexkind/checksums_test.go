package indexkind

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChecksumsFindTheWrongRow(t *testing.T) {
	const window = 3
	const a, b = window<<WindowBits + 1, window<<WindowBits + 2
	for reason, entries := range map[string][][2]uint64{
		"":              {{b, 20}, {a, 10}},
		"missing":       {{a, 10}},
		"another value": {{a, 20}, {b, 10}},
		"2 times":       {{a, 10}, {b, 20}, {b, 20}},
		"leave out":     {{a, 10}, {b, 20}, {b + 1, 30}},
	} {
		byWindow, byRow := NewChecksums(), NewRowChecksums(window)
		for _, sums := range []*Checksums{byWindow, byRow} {
			sums.Row(a, 10)
			sums.Row(b, 20)
			for _, entry := range entries {
				sums.Entry(entry[0], entry[1])
			}
		}
		require.Equal(t, reason == "", *byWindow.Digests[window] == 0, reason)
		if fault := byRow.FirstFault(); reason == "" {
			require.Nil(t, fault)
		} else {
			require.ErrorContains(t, fault, reason)
		}
	}
}

func TestChecksumsOfARowWithManyEntries(t *testing.T) {
	const near, far = 5, 1<<WindowBits + 5
	for reason, hashes := range map[string][]uint64{
		"":                                     {3, 1, 2},
		"needs 3 entries, and the index has 2": {1, 2},
		"needs 3 entries, and the index has 4": {1, 2, 3, 3},
		"another value":                        {1, 2, 4},
	} {
		byWindow, byRow := NewChecksums(), NewRowChecksums(0)
		for _, sums := range []*Checksums{byWindow, byRow} {
			for hash := range uint64(3) {
				sums.Row(near, hash+1)
				sums.Row(far, hash)
				sums.Entry(far, hash)
			}
			for _, hash := range hashes {
				sums.Entry(near, hash)
			}
		}
		require.Zero(t, *byWindow.Digests[1])
		require.Equal(t, reason == "", *byWindow.Digests[0] == 0, reason)
		if fault := byRow.FirstFault(); reason == "" {
			require.Nil(t, fault)
		} else {
			require.ErrorContains(t, fault, reason)
		}
	}
}

func TestGroupByLabelIsStable(t *testing.T) {
	grouped := make([]rune, 5)
	starts := GroupByLabel(grouped, []rune("abcde"), []uint32{2, 0, 2, 0, 3}, 4)
	require.Equal(t, "bdace", string(grouped))
	require.Equal(t, []uint32{0, 2, 2, 4, 5}, starts)
}
