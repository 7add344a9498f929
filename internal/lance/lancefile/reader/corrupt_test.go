package reader

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
)

var damages = flag.Int("damages", 8, "corrupted copies to read of each file")

// readAnything requires an error or valid arrays, and that nothing leaks.
func readAnything(t *testing.T, data []byte, remote bool) {
	mem := memory.NewCheckedAllocator(dirtyAllocator{})
	defer mem.AssertSize(t, 0)
	f, err := openBytes(t, &memoryFile{data: data}, remote, Options{Allocator: mem, MaxBytes: 8 << 20})
	if err != nil {
		return
	}
	for _, field := range f.Schema().Fields {
		c, err := f.Column(field, nil)
		if err != nil {
			continue
		}
		for _, extent := range c.Extents() {
			require.GreaterOrEqual(t, extent.DecodedBytes, int64(0))
		}
		n := f.Rows()
		for _, ranges := range [][]lancefile.Range{{{End: n}}, {{Start: n / 7, End: n / 6}, {Start: n / 2, End: n - n/3}}} {
			if values, err := c.Read(t.Context(), ranges); err == nil {
				require.NoError(t, array.Validate(values))
				values.Release()
			}
		}
	}
}

// damage changes a few bytes, most often in the metadata at either end.
func damage(random *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	for range 1 + random.IntN(3) {
		at := random.IntN(len(data))
		switch random.IntN(4) {
		case 0:
			at %= 200
		case 1, 2:
			at = len(data) - 1 - at%400
		}
		data[at] = []byte{0, 1, 0xff, data[at] + 1, data[at] - 1, data[at] ^ 1<<random.IntN(8)}[random.IntN(6)]
	}
	return data
}

func testCorruption(t *testing.T, files []string) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for _, path := range files {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		for i := range *damages {
			readAnything(t, damage(random, data), i%4 == 0)
		}
	}
}

func FuzzLegacyFile(f *testing.F) { fuzzFiles(f, lancefile.Legacy) }
func FuzzFile20(f *testing.F)     { fuzzFiles(f, lancefile.V20) }
func FuzzFile21(f *testing.F)     { fuzzFiles(f, lancefile.V21) }
func FuzzFile22(f *testing.F)     { fuzzFiles(f, lancefile.V22) }

// fuzzFiles reaches the footer, the metadata and the page decoders of one version.
func fuzzFiles(f *testing.F, version lancefile.Version) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x02\x00LANC"))
	// Stock Lance takes a while to write the seeds, and only the coordinator needs them.
	if flag.Lookup("test.fuzz").Value.String() != "" && flag.Lookup("test.fuzzworker").Value.String() == "false" {
		seeds := 0
		for _, path := range writeCorpus(f, 120, 20) {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			if file, err := openBytes(f, &memoryFile{data: data}, false, Options{}); err == nil && file.Version() == version && len(data) < 8<<10 {
				f.Add(data)
				seeds++
			}
		}
		require.Positive(f, seeds)
	}
	f.Fuzz(func(t *testing.T, data []byte) { readAnything(t, data, len(data)%2 == 0) })
}
