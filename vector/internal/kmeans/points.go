package kmeans

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// Points is rows that can be read any number of times.
type Points struct {
	Count, Dim int
	// Read fills rows with those from the first on. It is safe for concurrent use.
	Read func(rows []float32, first int) error
	// held, if the rows are in memory, returns one and those that lie right after it.
	held func(first int) []float32
}

// InMemory returns the rows of a slice.
func InMemory(rows []float32, dim int) Points {
	return heldPoints(len(rows)/dim, dim, func(first int) []float32 { return rows[first*dim:] })
}

func heldPoints(count, dim int, held func(first int) []float32) Points {
	return Points{count, dim, func(rows []float32, first int) error {
		for len(rows) > 0 {
			n := copy(rows, held(first))
			rows, first = rows[n:], first+n/dim
		}
		return nil
	}, held}
}

// readValues is the most that is read at once.
const readValues = 1 << 18

func (p Points) readRows() int { return max(readValues/p.Dim, 1) }

// Thin returns at most n rows: one at random from each of n even stretches.
func (p Points) Thin(n int, seed uint64) Points {
	if n >= p.Count {
		return p
	}
	random, picks := rand.New(rand.NewPCG(seed, uint64(n))), make([]uint32, n)
	for i := range picks {
		picks[i] = uint32(Stratified(random, int64(i), int64(n), int64(p.Count)))
	}
	return p.pick(picks)
}

// deal divides the rows into n even batches, each with one at random of every n
// neighbouring runs of rows. It leaves out the few that remain.
func (p Points) deal(n, run int, seed uint64) []Points {
	if n == 1 {
		return []Points{p}
	}
	size, random := p.Count/n/run*run, rand.New(rand.NewPCG(seed, 1))
	picks, batches := make([]uint32, n*size), make([]Points, n)
	for at := 0; at < size; at += run {
		turn := random.IntN(n)
		for b := range n {
			first := at*n + (b+turn)%n*run
			for i := range run {
				picks[b*size+at+i] = uint32(first + i)
			}
		}
	}
	for b := range batches {
		batches[b] = p.pick(picks[b*size:][:size])
	}
	return batches
}

func (p Points) pick(picks []uint32) Points {
	return Points{Count: len(picks), Dim: p.Dim, Read: func(rows []float32, first int) error {
		return p.gather(rows, picks[first:][:len(rows)/p.Dim])
	}}
}

// gather reads the rows with some ascending numbers.
func (p Points) gather(rows []float32, picks []uint32) error {
	if p.held != nil {
		return p.readRuns(rows, picks, 0)
	}
	buffer := borrow(p.readRows() * p.Dim)
	defer buffers.Put(buffer)
	for len(picks) > 0 {
		first := picks[0]
		n, _ := slices.BinarySearch(picks, first+uint32(p.readRows()))
		stretch := (*buffer)[:int(picks[n-1]+1-first)*p.Dim]
		if err := cmp.Or(p.Read(stretch, int(first)), InMemory(stretch, p.Dim).readRuns(rows, picks[:n], first)); err != nil {
			return err
		}
		rows, picks = rows[n*p.Dim:], picks[n:]
	}
	return nil
}

// readRuns makes a read for each run of consecutive picks, which number row 0 as base.
func (p Points) readRuns(rows []float32, picks []uint32, base uint32) error {
	for start, end := 0, 1; start < len(picks); end++ {
		if end < len(picks) && picks[end] == picks[end-1]+1 {
			continue
		}
		if err := p.Read(rows[start*p.Dim:end*p.Dim], int(picks[start]-base)); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// view returns n rows: in place if it can, and else in the buffer, which it grows.
func (p Points) view(first, n int, buffer *[]float32) ([]float32, error) {
	if size := n * p.Dim; p.held != nil && len(p.held(first)) >= size {
		return p.held(first)[:size], nil
	}
	*buffer = slices.Grow((*buffer)[:0], n*p.Dim)[:n*p.Dim]
	return *buffer, p.Read(*buffer, first)
}

// Stratified draws a number from stretch i of n even ones below total, which is at least n.
func Stratified(random *rand.Rand, i, n, total int64) int64 {
	start, end := i*total/n, (i+1)*total/n
	return start + random.Int64N(end-start)
}

// inParallel is [kernel.Parallel] for work that can fail. After a failure it starts no more.
func inParallel(threads, n int, work func(i int) error) error {
	var failure atomic.Pointer[error]
	kernel.Parallel(threads, n, func(i int) {
		if failure.Load() == nil {
			if err := work(i); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// inStretches divides the rows into stretches of a size, and works on them side by side.
func (p Points) inStretches(threads, size int, work func(first, n int) error) error {
	return inParallel(threads, (p.Count+size-1)/size, func(i int) error { return work(i*size, min(size, p.Count-i*size)) })
}

// Each calls use with stretches of rows, side by side. They are good only during the call.
func (p Points) Each(threads int, use func(rows []float32, first int)) error {
	return p.inStretches(threads, max(min(p.readRows(), p.Count/threads), 1), func(first, n int) error {
		buffer := borrow(0)
		defer buffers.Put(buffer)
		rows, err := p.view(first, n, buffer)
		if err == nil {
			use(rows, first)
		}
		return err
	})
}

func (p Points) load(threads int) ([]float32, error) {
	all := make([]float32, p.Count*p.Dim)
	return all, p.Each(threads, func(rows []float32, first int) { copy(all[first*p.Dim:], rows) })
}

// hold reads the rows into memory if they fit. It takes many slices, since one
// thread alone would clear a large one.
func (p Points) hold(memory int64, threads int) (Points, error) {
	if p.held != nil || 4*int64(p.Count)*int64(p.Dim) > memory {
		return p, nil
	}
	size := p.readRows()
	stretches := make([][]float32, p.Count/size+1)
	err := p.inStretches(threads, size, func(first, n int) error {
		stretches[first/size] = make([]float32, n*p.Dim)
		return p.Read(stretches[first/size], first)
	})
	return heldPoints(p.Count, p.Dim, func(first int) []float32 { return stretches[first/size][first%size*p.Dim:] }), err
}
