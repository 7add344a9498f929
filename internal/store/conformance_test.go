package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore/fakegcs"
)

const mib = 1 << 20

func TestMain(m *testing.M) {
	// The developer's own cloud settings must not reach the tests.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); regexp.MustCompile(`^(AWS|AZURE|GOOGLE)_`).MatchString(name) {
			_ = os.Unsetenv(name)
		}
	}
	if err := errors.Join(
		os.Setenv("AWS_EC2_METADATA_DISABLED", "true"), os.Setenv("AWS_CONFIG_FILE", os.DevNull), os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull),
	); err != nil {
		panic(err)
	}
	m.Run()
}

func TestDisk(t *testing.T) { conform(t, diskPath(t)) }

func TestDiskListsThroughALinkAndNamesThatAreNotUTF8(t *testing.T) {
	dir, want := diskPath(t), []string{"caf\xe9/men\xfa", "plain"}
	for _, name := range want {
		err := dir.Join("real", name).Put(t.Context(), nil)
		if errors.Is(err, syscall.EILSEQ) { // macOS has no such names
			want = want[1:]
			continue
		}
		require.NoError(t, err)
	}
	require.NoError(t, os.Symlink("real", dir.Join("link").Key))
	require.Equal(t, want, names(t, dir.Join("real")))
	require.Equal(t, want, names(t, dir.Join("link")))
}

func TestBuckets(t *testing.T) {
	servers := map[string]func(testing.TB) objectstore.Bucket{"moto": objectstore.S3, "fake-gcs-server": fakegcs.Start}
	// CI adds the servers that need more than Go and Python.
	if os.Getenv("LANCEBEAM_TEST_WEED")+os.Getenv("LANCEBEAM_TEST_AZURITE") != "" {
		servers["SeaweedFS"], servers["Azurite"] = objectstore.SeaweedFS, objectstore.Azurite
	}
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			bucket := start(t)
			conform(t, bucket.Path(t))
			for name, check := range bucketChecks {
				t.Run(name, func(t *testing.T) { check(t, bucket) })
			}
		})
	}
}

func conform(t *testing.T, root store.Path) {
	for name, check := range map[string]func(*testing.T, store.Path){
		"reads": checkReads, "missing": checkMissing, "racing": checkRacingCreates, "names": checkOddNames,
		"folders": checkFolders, "streams": checkStreams, "concat": checkConcat, "cancelled": checkCancelled,
	} {
		t.Run(name, func(t *testing.T) { check(t, root.Join(name)) })
	}
}

func diskPath(t *testing.T) store.Path {
	p, err := store.Parse(t.TempDir(), nil)
	require.NoError(t, err)
	return p
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

func requireContent(t *testing.T, p store.Path, want []byte) {
	t.Helper()
	got, err := p.ReadAll(t.Context(), int64(len(want)))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "%s differs; it has %d of %d bytes", p, len(got), len(want))
}

func names(t *testing.T, dir store.Path) (names []string) {
	t.Helper()
	files, err := dir.List(t.Context())
	require.NoError(t, err)
	for _, f := range files {
		names = append(names, f.Name)
	}
	return names
}

func readAt(ctx context.Context, p store.Path, offset int64, size int) ([]byte, error) {
	f, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	buf := make([]byte, size)
	return buf, f.ReadAt(ctx, buf, offset)
}

func stream(ctx context.Context, p store.Path, data []byte) error {
	w, err := p.Create(ctx, store.Durable)
	if err != nil {
		return err
	}
	defer w.Abort()
	for chunk := range slices.Chunk(data, 3*mib+1) {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return w.Commit()
}

func checkReads(t *testing.T, dir store.Path) {
	ctx, p, empty := t.Context(), dir.Join("file"), dir.Join("empty")
	require.NoError(t, p.Put(ctx, []byte("old")))
	require.NoError(t, p.Put(ctx, []byte("0123456789")))
	require.NoError(t, empty.Put(ctx, nil))
	requireContent(t, empty, nil)
	for _, r := range [][2]int{{0, 10}, {3, 7}, {9, 10}, {10, 10}} {
		got, err := readAt(ctx, p, int64(r[0]), r[1]-r[0])
		require.NoError(t, err)
		require.Equal(t, "0123456789"[r[0]:r[1]], string(got))
	}
	for _, offset := range []int64{9, 10, 500} {
		_, err := readAt(ctx, p, offset, 2)
		require.ErrorIs(t, err, errclass.ErrTruncated, offset)
	}
	_, err := readAt(ctx, empty, 0, 1)
	require.ErrorIs(t, err, errclass.ErrTruncated)
	_, err = p.ReadAll(ctx, 9)
	require.ErrorContains(t, err, "has 10 bytes, and the limit is 9")

	info, err := p.Stat(ctx)
	require.NoError(t, err)
	require.Equal(t, store.Info{Name: "file", Size: 10, Modified: info.Modified}, info)
	require.WithinDuration(t, time.Now(), info.Modified, time.Hour)
	f, err := p.Open(ctx)
	require.NoError(t, err)
	defer f.Close()
	size, err := f.Size(ctx)
	require.NoError(t, err)
	require.EqualValues(t, 10, size)
}

func checkMissing(t *testing.T, p store.Path) {
	ctx := t.Context()
	_, statErr := p.Stat(ctx)
	_, readAllErr := p.ReadAll(ctx, 10)
	_, readErr := readAt(ctx, p, 0, 1)
	for _, err := range []error{statErr, readAllErr, readErr, p.Join("joined").Concat(ctx, []store.Source{{Path: p.Join("x"), Size: 1}}, nil)} {
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, p.String())
	}
	require.Empty(t, names(t, p))
	require.NoError(t, p.Remove(ctx))
	require.NoError(t, p.RemoveAll(ctx))
}

