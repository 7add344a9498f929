package extsort

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
)

type shape struct {
	name string
	wide bool
	key  func(r *rand.Rand, i int) []byte
}

func word(w uint64) []byte { return binary.BigEndian.AppendUint64(nil, w) }

func uuidText(r *rand.Rand, _ int) []byte {
	return fmt.Appendf(nil, "%08x-%04x-4%03x-%04x-%012x", r.Uint32(), r.UintN(1<<16), r.UintN(1<<12), r.UintN(1<<16), r.Uint64N(1<<48))
}

func hot(common []byte, rare func(*rand.Rand, int) []byte) func(*rand.Rand, int) []byte {
	return func(r *rand.Rand, i int) []byte {
		if r.IntN(10) > 0 {
			return common
		}
		return rare(r, i)
	}
}

func randomWord(r *rand.Rand, _ int) []byte { return word(r.Uint64()) }

var vocabulary = strings.Fields("carefully quickly slyly final regular pending express deposits requests accounts packages above among the")

var shapes = []shape{
	{"random", false, randomWord},
	{"sorted", false, func(_ *rand.Rand, i int) []byte { return word(uint64(i)) }},
	{"reversed", false, func(_ *rand.Rand, i int) []byte { return word(math.MaxUint64 - uint64(i)) }},
	{"extremes", false, func(r *rand.Rand, _ int) []byte { return word(r.Uint64N(4) - 2) }},
	{"every magnitude", false, func(r *rand.Rand, _ int) []byte { return word(r.Uint64() >> r.UintN(64)) }},
	{"hot word", false, hot(word(1<<63), randomWord)},
	{"uuid", true, uuidText},
	{"hot text", true, hot([]byte("8 is in most rows"), uuidText)},
	{"shared prefix", true, func(r *rand.Rand, i int) []byte { return append(bytes.Repeat([]byte("p"), 200), uuidText(r, i)...) }},
	{"words", true, func(r *rand.Rand, _ int) (key []byte) {
		for range 2 + r.IntN(4) {
			key = append(key, vocabulary[r.IntN(1+r.IntN(len(vocabulary)))]+" "...)
		}
		return key[r.IntN(4):]
	}},
	{"zeros and ones", true, func(r *rand.Rand, _ int) []byte {
		key := make([]byte, r.IntN(20))
		for i := range key {
			key[i] = []byte{0, 0, 0xff}[r.IntN(3)]
		}
		return key
	}},
	{"longer than a bound", true, func(r *rand.Rand, _ int) []byte {
		return fmt.Appendf(nil, "%02d%s%d", r.IntN(99), strings.Repeat("x", maxBoundBytes-5+r.IntN(6)), r.IntN(30))
	}},
	{"as long as a chunk", true, func(r *rand.Rand, i int) []byte {
		if i%8 > 0 {
			return uuidText(r, i)
		}
		return fmt.Appendf(nil, "%d%s%d", r.IntN(3), strings.Repeat("x", leastChunkBytes-30+r.IntN(40)), r.IntN(30))
	}},
	{"few long keys", true, func(r *rand.Rand, _ int) []byte { return fmt.Appendf(nil, "%030d", r.IntN(1+r.IntN(3000))) }},
	{"prefixes of each other", true, func(r *rand.Rand, _ int) []byte { return bytes.Repeat([]byte("a"), r.IntN(900)) }},
}

func (s shape) entries(seed uint64, n int) *sortkey.Entries {
	r, entries := rand.New(rand.NewPCG(seed, 0)), &sortkey.Entries{List: sortkey.List{Wide: s.wide}}
	for i := range n {
		entries.Add(s.key(r, i))
		entries.IDs = append(entries.IDs, uint64(i/5000)<<32|uint64(i%5000))
	}
	return entries
}

func tempDir(t testing.TB) scratch.Dir { return scratch.Dir{Path: store.Path{Key: t.TempDir()}} }

func sortAll(t testing.TB, dir scratch.Dir, entries *sortkey.Entries, memory int64) []Run {
	sorter := NewSorter(dir, entries.Wide, memory, entries.Len())
	require.NoError(t, sorter.Add(t.Context(), entries))
	runs, err := sorter.Finish(t.Context())
	require.NoError(t, err)
	return runs
}

// mergeInto returns the span's rank and its rows, which it adds to all unless that is nil.
func mergeInto(t testing.TB, dir scratch.Dir, runs []Run, span Span, options MergeOptions, all *sortkey.Entries) (rank int64, rows int) {
	m, err := Merge(t.Context(), dir, runs, span, options)
	require.NoError(t, err)
	defer m.Close()
	for batch := new(sortkey.Entries); ; rows += batch.Len() {
		require.NoError(t, m.Next(t.Context(), batch, 4096))
		if batch.Len() == 0 {
			return m.Rank, rows
		}
		for i := 0; all != nil && i < batch.Len(); i++ {
			all.Add(batch.Key(i))
			all.IDs = append(all.IDs, batch.IDs[i])
		}
	}
}

