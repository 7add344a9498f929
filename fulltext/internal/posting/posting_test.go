package posting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGroupsOfEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for width := range 33 {
		var values, got [BlockSize]uint32
		for i := range values {
			values[i] = uint32(random.Uint64() >> (64 - width))
		}
		data := appendGroup(nil, &values)
		require.Len(t, data, 1+16*width)
		for i, value := range values {
			for bit := range width {
				at := i/4*width + bit
				require.EqualValues(t, value>>bit&1, data[1+at/32*16+i%4*4+at%32/8]>>(at%8)&1)
			}
		}
		s := source{data: data}
		s.group(&got)
		require.True(t, s.usedUp())
		require.Equal(t, values, got)
	}
}

func TestAFrontierHasWhatNothingBeats(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 300 {
		var docs, frequencies, lengths []uint32
		for doc := range 1 + random.Uint32N(BlockSize) {
			docs, frequencies = append(docs, doc), append(frequencies, 1+random.Uint32N(30))
			lengths = append(lengths, frequencies[doc]+random.Uint32N(20))
		}
		var want, got frontier
		for _, i := range docs {
			beats := func(j uint32) bool {
				return frequencies[j] >= frequencies[i] && lengths[j] <= lengths[i] && (frequencies[j] > frequencies[i] || lengths[j] < lengths[i])
			}
			if next := (impact{frequencies[i], lengths[i]}); !slices.ContainsFunc(docs, beats) && !slices.Contains(want, next) {
				want = append(want, next)
			}
		}
		got.set(docs, frequencies, lengths)
		require.ElementsMatch(t, want, got)
		require.True(t, slices.IsSortedFunc(got, func(a, b impact) int { return int(a.length) - int(b.length) }))
	}
}

// The bytes are those of pylance 15, for "fox" in "red fox" and "blue fox jumps".
func TestAListAsStockWritesIt(t *testing.T) {
	e := NewEncoder([]uint32{2, 3}, true)
	require.NoError(t, e.AddOccurrences([]byte{1, 1, 1, 1}, 0))
	require.EqualValues(t, 2, e.EndList())
	require.Equal(t, "nUK>\x00\x01\x01\x01", string(e.Blocks.Data))
	require.Equal(t, "\x01\x01\x01\x02\x01\x01\x01\x02", string(e.Impacts.Data))
	require.Equal(t, "\x01\x01", string(e.Positions.Data))
	require.Equal(t, []float32{0.19856807589530945}, e.MaxScores)
}

const fuzzDocs = 20000

// randomList returns a list as one long block, and its encoding.
func randomList(t testing.TB, seed uint64, length int) (Block, *Encoder) {
	random := rand.New(rand.NewPCG(seed, 0))
	var list Block
	lengths, same := make([]uint32, fuzzDocs), make([]uint32, fuzzDocs)
	for doc := range lengths {
		lengths[doc], same[doc] = 300+random.Uint32N(900), uint32(doc+1)
	}
	for _, doc := range slices.Sorted(slices.Values(random.Perm(fuzzDocs)[:length])) {
		frequency := 1 + random.Uint32N(256)>>random.IntN(20)
		list.Docs, list.Frequencies = append(list.Docs, uint32(doc)), append(list.Frequencies, frequency)
		for range frequency {
			list.Gaps = append(list.Gaps, random.Uint32()>>(10+random.IntN(22)))
		}
	}
	occurrences, _, added := AppendOccurrences(nil, list, same, 0)
	require.Equal(t, length, added)
	e := NewEncoder(lengths, true)
	require.NoError(t, e.AddOccurrences(occurrences, 0))
	require.EqualValues(t, length, e.EndList())
	return list, e
}

func TestListsComeBack(t *testing.T) {
	for _, length := range []int{1, 127, 128, 129, 32 * BlockSize, 32*BlockSize + 1} {
		want, e := randomList(t, 3, length)
		var got Block
		d := Decoder{DocLengths: e.docLengths, WithPositions: true}
		require.NoError(t, d.Each(&e.Rows, 0, func(b Block) {
			got = Block{append(got.Docs, b.Docs...), append(got.Frequencies, b.Frequencies...), append(got.Gaps, b.Gaps...)}
		}))
		require.Equal(t, want, got)
		blocks := (length + BlockSize - 1) / BlockSize
		require.Equal(t, blocks+(blocks+blocksPerGroup-1)/blocksPerGroup, e.Impacts.Len())
	}
}

func TestDocumentsThatAreLeftOutTakeTheirPositionsAlong(t *testing.T) {
	block := Block{Docs: []uint32{0, 1, 2}, Frequencies: []uint32{1, 2, 2}, Gaps: []uint32{5, 6, 7, 8, 9}}
	list, last, added := AppendOccurrences(nil, block, []uint32{1, 0, 2}, 0)
	require.Equal(t, []byte{1, 5, 1, 8, 0, 9}, list)
	require.Equal(t, []int{2, 2}, []int{int(last), added})
}

func TestBoundsThatAreTooLowAreFound(t *testing.T) {
	for _, damage := range []func(*Rows){
		func(r *Rows) { r.MaxScores[0] *= 0.99 },
		func(r *Rows) { r.Blocks.At(1)[3]-- },
		func(r *Rows) { r.Impacts.At(2)[0]-- },
		func(r *Rows) { r.ImpactBounds[1]-- },
	} {
		_, want := randomList(t, 4, 300)
		_, stored := randomList(t, 4, 300)
		require.NoError(t, CheckBounds(&stored.Rows, 0, &want.Rows))
		damage(&stored.Rows)
		require.Error(t, CheckBounds(&stored.Rows, 0, &want.Rows))
	}
}

func FuzzDecode(f *testing.F) {
	_, e := randomList(f, 5, 130)
	for i := range 40 {
		first, positions := slices.Clone(e.Blocks.At(0)), slices.Clone(e.Positions.Data)
		first[i*7] ^= byte(i % 2 * i)
		positions[i] ^= byte(i % 3 * i)
		f.Add(first, e.Blocks.At(1), positions, e.BlockOffsets[1], uint32(130))
	}
	f.Add([]byte{}, []byte{0x80, 0, 1}, []byte{}, uint32(0), uint32(0)) // a first gap of 0, in two bytes
	f.Fuzz(func(t *testing.T, first, second, positions []byte, offset, length uint32) {
		var rows Rows
		rows.Reset()
		rows.Blocks.Add(first)
		rows.Blocks.Add(second)
		rows.Positions.Add(positions)
		rows.BlockBounds, rows.BlockOffsets, rows.Lengths = []int32{0, 2}, []uint32{0, offset}, []uint32{length}
		d, again := Decoder{DocLengths: e.docLengths, WithPositions: true}, NewEncoder(e.docLengths, true)
		if d.Each(&rows, 0, again.AddBlock) == nil {
			require.Equal(t, length, again.EndList())
		}
		// Any bytes as occurrences give an error or a list.
		if again = NewEncoder(e.docLengths, true); again.AddOccurrences(second, offset%fuzzDocs) == nil {
			require.Positive(t, again.EndList())
		}
	})
}