func checkRacingCreates(t *testing.T, dir store.Path) {
	// SeaweedFS lets the losers through one by one, with waits of seconds that grow.
	rounds, writers := 2, 4
	if dir.IsLocal() {
		rounds, writers = 20, 8
	}
	for round := range rounds {
		p, errs := dir.Join(fmt.Sprint(round)), make([]error, writers)
		var group errgroup.Group
		for i := range errs {
			group.Go(func() error {
				if errs[i] = p.PutIfAbsent(t.Context(), noise(i, 5000)); errors.Is(errs[i], fs.ErrExist) {
					return nil
				}
				return errs[i]
			})
		}
		require.NoError(t, group.Wait())
		winner := slices.Index(errs, nil)
		require.GreaterOrEqual(t, winner, 0, "nobody won")
		require.NotContains(t, errs[winner+1:], nil, "two writers won")
		requireContent(t, p, noise(winner, 5000))
	}
	require.Len(t, names(t, dir), rounds)
}

func checkOddNames(t *testing.T, dir store.Path) {
	odd := []string{"a b", "a+b", "a&b=c;d", "é€😀", "'(*)'~", "<x>"}
	if reserved := []string{"100%", "a%20b", "a#1", "a?b"}; dir.Scheme != "az" {
		odd = append(odd, reserved...)
	} else {
		require.ErrorContains(t, dir.Join(reserved[0]).Put(t.Context(), nil), "cannot be used")
	}
	for _, name := range odd {
		p := dir.Join(name)
		require.NoError(t, p.PutIfAbsent(t.Context(), []byte(name)))
		again, err := store.Parse(p.String(), p.Options)
		require.NoError(t, err)
		requireContent(t, again, []byte(name))
	}
	require.Equal(t, slices.Sorted(slices.Values(odd)), names(t, dir))
	require.NoError(t, dir.RemoveAll(t.Context()))
	require.Empty(t, names(t, dir))
}

func checkFolders(t *testing.T, dir store.Path) {
	ctx, all := t.Context(), []string{"a.b", "a/x", "a/y/z", "ab/x"}
	for _, name := range all {
		require.NoError(t, dir.Join(name).Put(ctx, []byte(name)))
	}
	dir.Join("a").RemoveIfEmpty(ctx)
	require.Equal(t, all, names(t, dir))
	files, err := dir.Join("a").List(ctx)
	require.NoError(t, err)
	require.Equal(t, []store.Info{{"x", 3, files[0].Modified}, {"y/z", 5, files[1].Modified}}, files)
	for folder, want := range map[string][]string{"": {"a", "ab"}, "a": {"y"}, "a.b": nil, "missing": nil} {
		folders, err := dir.Join(folder).Folders(ctx)
		require.NoError(t, err)
		require.Equal(t, want, folders, folder)
	}
	require.NoError(t, dir.Join("a").RemoveAll(ctx))
	require.NoError(t, dir.Join("a.b").Remove(ctx))
	require.Equal(t, []string{"ab/x"}, names(t, dir))
}

func checkStreams(t *testing.T, dir store.Path) {
	for _, size := range []int{0, 8 * mib, 16*mib + 1} {
		data := noise(1, size)
		require.NoError(t, stream(t.Context(), dir.Join("file"), data))
		requireContent(t, dir.Join("file"), data)
	}
	w, err := dir.Join("dropped").Create(t.Context(), store.Scratch)
	require.NoError(t, err)
	_, err = w.Write(noise(2, 9*mib))
	require.NoError(t, err)
	w.Abort()
	require.Error(t, w.Commit())
	require.Equal(t, []string{"file"}, names(t, dir))
}

// putSources returns sources of the given sizes, and their bytes.
func putSources(t *testing.T, dir store.Path, sizes ...int) (sources []store.Source, all []byte) {
	for i, size := range sizes {
		p, data := dir.Join(fmt.Sprintf("é +%d", i)), noise(i, size)
		require.NoError(t, p.Put(t.Context(), data))
		sources, all = append(sources, store.Source{Path: p, Size: int64(size)}), append(all, data...)
	}
	return sources, all
}

func checkConcat(t *testing.T, dir store.Path) {
	ctx, out := t.Context(), dir.Join("out", "file")
	for i, sizes := range [][]int{{}, {0, 0}, slices.Repeat([]int{10}, 33), {5*mib + 1}, {5*mib - 1, 0, 5*mib + 2, 7}} {
		sources, want := putSources(t, dir, sizes...)
		tail := noise(99, i%2*100)
		require.NoError(t, out.Concat(ctx, sources, tail), sizes)
		requireContent(t, out, append(want, tail...))
	}
	sources, want := putSources(t, dir, 100)
	foreign, more := putSources(t, diskPath(t), 50)
	require.NoError(t, out.Concat(ctx, append(sources, foreign...), nil))
	requireContent(t, out, slices.Concat(want, more))
	sources[0].Size = 60
	require.NoError(t, out.Concat(ctx, sources, nil))
	requireContent(t, out, want[:60])
	sources[0].Size = 101
	require.ErrorIs(t, dir.Join("out", "short").Concat(ctx, sources, nil), errclass.ErrTruncated)
	require.Equal(t, []string{"file"}, names(t, dir.Join("out")))
}

func checkCancelled(t *testing.T, dir store.Path) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, dir.Join("file").Put(ctx, nil), context.Canceled)
	require.Empty(t, names(t, dir))
}
