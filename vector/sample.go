package vector

import (
	"bufio"
	"context"
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// sampleBytes is how much of a sample is read at once.
const sampleBytes = 2 << 20

// sampler draws vectors from all over some rows of a table.
type sampler struct {
	table  *lance.Table
	column string
	space  model.Space
	// stretches have one range each.
	stretches []lance.FragmentRows
	total     int64
}

func newSampler(table *lance.Table, column string, space model.Space, rows []lance.FragmentRows) *sampler {
	s := &sampler{table: table, column: column, space: space}
	for _, some := range rows {
		if fragment, _ := table.Fragment(some.Fragment); some.Ranges == nil {
			some.Ranges = []lance.RowRange{{End: fragment.PhysicalRows}}
		}
		for _, r := range some.Ranges {
			s.stretches = append(s.stretches, lance.FragmentRows{Fragment: some.Fragment, Ranges: []lance.RowRange{r}})
			s.total += r.End - r.Start
		}
	}
	return s
}

// coveredRows returns the rows of the table that some segments cover.
func coveredRows(table *lance.Table, segments ...lance.IndexSegment) (rows []lance.FragmentRows) {
	for _, fragment := range table.Fragments() {
		if slices.ContainsFunc(segments, func(s lance.IndexSegment) bool { return s.Fragments.Contains(fragment.ID) }) {
			rows = append(rows, lance.FragmentRows{Fragment: fragment.ID})
		}
	}
	return rows
}

// pick returns n of the rows, one from each of n even stretches.
func (s *sampler) pick(random *rand.Rand, n int64) (picked []lance.FragmentRows) {
	stretch, before := 0, int64(0)
	for i := range n {
		position := kmeans.Stratified(random, i, n, s.total)
		r := s.stretches[stretch].Ranges[0]
		for position >= before+r.End-r.Start {
			stretch, before = stretch+1, before+r.End-r.Start
			r = s.stretches[stretch].Ranges[0]
		}
		if id := s.stretches[stretch].Fragment; len(picked) == 0 || picked[len(picked)-1].Fragment != id {
			picked = append(picked, lance.FragmentRows{Fragment: id})
		}
		last, row := &picked[len(picked)-1], r.Start+position-before
		if end := len(last.Ranges) - 1; end >= 0 && last.Ranges[end].End == row {
			last.Ranges[end].End++
		} else {
			last.Ranges = append(last.Ranges, lance.RowRange{Start: row, End: row + 1})
		}
	}
	return picked
}

// draw visits about n vectors that can be indexed. If most of the rows that it
// picks have none, it calls restart and picks more, but never more than most.
func (s *sampler) draw(
	ctx context.Context, seed uint64, n, most int64, restart func() error, visit func(address uint64, vector []byte, point []float32),
) error {
	if most = min(most, s.total); most == 0 || n == 0 {
		return nil
	}
	random := rand.New(rand.NewPCG(seed, uint64(s.stretches[0].Fragment)<<32|uint64(s.stretches[0].Ranges[0].Start)))
	for picks := min(n, most); ; {
		rows, err := s.table.Scan(ctx, lance.ScanOptions{
			Columns: []string{s.column, lance.RowAddress}, Rows: s.pick(random, picks), BatchBytes: sampleBytes, Parallelism: 1,
		})
		if err != nil {
			return err
		}
		var got int64
		err = eachVector(s.space, indexkind.Rows{RecordReader: rows}, func(address uint64, vector []byte, point []float32) {
			got++
			visit(address, vector, point)
		})
		rows.Release()
		if err != nil || got*4 >= n*3 || picks == most {
			return err
		}
		picks = min(int64(float64(picks)*min(float64(n)/float64(got), 16))+1, most)
		if err := restart(); err != nil {
			return err
		}
	}
}

func (k kind) SampleRows(spec indexkind.Spec) int64 {
	p := paramsOf(spec)
	if p.Centroids != "" {
		if p.NumPartitions = 0; p.Codebook != "" || !k.quantizer().Learns {
			return 0
		}
	}
	// The vectors of one row are alike, so training takes only some of them.
	return (int64(model.SampleRows(k.name, p.NumPartitions))-1)/max(spec.EntriesPerRow/4, 1) + 1
}

// entriesPerRow guesses how many vectors a row has. It rounds down to a power of
// two, so that a rerun on a table that has changed a little keeps its finished work.
func entriesPerRow(ctx context.Context, target indexkind.Target, space model.Space) (int64, error) {
	const wantedRows = 64
	var all []lance.FragmentRows
	for _, fragment := range target.Table.Fragments() {
		all = append(all, lance.FragmentRows{Fragment: fragment.ID})
	}
	var vectors uint64
	s := newSampler(target.Table, target.Column, space, all)
	err := s.draw(ctx, 0, wantedRows, wantedRows, nil, func(uint64, []byte, []float32) { vectors++ })
	return 1 << (bits.Len64(max(vectors/uint64(max(min(s.total, wantedRows), 1)), 1)) - 1), err
}

// Sample writes vectors end to end, as the column has them.
func (kind) Sample(
	ctx context.Context, env indexkind.Env, table *lance.Table, column string, rows []lance.FragmentRows, n int64,
) (indexkind.Part, error) {
	var part indexkind.Part
	params := paramsOf(env.Spec)
	space, err := model.SpaceOf(env.Type, params.Metric)
	if err != nil {
		return part, err
	}
	// Each try writes a file of its own, since a share of the sample may not fit in memory.
	file, err := env.Work.Create(ctx, "sample")
	if err != nil {
		return part, err
	}
	defer func() { file.Abort() }()
	out := bufio.NewWriterSize(file, 1<<18)
	restart := func() error {
		next, err := env.Work.Create(ctx, "sample")
		if err == nil {
			file.Abort()
			file, part.Rows = next, 0
			out.Reset(file)
		}
		return err
	}
	s := newSampler(table, column, space, rows)
	err = s.draw(ctx, params.Seed, n, s.total, restart, func(_ uint64, vector []byte, _ []float32) {
		part.Rows++
		_, _ = out.Write(vector) // Flush reports the error
	})
	if err = errors.Join(err, out.Flush()); err != nil {
		return part, err
	}
	written, err := file.Commit()
	part.Files = []scratch.File{written}
	return part, err
}

func (k kind) Train(ctx context.Context, env indexkind.Env, samples []indexkind.Part, out *scratch.Writer) error {
	params := paramsOf(env.Spec)
	space, err := model.SpaceOf(env.Type, params.Metric)
	if err != nil {
		return err
	}
	m, err := k.readGiven(ctx, params, space, env.StorageOptions)
	if err != nil {
		return err
	}
	if m.ID() != env.InputsID {
		return errors.New("the centroids or the codebook have changed since the job began")
	}
	sample := readSamples(ctx, env, samples, space.VectorBytes())
	if err := k.checkEnough(params, int64(sample.Count), "the sample, without null and invalid ones,"); err != nil {
		return err
	}
	m.SubVectors = params.NumSubVectors
	training := model.Training{
		Space: space, Sample: sample, Partitions: params.NumPartitions, Bits: params.NumBits, Seed: params.Seed, Threads: env.Threads, Memory: env.Memory,
	}
	if err := training.Complete(ctx, m); err != nil {
		return err
	}
	data, err := m.Marshal()
	if err == nil {
		_, err = out.Write(data)
	}
	return err
}

func readSamples(ctx context.Context, env indexkind.Env, parts []indexkind.Part, vectorBytes int) (sample model.Sample) {
	all := indexkind.Sum(parts)
	sample.Count = int(all.Rows)
	ends := make([]int64, len(all.Files))
	for i, file := range all.Files {
		ends[i] = ends[max(i-1, 0)] + file.Size
	}
	sample.Read = func(vectors []byte, first int) error {
		at := int64(first) * int64(vectorBytes)
		for i, _ := slices.BinarySearch(ends, at+1); len(vectors) > 0; i++ {
			file, n := all.Files[i], min(int64(len(vectors)), ends[i]-at)
			if n == 0 {
				continue
			}
			if err := env.Work.Locate(file).ReadAt(ctx, vectors[:n], at-(ends[i]-file.Size)); err != nil {
				return err
			}
			vectors, at = vectors[n:], at+n
		}
		return nil
	}
	return sample
}

// examples is a few vectors, held in memory.
type examples struct {
	Addresses []uint64
	Vectors   [][]byte
}

// drawExamples draws a vector from each of about n of the rows that some segments cover.
func drawExamples(
	ctx context.Context, table *lance.Table, column string, space model.Space, n int64, segments ...lance.IndexSegment,
) (e examples, err error) {
	restart := func() error {
		e = examples{}
		return nil
	}
	s := newSampler(table, column, space, coveredRows(table, segments...))
	err = s.draw(ctx, 0, n, 1000*n, restart, func(address uint64, vector []byte, _ []float32) {
		if last := len(e.Addresses) - 1; last < 0 || e.Addresses[last] != address {
			e.Addresses, e.Vectors = append(e.Addresses, address), append(e.Vectors, slices.Clone(vector))
		}
	})
	return e, err
}

// points returns the vectors as points, end to end.
func (e examples) points(space model.Space) []float32 {
	points := make([]float32, len(e.Vectors)*space.Dim)
	for i, vector := range e.Vectors {
		space.Load(points[i*space.Dim:][:space.Dim], vector)
	}
	return points
}
