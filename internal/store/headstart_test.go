package store

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHeadStartGivesWhatConcatGives(t *testing.T) {
	for name, c := range map[string]struct {
		// offers pairs a position with the source that is offered for it.
		offers   [][2]int
		shortCut bool
	}{
		"in order":        {[][2]int{{0, 0}, {1, 1}, {2, 2}}, true},
		"out of order":    {[][2]int{{2, 2}, {0, 0}, {1, 1}}, true},
		"twice":           {[][2]int{{0, 0}, {0, 2}, {1, 1}, {2, 2}}, true},
		"with a gap":      {[][2]int{{0, 0}, {2, 2}}, false},
		"another attempt": {[][2]int{{0, 0}, {1, 0}, {2, 2}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := Path{Key: t.TempDir()}
			var sources []Source
			for _, text := range []string{"one", "two", "three"} {
				require.NoError(t, dir.Join(text).Put(t.Context(), []byte(text)))
				sources = append(sources, Source{dir.Join(text), int64(len(text))})
			}
			head := NewHeadStart(dir.Join("head"))
			for _, offer := range c.offers {
				head.Offer(t.Context(), offer[0], sources[offer[1]])
			}
			for _, out := range []Path{dir.Join("a", "out"), dir.Join("again")} {
				require.NoError(t, head.Concat(t.Context(), out, sources, []byte("!")))
				data, err := os.ReadFile(out.Key)
				require.NoError(t, err)
				require.Equal(t, "onetwothree!", string(data))
			}
			_, err := os.Stat(dir.Join("head").Key)
			require.Equal(t, c.shortCut, os.IsNotExist(err))
		})
	}
}
