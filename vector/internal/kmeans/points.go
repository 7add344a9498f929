package kmeans

import (
	"cmp"
	"math/rand/v2"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// Points is rows that can be read any number of times, in one order.
type Points struct {
	Count, Dim int
	// Read calls visit with stretches of whole rows, each good only during the call.
	Read func(visit func(rows []float32)) error
	// held says that reading costs nothing.
	held bool
}

// InMemory returns the rows of a slice.
func InMemory(rows []float32, dim int) Points {
	return Points{len(rows) / dim, dim, func(visit func([]float32)) error {
		visit(rows)
		return nil
	}, true}
}

// stretchValues is the size of the stretches that Thin yields.
const stretchValues = 1 << 20

// Thin returns at most n rows: one at random from each of n even stretches.
func (p Points) Thin(n int, seed uint64) Points {
	if n >= p.Count {
		return p
	}
	return Points{Count: n, Dim: p.Dim, Read: func(visit func([]float32)) error {
		random := rand.New(rand.NewPCG(seed, uint64(n)))
		draw := func(i int) int { return int(Stratified(random, int64(i), int64(n), int64(p.Count))) }
		kept := make([]float32, 0, min(n, max(stretchValues/p.Dim, 1))*p.Dim)
		taken, first, next := 0, 0, draw(0)
		return p.Read(func(rows []float32) {
			end := first + len(rows)/p.Dim
			for taken < n && next < end {
				kept = append(kept, rows[(next-first)*p.Dim:][:p.Dim]...)
				if taken++; taken == n || len(kept) == cap(kept) {
					visit(kept)
					kept = kept[:0]
				}
				next = draw(taken)
			}
			first = end
		})
	}}
}

// Stratified draws a number from stretch i of n even ones below total, which is at least n.
func Stratified(random *rand.Rand, i, n, total int64) int64 {
	start, end := i*total/n, (i+1)*total/n
	return start + random.Int64N(end-start)
}

func (p Points) load() ([]float32, error) {
	all := make([]float32, 0, p.Count*p.Dim)
	err := p.Read(func(rows []float32) { all = append(all, rows...) })
	return all, err
}

// hold reads the rows into memory if they fit.
func (p Points) hold(memory int64) (Points, error) {
	if p.held || 4*int64(p.Count)*int64(p.Dim) > memory {
		return p, nil
	}
	rows, err := p.load()
	return InMemory(rows, p.Dim), err
}

// Parallel calls work with every number below n, on up to threads goroutines.
// An errgroup would start one for each number, even with one thread. A panic
// in any of them is raised in the caller's goroutine, where a step recovers it.
func Parallel(threads, n int, work func(i int)) {
	var next atomic.Int64
	drain := func() error {
		for i := next.Add(1); i <= int64(n); i = next.Add(1) {
			work(int(i - 1))
		}
		return nil
	}
	running := panics.NewGroup()
	for range min(threads, n) - 1 {
		running.Go(drain)
	}
	if err := cmp.Or(panics.Catch(drain), running.Wait()); err != nil {
		panic(err)
	}
}
