//go:build !purego

package kernel

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The generator takes registers of AVX-512 when it runs out of others. A processor
// that has them would pass every other test.
func TestAVX2KernelsNeedNoAVX512(t *testing.T) {
	source, err := os.ReadFile("kernel_amd64.s")
	require.NoError(t, err)
	needs := regexp.MustCompile(`Requires:.*AVX512|\bZ\d+\b|\b[XY](1[6-9]|[23]\d)\b`)
	functions := strings.Split(string(source), "\n// func ")[1:]
	require.NotEmpty(t, functions)
	for _, function := range functions {
		name, _, _ := strings.Cut(function, "(")
		require.Equal(t, strings.HasSuffix(name, "AVX512") || strings.HasSuffix(name, "VNNI"), needs.MatchString(function), name)
	}
}

// So a job gives the same index on any mix of current amd64 processors.
func TestAVX2AndAVX512RoundAlike(t *testing.T) {
	var first []any
	eachAssembly(t, func(t *testing.T) {
		var results []any
		random := rand.New(rand.NewPCG(1, 8))
		for dim := 1; dim < 300; dim += 3 {
			x, y, matches := normal(random, 30*dim, 0, 1), normal(random, (1+random.IntN(300))*dim, 0, 1), make([]Match, 30)
			NewSet(y, dim, nil, 1).Nearest(x, dim, matches)
			along, square := LevelSums(x[:dim], 70, 255)
			var tile Tile
			r := randomRows(random, 30, dim, true)
			tile.Load(r, randomIDs(random, TileLanes, 30), r.Squares)
			tile.Compare(r, 0, 30, r.Squares)
			results = append(results, matches, along, square, Dot(x[:dim], y), Distance(x[:dim], y), tile.best)
		}
		if first == nil {
			first = results
		}
		for i := range first {
			require.Equal(t, first[i], results[i], "result %d", i)
		}
	})
}
