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
	// The first rounds take batches of the rows in turn. That leaves no more error
	// than rounds on all rows would, and the more batches, the fewer of those must follow.
	maxBatches, minBatchPerCentroid = 4, 32
	batchRounds, finalRounds        = 12, 6
	// Short rows are dealt in runs, which are quicker to gather. Even if the table is
	// sorted, every batch must still get some of each cluster.
	runValues, minRunsPerCentroid = 256, 16
	// cheapWork is the multiplications that rounds may take beyond those numbers,
	// up to maxRounds, on rows that are too few for batches.
	cheapWork, maxRounds = 1 << 29, 40
	// settled is the share of the error that a round must remove for another to follow.
	settled = 5e-4
	// overshoot takes a centroid past the mean of its rows. The means keep moving
	// the same way for many rounds, so this about halves their number.
	overshoot = 1.8
	// batchOvershoot is less, since a batch's means are partly chance.
	batchOvershoot = 1.5
	// A thread's stretches stay in cache between finding their clusters and summing them.
	stretchesPerThread, maxStretchRows = 4, 1 << 12
)

// TrainInMemory is Train for rows in a slice. It reports no progress, and fails
// only if ctx ends.
func TrainInMemory(ctx context.Context, rows []float32, dim int, o Options) ([]float32, error) {
	return Train(progress.Part(ctx, 0), InMemory(rows, dim), o)
}

// Train returns K centroids.
func Train(ctx context.Context, points Points, o Options) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	all, err := points.hold(o.Memory, o.Threads)
	if err != nil {
		return nil, err
	}
	perCentroid := all.Count / o.K
	n, run := min(max(perCentroid/minBatchPerCentroid, 1), maxBatches), max(min(runValues/all.Dim, perCentroid/minRunsPerCentroid), 1)
	batches := all.deal(n, run, o.Seed)
	t := trainer{Options: o, dim: all.Dim, sums: make([]float64, o.K*all.Dim), clusters: make([]cluster, o.K), spared: make([]int, o.K)}
	if t.centroids, err = seeds(all, o); err != nil {
		return nil, err
	}
	rounds := func(least, rows int) int { return min(max(least, cheapWork/(n*n*rows*t.K*t.dim)), maxRounds) }
	first, last := rounds(batchRounds, batches[0].Count), rounds(finalRounds/n, all.Count)
	share := float64(first) / float64(first+n*last)
	if err := t.improve(progress.Part(ctx, share), batches, first); err != nil {
		return nil, err
	}
	return t.centroids, t.improve(progress.Part(ctx, 1-share), []Points{all}, last)
}

type trainer struct {
	Options
	dim       int
	centroids []float32
	sums      []float64
	clusters  []cluster
	// spared is how many more rounds each cluster may be empty, since its rows may be in another batch.
	spared    []int
	stretches []stretch
}

// stretch is the rows that one task of a round matches with their clusters.
type stretch struct {
	rows, buffer []float32
	matches      []kernel.Match
}

type cluster struct {
	rows int
	loss float64
}

// improve runs Lloyd's rounds on each batch in turn, until they gain little.
func (t *trainer) improve(ctx context.Context, batches []Points, rounds int) error {
	step, previous := overshoot, slices.Repeat([]float64{math.Inf(1)}, len(batches))
	if len(batches) > 1 {
		step = batchOvershoot
	}
	for round := 1; ctx.Err() == nil; round++ {
		b := (round - 1) % len(batches)
		loss, err := t.assign(ctx, batches[b])
		if err != nil {
			return err
		}
		if round == rounds || loss >= previous[b]*(1-settled) {
			t.move(1)
			progress.Advance(ctx, float64(rounds-round+1)/float64(rounds))
			break
		}
		progress.Advance(ctx, 1/float64(rounds))
		previous[b] = loss
		if t.move(step); t.refill(len(batches)) {
			for b := range previous {
				previous[b] = math.Inf(1) // the next rounds cannot tell whether it has settled
			}
		}
	}
	return ctx.Err()
}

// assign sums up the rows of each cluster, and returns their squared error.
func (t *trainer) assign(ctx context.Context, points Points) (loss float64, err error) {
	kernel.Stretches(t.Threads, t.K, t.dim/4, func(first, end int) { clear(t.sums[first*t.dim : end*t.dim]) })
	clear(t.clusters)
	finder, err := NewFinder(ctx, t.centroids, t.dim, t.Geometry, t.Threads)
	if err != nil {
		return 0, err
	}
	size, atOnce := min(points.readRows(), maxStretchRows), stretchesPerThread*t.Threads
	if finder.Batch > size {
		size, atOnce = finder.Batch, max(atOnce*size/finder.Batch, t.Threads)
	}
	size = (min(size-1, points.Count/t.Threads)/kernel.BatchRows + 1) * kernel.BatchRows
	for first := 0; first < points.Count; first += atOnce * size {
		n := min(atOnce, (points.Count-first+size-1)/size)
		t.stretches = slices.Grow(t.stretches[:0], n)[:n]
		err := inParallel(t.Threads, n, func(i int) (err error) {
			s, rows := &t.stretches[i], min(size, points.Count-first-i*size)
			if s.rows, err = points.view(first+i*size, rows, &s.buffer); err != nil {
				return err
			}
			s.matches = slices.Grow(s.matches[:0], rows)[:rows]
			return finder.Find(ctx, s.rows, s.matches, 1)
		})
		if err != nil {
			return 0, err
		}
		tasks := min(t.Threads, t.K)
		kernel.Parallel(tasks, tasks, func(i int) { t.add(i*t.K/tasks, (i+1)*t.K/tasks) })
	}
	for _, c := range t.clusters {
		loss += c.loss
	}
	return loss, nil
}

// add sums the rows of some clusters. One goroutine does each cluster, in the
// order of the rows, so that rounding is always the same.
func (t *trainer) add(first, end int) {
	for _, s := range t.stretches {
		kernel.AccumulateRows(t.sums, s.rows, t.dim, s.matches, first, end)
		for _, match := range s.matches {
			if c := match.Index; c >= first && c < end {
				t.clusters[c].rows++
				t.clusters[c].loss += match.Distance
			}
		}
	}
}

func (t *trainer) centroid(c int) []float32 { return t.centroids[c*t.dim:][:t.dim] }

// move takes each centroid the given multiple of the way to its rows' mean.
func (t *trainer) move(step float64) {
	kernel.Stretches(t.Threads, t.K, t.dim, func(first, end int) { t.moveSome(step, first, end) })
}

func (t *trainer) moveSome(step float64, first, end int) {
	mean := make([]float32, t.dim)
	for c := first; c < end; c++ {
		cluster := t.clusters[c]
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
func (t *trainer) refill(batches int) bool {
	var empty, donors []int
	for c, cluster := range t.clusters {
		switch {
		case cluster.rows > 0:
			t.spared[c] = batches - 1
		case t.spared[c] > 0 && batches > 1:
			t.spared[c]--
		default:
			empty = append(empty, c)
		}
		if cluster.rows > 1 && cluster.loss > 0 {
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
