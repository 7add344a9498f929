package workdir

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

func acquire(t testing.TB, table store.Path) (Dir, error) {
	return Acquire(t.Context(), table.Join(DefaultName), table, "job", true)
}

func newDir(t testing.TB) Dir {
	d, err := acquire(t, store.Path{Key: t.TempDir()})
	require.NoError(t, err)
	return d
}

func TestOnlySoManyTwinsRunAtOnce(t *testing.T) {
	table := newDir(t).Table
	for range maxIdenticalJobs - 1 {
		_, err := acquire(t, table)
		require.NoError(t, err)
	}
	_, err := acquire(t, table)
	require.ErrorContains(t, err, "64 identical jobs")
}

func TestTwinsAreTheFoldersOfTheSameJob(t *testing.T) {
	first := newDir(t)
	second, err := acquire(t, first.Table)
	require.NoError(t, err)
	_, err = Acquire(t.Context(), first.Table.Join(DefaultName), first.Table, "another job", true)
	require.NoError(t, err)
	for _, pair := range [][2]Dir{{first, second}, {second, first}} {
		twins, err := pair[0].Twins(t.Context())
		require.NoError(t, err)
		require.Equal(t, []scratch.Dir{{Path: pair[1].Path}}, twins)
	}
}

func TestTheFoldersFormatIsAsRecorded(t *testing.T) {
	golden, err := os.ReadFile("testdata/folder-format-1.json")
	require.NoError(t, err)
	by := process{"machine", 7}
	written, err := json.Marshal(map[string]any{
		"owner":   owner{folderFormat, "run", "table", by, true},
		"verdict": commitDecision{true, []Output{"data/file.lance"}, &Committer{by, 3}},
	})
	require.NoError(t, err)
	require.JSONEq(t, string(golden), string(written), "a new layout needs a new folderFormat")
}

func TestAFolderOfALaterFormatIsLeftAlone(t *testing.T) {
	for format, takenOver := range map[int]bool{folderFormat: true, folderFormat + 1: false} {
		d := newDir(t)
		released, err := json.Marshal(owner{Format: format, Released: true})
		require.NoError(t, err)
		require.NoError(t, d.ownerFile(1).Put(t.Context(), released))
		next, err := acquire(t, d.Table)
		require.NoError(t, err)
		require.Equal(t, takenOver, next.Path.Key == d.Path.Key)
	}
}

func TestKeptOutputsGoOnlyIfNoVersionCanNameThem(t *testing.T) {
	child := exec.Command("true")
	require.NoError(t, child.Run())
	dead := &Committer{process{machine(), child.Process.Pid}, 1}
	for name, c := range map[string]struct {
		by *Committer
		// versions has what each version names.
		versions map[uint64]string
		removed  bool
	}{
		"died":                     {dead, map[uint64]string{1: ""}, true},
		"others have written":      {dead, map[uint64]string{2: "", 3: ""}, true},
		"columns were committed":   {dead, map[uint64]string{2: "data", 3: ""}, false},
		"an index was committed":   {dead, map[uint64]string{2: "", 3: "index"}, false},
		"a version was cleaned up": {dead, map[uint64]string{3: ""}, false},
		"the table is gone":        {dead, nil, false},
		"still running":            {ThisProcess(1), map[uint64]string{1: ""}, false},
		"on another machine":       {&Committer{process{"other", dead.PID}, 1}, map[uint64]string{1: ""}, false},
		"handed to the user":       {nil, map[uint64]string{1: ""}, false},
	} {
		t.Run(name, func(t *testing.T) {
			d, ctx := newDir(t), t.Context()
			data, err := d.NewDataFile(ctx)
			require.NoError(t, err)
			index, err := d.NewIndexFolder(ctx)
			require.NoError(t, err)
			files := []store.Path{d.Table.Join(string(data)), d.Table.Join(string(index), "file")}
			id := uuid.MustParse(d.Table.Join(string(index)).Base())
			for version, names := range c.versions {
				file := manifest.File{Manifest: &tablepb.Manifest{Version: version}}
				switch names {
				case "data":
					file.Manifest.Fragments = []*tablepb.Fragment{{Files: []*tablepb.DataFile{{Path: files[0].Base()}}}}
				case "index":
					file.Indexes = []*tablepb.IndexSegment{{Uuid: &tablepb.Uuid{Raw: id[:]}}}
				}
				encoded, err := file.Encode()
				require.NoError(t, err)
				require.NoError(t, manifest.Plain.Path(d.Table, version).Put(ctx, encoded))
			}
			for _, file := range files {
				require.NoError(t, file.Put(ctx, nil))
			}
			require.NoError(t, d.Keep(ctx, []Output{data, index}, c.by))
			require.NoError(t, d.Remove(ctx))
			for _, file := range files {
				_, err := file.Stat(ctx)
				require.Equal(t, c.removed, err != nil)
			}
		})
	}
}

func TestNamesCannotLeadOutside(t *testing.T) {
	d, ctx := newDir(t), t.Context()
	victim := d.Table.Join("victim.lance")
	require.NoError(t, victim.Put(ctx, nil))
	for _, name := range []string{"../../../victim.lance", victim.Key, "..", "data/../victim.lance"} {
		require.ErrorContains(t, d.Discard(ctx, []Output{Output(name)}), "no output of a job")
	}
	require.FileExists(t, victim.Key)
}

// FuzzRecords puts any bytes in the place of a dead job's owner, decision and
// checkpoint. They cannot keep the next job from starting, or harm the table.
func FuzzRecords(f *testing.F) {
	golden, err := os.ReadFile("../../scratch/testdata/checkpoint-format-1.json")
	require.NoError(f, err)
	stray, err := json.Marshal(commitDecision{Keep: []Output{"data/other.lance", "."}, By: &Committer{process{machine(), 1 << 30}, 0}})
	require.NoError(f, err)
	released := []byte(`{"run":"r","table":"t","machine":"m","pid":1,"released":true}`)
	f.Add(released, stray, golden)
	f.Add([]byte("{"), []byte("{"), []byte("{"))
	f.Add(released, []byte(`{"abandoned":true}`), []byte(`{"format":1,"files":[{"name":"../x","size":-1}]}`))
	f.Fuzz(func(t *testing.T, owner, decision, checkpoint []byte) {
		dead, ctx := newDir(t), t.Context()
		_, err := dead.NewDataFile(ctx)
		require.NoError(t, err)
		other, fingerprint := dead.Table.Join("data", "other.lance"), scratch.Fingerprint("part", 1)
		require.NoError(t, scratch.Put(ctx, other, nil))
		require.NoError(t, scratch.Put(ctx, dead.ownerFile(1), owner))
		require.NoError(t, scratch.Put(ctx, dead.record("verdict"), decision))
		require.NoError(t, scratch.Put(ctx, dead.Path.Join("done", fingerprint), checkpoint))
		next, err := acquire(t, dead.Table)
		require.NoError(t, err)
		_, _, err = scratch.Once(ctx, next.Dir, fingerprint, func() (int, []scratch.File, error) { return 1, nil, nil })
		require.NoError(t, err)
		_ = next.Remove(ctx) // which stops at a damaged decision
		require.FileExists(t, other.Key)
	})
}
