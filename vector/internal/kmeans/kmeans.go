// Package kmeans trains centroids, and finds the centroid of a row.
//
// The result depends on the rows and the seed, and neither on the number of
// threads nor on whether the rows fit in memory.
package kmeans

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// Options says what to train.
type Options struct {
	// K is at most the number of rows.
	K        int
	Geometry Geometry
	Seed     uint64
	Threads  int
	// Memory is for holding rows. Those that do not fit are read for each round.
	Memory int64
}

const (
	// The first rounds move the centroids far, and a quarter of the rows shows
	// them the way as well as all would.
	draftShare, minDraftPerCentroid = 4, 32
	draftRounds, finalRounds        = 12, 6
	// cheapWork is the multiplications that rounds may take beyond those numbers,
	// up to maxRounds.
	cheapWork, maxRounds = 1 << 29, 40
	// settled is the share of the error that a round must remove for another to follow.
	settled = 5e-4
	// overshoot takes a centroid past the mean of its rows. The means keep moving
	// the same way for many rounds, so this about halves their number.
	overshoot = 1.8
	// stretchRows bounds the matches that are held at once.
	stretchRows = 1 << 16
)

// TrainInMemory is Train for rows in a slice. It reports no progress, and fails
// only if ctx ends.
func TrainInMemory(ctx context.Context, rows []float32, dim int, o Options) ([]float32, error) {
	o.Memory = 4 * int64(len(rows))
	return Train(progress.Part(ctx, 0), InMemory(rows, dim), o)
}

// Train returns K centroids.
func Train(ctx context.Context, points Points, o Options) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	all, err := points.hold(o.Memory * draftShare / (draftShare + 1))
	if err != nil {
		return nil, err
	}
	draft, err := all.Thin(max(all.Count/draftShare, minDraftPerCentroid*o.K), o.Seed).hold(o.Memory - heldBytes(all, points))
	if err != nil {
		return nil, err
	}
	t := trainer{Options: o, dim: all.Dim, sums: make([]float64, o.K*all.Dim), clusters: make([]cluster, o.K)}
	if t.centroids, err = seeds(draft, o); err != nil {
		return nil, err
	}
	draftWork := float64(draft.Count*draftRounds) / float64(draft.Count*draftRounds+all.Count*finalRounds)
	if err := t.improve(progress.Part(ctx, draftWork), draft, draftRounds); err != nil {
		return nil, err
	}
	return t.centroids, t.improve(progress.Part(ctx, 1-draftWork), all, finalRounds)
}

// heldBytes returns the memory that holding some points has added.
func heldBytes(now, before Points) int64 {
	if now.held == before.held {
		return 0
	}
	return 4 * int64(now.Count) * int64(now.Dim)
}

type trainer struct {
	Options
	dim       int
	centroids []float32
	sums      []float64
	clusters  []cluster
	matches   []kernel.Match
}

type cluster struct {
	rows int
	loss float64
}

// improve runs Lloyd's rounds until they gain little.
func (t *trainer) improve(ctx context.Context, points Points, rounds int) error {
	rounds = min(max(rounds, cheapWork/(points.Count*t.K*t.dim)), maxRounds)
	previous := math.Inf(1)
	for round := 1; ctx.Err() == nil; round++ {
		loss, err := t.assign(ctx, points)
		if err != nil {
			return err
		}
		if round == rounds || loss >= previous*(1-settled) {
			t.move(1)
			progress.Advance(ctx, float64(rounds-round+1)/float64(rounds))
			break
		}
		progress.Advance(ctx, 1/float64(rounds))
		if t.move(overshoot); t.refill() {
			loss = math.Inf(1) // the next round cannot tell whether it has settled
		}
		previous = loss
	}
	return ctx.Err()
}

// assign sums up the rows of each cluster, and returns their squared error.
func (t *trainer) assign(ctx context.Context, points Points) (loss float64, err error) {
	clear(t.sums)
	clear(t.clusters)
	finder, err := NewFinder(ctx, t.centroids, t.dim, t.Geometry)
	if err != nil {
		return 0, err
	}
	err = points.Read(func(all []float32) {
		for rows := range slices.Chunk(all, stretchRows*t.dim) {
			t.matches = slices.Grow(t.matches[:0], len(rows)/t.dim)[:len(rows)/t.dim]
			if finder.Find(ctx, rows, t.matches, t.Threads) != nil {
				return
			}
			Parallel(t.Threads, t.Threads, func(i int) { t.add(rows, i*t.K/t.Threads, (i+1)*t.K/t.Threads) })
		}
	})
	for _, c := range t.clusters {
		loss += c.loss
	}
	return loss, cmp.Or(err, ctx.Err())
}

// add sums the rows of some clusters. One goroutine does each cluster, in the
// order of the rows, so that rounding is always the same.
func (t *trainer) add(rows []float32, first, end int) {
	for r, match := range t.matches {
		if c := match.Index; c >= first && c < end {
			kernel.Accumulate(t.sums[c*t.dim:], rows[r*t.dim:][:t.dim])
			t.clusters[c].rows++
			t.clusters[c].loss += match.Distance
		}
	}
}

func (t *trainer) centroid(c int) []float32 { return t.centroids[c*t.dim:][:t.dim] }

// move takes each centroid the given multiple of the way to its rows' mean.
func (t *trainer) move(step float64) {
	mean := make([]float32, t.dim)
	for c, cluster := range t.clusters {
		if cluster.rows == 0 {
			continue
		}
		for i, sum := range t.sums[c*t.dim:][:t.dim] {
			mean[i] = float32(sum / float64(cluster.rows))
		}
		if t.Geometry == Aligned {
			kernel.Normalize(mean, mean)
		}
		centroid, step := t.centroid(c), step
		// A centroid that is far off has no trend to follow, and would lose its rows.
		if kernel.Distance(centroid, mean)*float64(cluster.rows) > cluster.loss/8 {
			step = 1
		}
		for i, v := range centroid {
			centroid[i] = finite(float64(mean[i]) + (step-1)*(float64(mean[i])-float64(v)))
		}
		if t.Geometry == Aligned {
			kernel.Normalize(centroid, centroid)
		}
	}
}

func finite(v float64) float32 { return float32(min(max(v, -math.MaxFloat32), math.MaxFloat32)) }

// refill gives each empty cluster half of one of those with most error, and
// reports whether there was any.
func (t *trainer) refill() bool {
	var empty, donors []int
	for c, cluster := range t.clusters {
		if cluster.rows == 0 {
			empty = append(empty, c)
		} else if cluster.rows > 1 && cluster.loss > 0 {
			donors = append(donors, c)
		}
	}
	if len(empty) == 0 || len(donors) == 0 {
		return false
	}
	slices.SortStableFunc(donors, func(a, b int) int { return cmp.Compare(t.clusters[b].loss, t.clusters[a].loss) })
	for n, c := range empty {
		donor := donors[n%len(donors)]
		random := rand.New(rand.NewPCG(t.Seed+uint64(c), math.Float64bits(t.clusters[donor].loss)))
		nudge := math.Sqrt(t.clusters[donor].loss/float64(t.clusters[donor].rows*t.dim)) / 16
		from, to := t.centroid(donor), t.centroid(c)
		for i, v := range from {
			by := nudge * random.NormFloat64()
			from[i], to[i] = finite(float64(v)-by), finite(float64(v)+by)
		}
	}
	return true
}
