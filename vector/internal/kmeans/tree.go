package kmeans

import (
	"context"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// treeProbes is how many branches are searched for each row.
const treeProbes = 16

// tree groups k centroids into about √k branches. A row is compared with the
// centroids of its nearest branches only, so it may get one that is nearly the
// nearest, as it does in stock Lance with this many.
type tree struct {
	dim      int
	branches []branch
}

type branch struct {
	centre  []float32
	members []int
	set     *kernel.Set
}

func newTree(ctx context.Context, centroids []float32, dim int, penalties []float64, threads int) (*tree, error) {
	k := len(centroids) / dim
	options := Options{K: min(int(math.Sqrt(float64(k))), maxExact), Threads: threads}
	centres, err := TrainInMemory(ctx, centroids, dim, options)
	if err != nil {
		return nil, err
	}
	finder, err := NewFinder(ctx, centres, dim, Nearest, threads)
	if err != nil {
		return nil, err
	}
	matches := make([]kernel.Match, k)
	if err := finder.Find(ctx, centroids, matches, threads); err != nil {
		return nil, err
	}
	t := &tree{dim, make([]branch, options.K)}
	for c, match := range matches {
		b := &t.branches[match.Index]
		b.centre, b.members = centres[match.Index*dim:][:dim], append(b.members, c)
	}
	t.branches = slices.DeleteFunc(t.branches, func(b branch) bool { return b.members == nil })
	kernel.Parallel(threads, len(t.branches), func(i int) {
		b := &t.branches[i]
		own, ownPenalties := make([]float32, 0, len(b.members)*dim), make([]float64, len(b.members))
		for j, c := range b.members {
			if own = append(own, centroids[c*dim:][:dim]...); penalties != nil {
				ownPenalties[j] = penalties[c]
			}
		}
		b.set = kernel.NewSet(own, dim, ownPenalties, 1)
	})
	return t, nil
}

func (t *tree) nearest(rows []float32, stride int, out []kernel.Match) {
	visitors := make([][]int, len(t.branches))
	closest := make([]kernel.Match, 0, treeProbes+1)
	for r := range out {
		out[r].Distance = math.Inf(1)
		for _, match := range t.closest(rows[r*stride:][:t.dim], closest) {
			visitors[match.Index] = append(visitors[match.Index], r)
		}
	}
	gathered, matches := borrow(len(out)*t.dim), make([]kernel.Match, len(out))
	defer buffers.Put(gathered)
	for i, b := range t.branches {
		for j, r := range visitors[i] {
			copy((*gathered)[j*t.dim:], rows[r*stride:][:t.dim])
		}
		b.set.NearestCarefully(*gathered, t.dim, matches[:len(visitors[i])])
		for j, r := range visitors[i] {
			if matches[j].Distance < out[r].Distance {
				out[r] = kernel.Match{Index: b.members[matches[j].Index], Distance: matches[j].Distance}
			}
		}
	}
}

// closest appends the branches to search for a row.
func (t *tree) closest(row []float32, best []kernel.Match) []kernel.Match {
	for i, b := range t.branches {
		d, at := kernel.Distance(row, b.centre), len(best)
		for at > 0 && d < best[at-1].Distance {
			at--
		}
		if at < treeProbes {
			best = slices.Insert(best[:min(len(best), treeProbes-1)], at, kernel.Match{Index: i, Distance: d})
		}
	}
	return best
}
