package fsst

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

var words = strings.Fields("the quick brown fox jumps over a lazy dog while seven wizards quietly judge boxing matches")

var corpora = map[string]struct {
	value func(*rand.Rand) string
	// ratio bounds the compressed size.
	ratio float64
}{
	"uuid": {func(r *rand.Rand) string {
		return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), 1<<15|r.IntN(1<<14), r.Uint64()>>16)
	}, 0.6},
	"key": {func(r *rand.Rand) string { return fmt.Sprintf("customer/%d", r.IntN(1e7)) }, 0.4},
	"text": {func(r *rand.Rand) (s string) {
		for range r.IntN(30) {
			s += words[r.IntN(len(words))] + " "
		}
		return s
	}, 0.25},
	"noise": {func(r *rand.Rand) string {
		b := make([]byte, r.IntN(1200))
		for i := range b {
			b[i] = byte(r.Uint32()) | byte(r.IntN(2)*255)
		}
		return string(b)
	}, 1},
}

func generate(value func(*rand.Rand) string, n int) (data []byte, offsets []uint32, sample [][]byte) {
	r := rand.New(rand.NewPCG(1, 2))
	offsets = []uint32{0}
	for range n {
		v := value(r)
		if len(data) < SampleSize {
			sample = append(sample, []byte(v))
		}
		data = append(data, v...)
		offsets = append(offsets, uint32(len(data)))
	}
	return data, offsets, sample
}

// Lance itself reads this encoder's output in the file writer's tests.
func TestEveryTableTakesEveryCorpus(t *testing.T) {
	for trainedOn, source := range corpora {
		_, _, sample := generate(source.value, 3000)
		e := Train(sample)
		table, err := ParseTable(e.Table())
		require.NoError(t, err)
		for name, corpus := range corpora {
			data, offsets, _ := generate(corpus.value, 3000)
			codes, ends := e.Encode(nil, []uint32{0}, data, offsets)
			if name == trainedOn {
				require.Less(t, float64(len(codes))/float64(len(data)), corpus.ratio, name)
			}
			got, gotOffsets, err := Decode(table, nil, []uint32{0}, codes, ends)
			require.NoError(t, err)
			require.Equal(t, data, got, "%s with a table for %s", name, trainedOn)
			require.Equal(t, offsets, gotOffsets)
			got, err = table.AppendValue([]byte{}, codes[ends[7]:ends[8]])
			require.NoError(t, err)
			require.Equal(t, data[offsets[7]:offsets[8]], got)
		}
	}
}

func TestLanesChangeNoCode(t *testing.T) {
	for name, source := range corpora {
		_, _, sample := generate(source.value, 3000)
		e := &Encoder{greedy: trainMatcher(sample)}
		var previous string
		data, offsets, _ := generate(func(r *rand.Rand) string {
			fresh := corpora[[]string{name, "noise"}[r.IntN(2)]].value(r)
			previous = previous[:min(len(previous), r.IntN(80))] + fresh[:min(len(fresh), r.IntN(3)*r.IntN(30))]
			return previous
		}, 5000)
		codes, ends := e.Encode(nil, []uint32{0}, data, offsets)
		alone, aloneEnds := []byte{}, []uint32{0}
		for i := range len(offsets) - 1 {
			alone, aloneEnds = e.Encode(alone, aloneEnds, data, offsets[i:i+2])
		}
		require.Equal(t, alone, codes, name)
		require.Equal(t, aloneEnds, ends, name)
	}
}

func TestAssemblyMatchesGo(t *testing.T) {
	for name, source := range corpora {
		_, _, sample := generate(source.value, 3000)
		m := trainMatcher(sample)
		data, offsets, _ := generate(func(r *rand.Rand) string { return corpora[[]string{name, name, "key"}[r.IntN(3)]].value(r) }, 800)

		type state struct {
			lanes [laneCount]lane
			out   []byte
			ends  []uint32
		}
		var states [2]state
		for i, step := range []func(*[laneCount]lane, uint32, []byte, []uint32, []byte, []uint32){m.step, m.stepPlain} {
			s := &states[i]
			s.out, s.ends = make([]byte, 2*len(data)), make([]uint32, len(offsets))
			for l := range s.lanes {
				s.lanes[l] = lane{at: offsets[100*l], value: uint32(100 * l), size: 2 * offsets[100*l]}
			}
			step(&s.lanes, 150, s.out, s.ends, data, offsets)
		}
		require.Equal(t, states[1], states[0], name)

		codes, _ := m.encodeAll(nil, nil, data, offsets)
		for start := range 200 {
			var quick, plain block
			var quickOut, plainOut [8*blockCodes + 8]byte
			used, size := quick.expandEights(&m.table, unsafe.Pointer(&quickOut), codes[:blockCodes], start, 3)
			plainUsed, plainSize := plain.expandEightsPlain(&m.table, unsafe.Pointer(&plainOut), codes[:blockCodes], start, 3)
			require.Equal(t, []any{plainUsed, plain, plainOut[:plainSize]}, []any{used, quick, quickOut[:size]}, name)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	var table Table
	table.add(symbol{'a' | 'b'<<8, 2})
	for name, c := range map[string]struct {
		codes   []byte
		offsets []int32
		want    error
	}{
		"unknown code":       {[]byte{0, 1}, []int32{0, 2}, errCode},
		"escape at the end":  {[]byte{0, 255}, []int32{0, 2}, errCode},
		"escape across ends": {[]byte{255, 0}, []int32{0, 1, 2}, errCode},
		"backwards":          {[]byte{0, 0}, []int32{0, 2, 1}, errOffsets},
		"negative":           {[]byte{0, 0}, []int32{-1, 1}, errOffsets},
		"past the end":       {[]byte{0, 0}, []int32{0, 3}, errOffsets},
	} {
		_, _, err := Decode(&table, nil, []int64{}, c.codes, c.offsets)
		require.ErrorIs(t, err, c.want, name)
	}
	serialised := table.serialise()
	serialised[16] = 9
	_, err := ParseTable(serialised)
	require.ErrorContains(t, err, "claims 9 bytes")
	_, err = ParseTable(serialised[:100])
	require.ErrorContains(t, err, "not 100")
}

func TestSwitchedOffTableCopies(t *testing.T) {
	serialised := new(Table).serialise()
	serialised[3] = 0
	table, err := ParseTable(serialised)
	require.NoError(t, err)
	data, ends, err := Decode(table, []byte("x"), []int32{}, []byte("_ab\xffc"), []uint64{1, 3, 3, 5})
	require.NoError(t, err)
	require.Equal(t, "xab\xffc", string(data))
	require.Equal(t, []int32{3, 3, 5}, ends)
}

func BenchmarkCodec(b *testing.B) {
	const n = 4096
	for _, name := range []string{"uuid", "key", "text"} {
		data, offsets, sample := generate(corpora[name].value, n)
		e := Train(sample)
		table, err := ParseTable(e.Table())
		require.NoError(b, err)
		codes, ends := e.Encode(nil, []uint32{0}, data, offsets)
		run := func(step string, values int, f func()) {
			b.Run(name+"/"+step, func(b *testing.B) {
				for b.Loop() {
					f()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*values), "ns/value")
				b.ReportMetric(float64(len(codes))/n, "bytes/value")
			})
		}
		run("train", len(sample), func() { Train(sample) })
		run("encode", n, func() { codes, ends = e.Encode(codes[:0], ends[:1], data, offsets) })
		run("decode", n, func() { data, offsets, _ = Decode(table, data[:0], offsets[:1], codes, ends) })
	}
}