func requireStablySorted(t *testing.T, input, got *sortkey.Entries) {
	order, all := make([]int, input.Len()), make([][]byte, input.Len())
	for i := range order {
		order[i], all[i] = i, input.Key(i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return bytes.Compare(all[a], all[b]) })
	require.Equal(t, input.Len(), got.Len())
	for at, i := range order {
		if got.IDs[at] != input.IDs[i] || got.Compare(at, all[i]) != 0 {
			t.Fatalf("entry %d is (%q, %d), want (%q, %d)", at, got.Key(at), got.IDs[at], all[i], input.IDs[i])
		}
	}
}

func TestSpansJoinIntoTheSortedInput(t *testing.T) {
	for seed, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			dir, input := tempDir(t), s.entries(uint64(seed), 40_000)
			runs := sortAll(t, dir, input, int64(len(input.Data)+40*input.Len())/7)
			require.Greater(t, len(runs), 4, "the budget should force spills")
			spans, err := Divide(t.Context(), dir, runs, 5)
			require.NoError(t, err)
			require.Greater(t, len(spans), 1)

			got := &sortkey.Entries{List: sortkey.List{Wide: s.wide}}
			for i, span := range spans {
				// Every other span has too little memory to merge in one level.
				options := []MergeOptions{{Memory: 64 << 20, Prefetch: i}, {Memory: 1}}[i%2]
				before := int64(got.Len())
				rank, _ := mergeInto(t, dir, runs, span, options, got)
				require.Equal(t, before, rank)
			}
			requireStablySorted(t, input, got)
		})
	}
}

func TestAMergeReadsEachRunOnceIfMemoryAllows(t *testing.T) {
	dir := tempDir(t)
	runs := sortAll(t, dir, shapes[0].entries(1, 400_000), 40_000*pairBytes*2)
	spans, err := Divide(t.Context(), dir, runs, 4)
	require.NoError(t, err)
	var reads atomic.Int64
	defer storetest.Intercept(dir.Path, func(op *storetest.Op, proceed func() error) error {
		if op.Kind == storetest.OpRead {
			reads.Add(1)
		}
		return proceed()
	})()
	for _, span := range spans {
		// Less than two buffers for each slice would take.
		mergeInto(t, dir, runs, span, MergeOptions{Memory: 3 << 20, Prefetch: 1000}, nil)
		require.LessOrEqual(t, reads.Swap(0), int64(len(runs)))
	}
}

func TestAHotKeyIsSharedOutEvenly(t *testing.T) {
	for _, s := range []shape{shapes[5], shapes[7]} {
		dir := tempDir(t)
		runs := sortAll(t, dir, s.entries(1, 400_000), 4<<20)
		spans, err := Divide(t.Context(), dir, runs, 4)
		require.NoError(t, err)
		require.Len(t, spans, 4)
		for _, span := range spans {
			_, rows := mergeInto(t, dir, runs, span, MergeOptions{Memory: 64 << 20}, nil)
			require.InEpsilon(t, 100_000, rows, 0.15, s.name)
		}
	}
}

func TestAThousandRunsMergeInLevels(t *testing.T) {
	dir, input := tempDir(t), shapes[0].entries(1, 20_000)
	runs := sortAll(t, dir, input, 20*3*pairBytes)
	require.GreaterOrEqual(t, len(runs), 1000)
	m, err := Merge(t.Context(), dir, runs, Span{}, MergeOptions{Memory: 1 << 30})
	require.NoError(t, err)
	defer m.Close()
	require.LessOrEqual(t, len(m.cursors), maxFanIn)
	var got sortkey.Entries
	require.NoError(t, m.Next(t.Context(), &got, input.Len()+1))
	requireStablySorted(t, input, &got)
}

// Each window searches every run, so small windows would make a merge of many runs slow.
func TestWindowsStayLargeWithManyRuns(t *testing.T) {
	const runs = 200
	for _, c := range []struct {
		shape
		rows, least int
	}{
		{shape{"frequent words", false, func(r *rand.Rand, _ int) []byte { return word(r.Uint64N(8)) }}, 500, 300},
		{shape{"frequent text", true, func(r *rand.Rand, _ int) []byte { return fmt.Appendf(nil, "kind %d", r.IntN(8)) }}, 500, 300},
		{shape{"long keys", true, func(r *rand.Rand, _ int) []byte { return bytes.Repeat(word(r.Uint64()), 100) }}, 60, 30},
	} {
		dir, input := tempDir(t), &sortkey.Entries{List: sortkey.List{Wide: c.wide}}
		var sorted []Run
		for run := range runs {
			part := c.entries(uint64(run), c.rows)
			for i := range part.IDs {
				part.IDs[i] = uint64(input.Len())
				input.Add(part.Key(i))
				input.IDs = append(input.IDs, part.IDs[i])
			}
			sorted = append(sorted, sortAll(t, dir, part, 1<<20)...)
		}
		m, err := Merge(t.Context(), dir, sorted, Span{}, MergeOptions{Memory: 1 << 30})
		require.NoError(t, err)
		got, windows := &sortkey.Entries{List: sortkey.List{Wide: c.wide}}, 0
		got.Reset()
		require.NoError(t, m.window.fill(got, 1<<20, func() (bool, error) {
			windows++
			return m.nextWindow(t.Context())
		}))
		m.Close()
		requireStablySorted(t, input, got)
		require.Greater(t, got.Len()/windows, c.least, c.name)
	}
}

