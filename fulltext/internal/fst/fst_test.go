package fst

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func build(t testing.TB, keys []string) []byte {
	b := NewBuilder(0)
	for _, key := range keys {
		require.NoError(t, b.Add([]byte(key)))
	}
	return b.Finish()
}

func read(t *testing.T, data []byte) (keys []string, values []uint64) {
	m, err := Open(data)
	require.NoError(t, err)
	require.NoError(t, m.Each(func(key []byte, value uint64) error {
		keys, values = append(keys, string(key)), append(values, value)
		return nil
	}))
	require.EqualValues(t, len(keys), m.Len())
	return keys, values
}

// randomKeys are distinct and sorted, and have bytes from first on.
func randomKeys(seed uint64, count, first, alphabet int) (keys []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		key := make([]byte, random.IntN(7))
		for i := range key {
			key[i] = byte(first + random.IntN(alphabet))
		}
		keys = append(keys, string(key))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func TestKeysComeBackWithTheirRanks(t *testing.T) {
	sets := [][]string{nil, {""}, {"", "a"}, {"t"}, {strings.Repeat("é", 500)}}
	for _, alphabet := range []int{1, 2, 32, 33, 63, 64, 255, 256} {
		sets = append(sets, randomKeys(1, 4000, 0, alphabet))
	}
	for _, want := range sets {
		keys, values := read(t, build(t, want))
		require.Equal(t, want, keys)
		for i, value := range values {
			require.EqualValues(t, i, value)
		}
	}
}

func TestKeysMustAscend(t *testing.T) {
	b := NewBuilder(0)
	require.NoError(t, b.Add([]byte("ab")))
	require.Error(t, b.Add([]byte("ab")))
	require.Error(t, b.Add([]byte("a")))
}

func stock(t *testing.T, lines []string) []byte {
	source := filepath.Join(t.TempDir(), "lines")
	require.NoError(t, os.WriteFile(source, []byte(strings.Join(lines, "\n")), 0o600))
	return pylance.Python(t, "testdata/stock.py", source)
}

// Stock Lance numbers tokens as they come, and its keys share their ends.
func TestStocksDictionary(t *testing.T) {
	sorted := randomKeys(2, 20000, ' ', 95)
	lines := slices.Clone(sorted)
	rand.New(rand.NewPCG(3, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	keys, values := read(t, stock(t, lines))
	require.Equal(t, sorted, keys)
	for i, value := range values {
		require.Equal(t, keys[i], lines[value])
	}
}

// Where no two keys end alike, there is nothing that only stock's writer would share.
func TestTheBytesAreStocks(t *testing.T) {
	keys := []string{"", "a", "ab\x01"}
	for b := byte('!'); b <= '~'; b++ {
		keys = append(keys, "b"+string([]byte{b, b, b}))
	}
	require.Equal(t, stock(t, keys), build(t, keys))
}

func FuzzRead(f *testing.F) {
	for seed := range uint64(20) {
		// Version 2 has no checksum to stop the fuzzer.
		data := build(f, randomKeys(seed, 80, 'a', 40))
		data[0], data[headerSize+int(seed)*7] = 2, byte(seed*13)
		f.Add(data[:len(data)-4])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Open(data)
		if err != nil || m.Len() > 1<<16 {
			return
		}
		var last []byte
		var count uint64
		err = m.Each(func(key []byte, _ uint64) error {
			require.True(t, count == 0 || bytes.Compare(last, key) < 0)
			last, count = slices.Clone(key), count+1
			return nil
		})
		require.True(t, err != nil || count == m.Len())
	})
}
