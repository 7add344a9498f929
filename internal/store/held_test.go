package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func fillSlot(t *testing.T, slot *Slot, p Path, data []byte) Source {
	w, err := slot.Create(t.Context(), p)
	require.NoError(t, err)
	defer w.Abort()
	for part := range slices.Chunk(data, 300_000) {
		_, err := w.Write(part)
		require.NoError(t, err)
	}
	require.NoError(t, w.Commit())
	return Source{p, int64(len(data))}
}

func TestSlotsInAnyOrderAndOfAnySize(t *testing.T) {
	for seed := range uint64(12) {
		r, dir := rand.New(rand.NewPCG(seed, 0)), Path{Key: t.TempDir()}
		head := NewIncrementalConcat(dir.Join("head"))
		contents, sources := make([][]byte, 5), make([]Source, 5)
		whole := seed%3 > 0
		for _, i := range r.Perm(len(sources)) {
			contents[i] = make([]byte, []int{0, 5, heldChunkBytes, heldChunkBytes + 7, 2*heldChunkBytes + 1}[r.IntN(5)])
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(contents[i])
			slot := head.Slot(i, 3*heldChunkBytes)
			if !whole && i == 1 {
				slot = nil // which leaves a gap
			}
			sources[i] = fillSlot(t, slot, dir.Join(strconv.Itoa(i)), contents[i])
			require.NoError(t, slot.Offer(t.Context(), sources[i]))
			head.mu.Lock()
			require.LessOrEqual(t, head.heldBytes, int64(3*heldChunkBytes))
			head.mu.Unlock()
		}
		require.NoError(t, head.Finish())
		for i, source := range sources {
			var got bytes.Buffer
			require.NoError(t, source.CopyTo(t.Context(), &got, make([]byte, 1<<16)))
			require.True(t, bytes.Equal(contents[i], got.Bytes()), "seed %d, source %d", seed, i)
		}
		require.NoError(t, head.Concat(t.Context(), dir.Join("out"), sources, []byte("!")))
		got, err := os.ReadFile(dir.Join("out").Key)
		require.NoError(t, err)
		require.True(t, bytes.Equal(append(slices.Concat(contents...), '!'), got), "seed %d", seed)
		scratch, _ := os.Stat(dir.Join("head").Key)
		out, _ := os.Stat(dir.Join("out").Key)
		require.Equal(t, whole, os.SameFile(scratch, out), "seed %d", seed)
	}
}

func TestAHeldSourceGetsAFileOnlyIfTheJoinedOneFails(t *testing.T) {
	dir := Path{Key: t.TempDir()}
	head := NewIncrementalConcat(dir.Join("head"))
	for i, text := range []string{"one", "two", "three"} {
		slot := head.Slot(i, heldChunkBytes)
		source := fillSlot(t, slot, dir.Join(text), []byte(text))
		require.NoFileExists(t, source.Path.Key)
		require.NoError(t, slot.Offer(t.Context(), source))
		if head.busy.Wait(); i == 0 {
			require.NoFileExists(t, source.Path.Key)
			require.NoError(t, os.Remove(dir.Join("head").Key))
			continue
		}
		got, err := os.ReadFile(source.Path.Key)
		require.NoError(t, err)
		require.Equal(t, text, string(got))
	}
}

func TestSmallSourcesCountAsTheMemoryThatTheyTake(t *testing.T) {
	dir := Path{Key: t.TempDir()}
	head := NewIncrementalConcat(dir.Join("head"))
	defer head.Close()
	for i := 1; i < 5; i++ { // all wait for the first
		slot := head.Slot(i, 2*heldChunkBytes)
		source := fillSlot(t, slot, dir.Join(strconv.Itoa(i)), []byte("x"))
		require.NoError(t, slot.Offer(t.Context(), source))
		_, err := os.Stat(source.Path.Key)
		require.Equal(t, i > 2, err == nil, "source %d", i)
	}
}

func TestAHeldSourceThatCannotBeWrittenGivesTheCause(t *testing.T) {
	for position := range 2 { // placed at once, and waiting
		dir := Path{Key: t.TempDir()}
		require.NoError(t, os.WriteFile(dir.Join("file").Key, nil, 0o666))
		head := NewIncrementalConcat(dir.Join("head"))
		slot := head.Slot(position, heldChunkBytes)
		require.NoError(t, slot.Offer(t.Context(), fillSlot(t, slot, dir.Join("file", "piece"), []byte("x"))))
		require.ErrorIs(t, head.Finish(), syscall.ENOTDIR)
	}
}
