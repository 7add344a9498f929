package store

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnIncrementalConcatGivesWhatConcatGives(t *testing.T) {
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
			head := NewIncrementalConcat(dir.Join("head"))
			for _, offer := range c.offers {
				head.Offer(t.Context(), offer[0], sources[offer[1]])
			}
			for _, out := range []Path{dir.Join("a", "out"), dir.Join("again")} {
				require.NoError(t, head.Concat(t.Context(), out, sources, []byte("!")))
				data, err := os.ReadFile(out.Key)
				require.NoError(t, err)
				require.Equal(t, "onetwothree!", string(data))
			}
			scratch, err := os.Stat(dir.Join("head").Key)
			require.NoError(t, err)
			out, err := os.Stat(dir.Join("a", "out").Key)
			require.NoError(t, err)
			require.Equal(t, c.shortCut, os.SameFile(scratch, out))
			require.NoFileExists(t, sources[0].Path.Key, "its bytes are kept twice")

			// A resumed job reads the same sources, and makes a head start of its own.
			resumed := NewIncrementalConcat(dir.Join("next head"))
			for i, source := range sources {
				resumed.Offer(t.Context(), i, source)
			}
			require.NoError(t, resumed.Concat(t.Context(), dir.Join("resumed"), sources, nil))
			require.NoError(t, os.Remove(dir.Join("head").Key))
			var text strings.Builder
			for _, source := range sources {
				require.NoError(t, source.CopyTo(t.Context(), &text, make([]byte, 2)))
			}
			require.Equal(t, "onetwothree", text.String())
		})
	}
}

func TestAMoveCannotLeadOutsideItsFolder(t *testing.T) {
	dir := Path{Key: t.TempDir()}
	require.NoError(t, dir.Join("outside").Put(t.Context(), []byte("secret")))
	require.NoError(t, dir.Join("work", "piece"+moveSuffix).Put(t.Context(), []byte(`{"to": "../outside"}`)))
	err := dir.Join("out").Concat(t.Context(), []Source{{dir.Join("work", "piece"), 6}}, nil)
	require.ErrorContains(t, err, "leads outside")
}

func twoSources(t *testing.T) (Path, []Source) {
	dir := Path{Key: t.TempDir()}
	sources := []Source{{dir.Join("one"), 3}, {dir.Join("two"), 3}}
	for _, source := range sources {
		require.NoError(t, source.Path.Put(t.Context(), []byte(source.Path.Base())))
	}
	return dir, sources
}

func TestAnIncrementalConcatNeverWritesToAnothersFile(t *testing.T) {
	dir, sources := twoSources(t)
	first, late := NewIncrementalConcat(dir.Join("head")), NewIncrementalConcat(dir.Join("head"))
	first.Offer(t.Context(), 0, sources[0])
	require.NoError(t, first.Concat(t.Context(), dir.Join("out"), sources[:1], nil))
	late.Offer(t.Context(), 0, sources[1])
	require.NoError(t, late.Concat(t.Context(), dir.Join("late"), sources[1:], nil))
	for name, want := range map[string]string{"out": "one", "late": "two"} {
		data, err := os.ReadFile(dir.Join(name).Key)
		require.NoError(t, err)
		require.Equal(t, want, string(data))
	}
}

func TestALostIncrementalConcatLeavesNoHole(t *testing.T) {
	dir, sources := twoSources(t)
	head := NewIncrementalConcat(dir.Join("head"))
	head.Offer(t.Context(), 0, sources[0])
	head.busy.Wait()
	require.NoError(t, os.Remove(dir.Join("head").Key))
	head.Offer(t.Context(), 1, sources[1])
	require.ErrorIs(t, head.Concat(t.Context(), dir.Join("out"), sources, nil), os.ErrNotExist)
}

func TestAJoinWhoseFolderCannotBeSyncedFailsAndCanBeRerun(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		dir, sources := twoSources(t)
		start := func(name string) *IncrementalConcat {
			head := NewIncrementalConcat(dir.Join(name))
			for i, source := range sources {
				head.Offer(t.Context(), i, source)
			}
			return head
		}
		head, out, working := start("head"), dir.Join("out"), syncFolder
		syncFolder = func(string) error { return syscall.EIO }
		err := head.Concat(t.Context(), out, sources, []byte("first tail"))
		syncFolder = working
		require.ErrorIs(t, err, syscall.EIO)
		require.NoFileExists(t, sources[0].Path.Key, "the linked file should hold the only copy")

		if resumed {
			head = start("next head")
		}
		for _, again := range []Path{out, dir.Join("elsewhere", "out")} {
			require.NoError(t, head.Concat(t.Context(), again, sources, []byte("!")), "resumed: %v", resumed)
			data, err := os.ReadFile(again.Key)
			require.NoError(t, err)
			require.Equal(t, "onetwo!", string(data))
		}
	}
}

func TestAStoredMoveStillReads(t *testing.T) {
	note, err := os.ReadFile("testdata/moved-format-1.json")
	require.NoError(t, err)
	dir := Path{Key: t.TempDir()}
	require.NoError(t, dir.Join("head").Put(t.Context(), []byte("onetwothree")))
	require.NoError(t, dir.Join("piece.moved").Put(t.Context(), note))
	var text strings.Builder
	require.NoError(t, Source{dir.Join("piece"), 3}.CopyTo(t.Context(), &text, make([]byte, 8)))
	require.Equal(t, "two", text.String())
}
