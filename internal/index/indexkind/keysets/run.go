package keysets

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	// A run keeps between half of maxSamples and all.
	maxSamples = 64
	// maxSampleBytes keeps long keys out of descriptors. Any start of a key can
	// serve to divide the keys.
	maxSampleBytes = 256
	// runWriterMemory keeps a run's pages small. Large ones help only queries.
	runWriterMemory = 8 << 20
)

// Run is a scratch file of ascending keys and their sets.
type Run struct {
	File scratch.File `json:"file"`
	Keys int64        `json:"keys"`
	// Samples are keys about equally many bytes apart, for dividing the merge.
	Samples []sample `json:"samples,omitempty"`
}

type sample struct {
	Key []byte `json:"key"`
	Row int64  `json:"row"`
}

// WriteRun writes the rows that fill adds, whose keys must ascend.
func WriteRun(ctx context.Context, env indexkind.Env, fill func(Add) error) (r Run, _ error) {
	layout, err := Plain(arrow.NewSchema([]arrow.Field{
		{Name: "keys", Type: env.Type, Nullable: true},
		{Name: "sets", Type: arrow.BinaryTypes.Binary, Metadata: Uncompressed},
	}, nil))
	if err != nil {
		return r, err
	}
	samples := sampler{step: 1}
	env.Memory = min(env.Memory, runWriterMemory)
	r.File, err = env.WriteScratch(ctx, layout.Schema, func(out indexkind.FileWriter) error {
		return layout.write(out, func(add Add) error {
			return fill(func(key, set []byte) error {
				samples.see(key, r.Keys, len(key)+len(set))
				r.Keys++
				return add(key, set)
			})
		})
	})
	r.Samples = samples.kept
	return r, err
}

// sampler keeps the first key in each step of bytes. The step doubles whenever
// that makes too many, so the run's size need not be known.
type sampler struct {
	kept []sample
	// places has the bytes before each sample, and size those seen so far.
	places     []int64
	size, step int64
}

func (s *sampler) see(key []byte, row int64, size int) {
	place := s.size
	if s.size += int64(size); key == nil || !s.startsStep(len(s.kept), place) {
		return
	}
	s.kept, s.places = append(s.kept, sample{key[:min(len(key), maxSampleBytes)], row}), append(s.places, place)
	for len(s.kept) > maxSamples {
		s.step *= 2
		n := 0
		for i, place := range s.places {
			if s.startsStep(n, place) {
				s.kept[n], s.places[n] = s.kept[i], place
				n++
			}
		}
		s.kept, s.places = s.kept[:n], s.places[:n]
	}
}

// startsStep reports whether place is in a later step than the first n samples.
func (s *sampler) startsStep(n int, place int64) bool {
	return n == 0 || place > s.places[n-1]|(s.step-1)
}

// Runs returns the runs of parts whose Info is a list of them.
func Runs(parts []indexkind.Part) ([]Run, error) {
	infos, err := indexkind.Infos[[]Run](parts)
	return slices.Concat(infos...), err
}