func TestKeysOf16MiB(t *testing.T) {
	huge := shape{"huge", true, func(r *rand.Rand, i int) []byte {
		return append(make([]byte, i%2*(16<<20-1)), byte(r.IntN(2)))
	}}
	dir, input := tempDir(t), huge.entries(1, 8)
	for _, memory := range []int64{1 << 20, 1 << 30} {
		got := &sortkey.Entries{List: sortkey.List{Wide: true}}
		mergeInto(t, dir, sortAll(t, dir, input, memory), Span{}, MergeOptions{Memory: 256 << 20}, got)
		requireStablySorted(t, input, got)
	}
}

// Version 0.1 gave values of three bytes four, and a resumed job reads its runs.
func TestAFrameMayBeWiderThanItsValues(t *testing.T) {
	frame := []byte{7, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 9, 0, 0, 0, 0, 0, 0, 0}
	got, rest, err := parseFrame(nil, frame, 3)
	require.NoError(t, err)
	require.Equal(t, []uint64{7, 0x030208, 16}, got)
	require.Empty(t, rest)
}

func TestADamagedRunIsNoticed(t *testing.T) {
	for _, at := range []int{100, -3} {
		dir := tempDir(t)
		runs := sortAll(t, dir, shapes[0].entries(1, 100), 1<<20)
		name := dir.Locate(runs[0].File).Key
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		data[(at+len(data))%len(data)] ^= 1
		require.NoError(t, os.WriteFile(name, data, 0o666))
		_, err = Merge(t.Context(), dir, runs, Span{}, MergeOptions{Memory: 1 << 20})
		require.ErrorContains(t, err, "checksum is wrong")
	}
}

// The first entries choose the buckets, and the later ones may be unlike them.
func TestOneLargeRunOfTwoShapes(t *testing.T) {
	for i, first := range shapes {
		second := shapes[(i+5)%len(shapes)]
		if second.wide != first.wide {
			second = shapes[map[bool]int{false: 4, true: 10}[first.wide]]
		}
		dir, input := tempDir(t), first.entries(1, 30_000)
		sorter := NewSorter(dir, first.wide, 1<<30, 60_000)
		later := second.entries(2, 10_000)
		require.NoError(t, sorter.Add(t.Context(), input))
		require.NoError(t, sorter.Add(t.Context(), later))
		runs, err := sorter.Finish(t.Context())
		require.NoError(t, err)
		require.Len(t, runs, 1)
		for j := range later.Len() {
			input.Add(later.Key(j))
		}
		input.IDs = append(input.IDs, later.IDs...)
		got := &sortkey.Entries{List: sortkey.List{Wide: first.wide}}
		mergeInto(t, dir, runs, Span{}, MergeOptions{Memory: 64 << 20}, got)
		requireStablySorted(t, input, got)
	}
}

func TestFramesOfEveryWidth(t *testing.T) {
	for width := range 9 {
		values := []uint64{0, math.MaxUint64 >> (64 - 8*width), 0, math.MaxUint64 >> (64 - 8*width) / 3, 0}
		frame := appendFrame(nil, values, 0, values[1])
		require.Len(t, frame, 16+(5*width+7)/8*8)
		got, rest, err := parseFrame(nil, frame, len(values))
		require.NoError(t, err)
		require.Equal(t, values, got)
		require.Empty(t, rest)
		_, _, err = parseFrame(nil, frame[:len(frame)-1], len(values))
		require.ErrorIs(t, err, errBadPage)
	}
}

func BenchmarkSort(b *testing.B) {
	for _, s := range shapes[:10] {
		b.Run(s.name, func(b *testing.B) {
			dir, input := tempDir(b), s.entries(1, 1<<20)
			for b.Loop() {
				sortAll(b, dir, input, 1<<30)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*input.Len()), "ns/entry")
		})
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, s := range shapes[:10] {
		b.Run(s.name, func(b *testing.B) {
			dir, input := tempDir(b), s.entries(1, 1<<20)
			runs := sortAll(b, dir, input, int64(len(input.Data)+40*input.Len())/16)
			for b.Loop() {
				mergeInto(b, dir, runs, Span{}, MergeOptions{Memory: 1 << 28}, nil)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*input.Len()), "ns/entry")
		})
	}
}
