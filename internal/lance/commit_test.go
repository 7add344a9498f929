package lance_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func TestCommitCarriesOverWhatItDoesNotChange(t *testing.T) {
	f := newFixture(t, "t.make(enable_stable_row_ids=True, enable_v2_manifest_paths=False)", `
t.open().delete('id >= 290')
t.open().create_scalar_index('id', 'BITMAP')
t.open().update_config({'a': 'b'})
t.open().update_metadata({'c': 'd'})
t.open().update_schema_metadata({'e': 'f'})`)
	segment := f.stage(0, 1, 2)
	future := protowire.AppendString(protowire.AppendTag(nil, 900, protowire.BytesType), "from the future")
	before := f.editManifest(func(m *manifest.File) {
		for _, part := range []proto.Message{m.Manifest, m.Manifest.Fields[0], m.Manifest.Fragments[0], m.Manifest.Fragments[0].Files[0], m.Indexes[0]} {
			part.ProtoReflect().SetUnknown(future)
		}
	})
	f.commit(f.open(), add(segment))
	f.stock("t.check_index()")

	after := f.editManifest(nil)
	require.True(t, proto.Equal(before.Indexes[0], after.Indexes[0]))
	require.Equal(t, "lancebeam", after.Manifest.Writer.Library)
	want, got := before.Manifest, after.Manifest
	want.Version++
	want.Time, want.Writer, want.TransactionFile, want.TransactionOffset = got.Time, got.Writer, got.TransactionFile, got.TransactionOffset
	require.True(t, proto.Equal(want, got), "want %v\ngot %v", want, got)
}

func TestStockWritersThatLoseToUsSucceed(t *testing.T) {
	for _, change := range []string{
		"stale.insert(rows(500, 510))", "stale.delete('id < 5')", "stale.update({'key': '-1'}, where='id = 7')",
		"stale.create_scalar_index('id', 'BTREE')",
	} {
		f := newFixture(t, "t.make(enable_stable_row_ids=True); stale = t.open()")
		_, err := f.commit(f.open(), add(f.stage(0, 1, 2, 3))).Append(t.Context(), rows(400, 450))
		require.NoError(t, err)
		f.stock("%s; t.check_index()", change)
		require.EqualValues(t, 4, f.open().Version(), change)
		require.Equal(t, 50, ask[int](f, "t.open().count_rows('id >= 400 AND id < 500')"))
		requireRowIDsLead(t, f.open())
	}
	f := newFixture(t, "t.make(); stale = t.open()")
	f.commit(f.open(), add(f.stage(0, 1, 2, 3)))
	f.stock("stale.add_columns({'more': 'id'}); t.check_index()")
}

func TestCommitIsRecognisedWhenRepeated(t *testing.T) {
	f := newFixture(t, "t.make()")
	read, twins := f.open(), []lance.Transaction{add(f.stage(0)), add(f.stage(0)), add(f.stage(0)), add(f.stage(0))}
	id := uuid.NewString()
	_, err := read.FindCommit(t.Context(), id)
	require.ErrorIs(t, err, errclass.ErrNotFound)

	var group errgroup.Group
	for _, txn := range twins {
		group.Go(func() error {
			_, err := read.Commit(t.Context(), lance.Transaction{ID: id, Operation: txn.Operation})
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 2, f.open().Version())
	require.Len(t, f.files("_transactions"), 2)

	f.stock("t.append()")
	found, err := read.FindCommit(t.Context(), id)
	require.NoError(t, err)
	require.EqualValues(t, 2, found.Version())
	winner := lance.Transaction{ID: id, Operation: lance.CreateIndex{Add: f.segments()}}
	require.EqualValues(t, 2, f.commit(read, winner).Version())

	f.stock("t.clean()")
	require.EqualValues(t, 3, f.commit(read, winner).Version(), "the segment shows that it landed")
	f.stock("t.check_index()")
}

func TestErrorsOfTheStoreAtCommit(t *testing.T) {
	broken := errors.New("connection reset")
	for name, c := range map[string]struct {
		lands       bool
		reply, want error
		dataFiles   int
	}{
		"reply lost":              {lands: true, reply: broken, dataFiles: 2},
		"own retry finds it":      {lands: true, reply: fs.ErrExist, dataFiles: 2},
		"request may be underway": {reply: broken, want: errclass.ErrCommitUnknown, dataFiles: 2},
		"not allowed":             {reply: fs.ErrPermission, want: fs.ErrPermission, dataFiles: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "t.write(rows(0, 10))")
			f.interceptCommits(func(create func() error) error {
				if c.lands {
					require.NoError(t, create())
				}
				return c.reply
			})
			_, err := f.open().Append(t.Context(), rows(10, 20))
			require.ErrorIs(t, err, c.want)
			require.Len(t, f.files("data"), c.dataFiles)
			require.Equal(t, map[bool]int{false: 10, true: 20}[c.lands], ask[int](f, "t.open().to_table().num_rows"))
		})
	}
}

func TestLostRaceIsJudgedAgain(t *testing.T) {
	f := newFixture(t, "t.make()")
	rivals := []string{"t.append()", "t.rewrite_key(150)", "pass"}
	f.interceptCommits(func(create func() error) error {
		f.stock("%s", rivals[0])
		rivals = rivals[1:]
		return create()
	})
	require.EqualValues(t, 4, f.commit(f.open(), add(f.stage(0, 1))).Version())
	require.Equal(t, []uint32{0}, f.segments()[0].Fragments.ToArray())
	require.Len(t, f.files("_transactions"), 4)
	f.stock("t.check_index()")
}

func TestCommitToTablesOfOldReleases(t *testing.T) {
	copyOf := func(name string) *fixture {
		f := newFixture(t)
		require.NoError(t, os.CopyFS(f.uri, os.DirFS(filepath.Join(pylance.OldTables(t), name))))
		return f
	}
	require.ErrorContains(t, copyOf("v0.8.14/corrupt_index").open().CheckWritable(), "before 0.8.15")

	for _, name := range []string{"v0.7.5/with_deletions", "v0.8.0/migrated_from_v0.7.5", "v0.16.0/wrong_data_version_can_fix.lance"} {
		f := copyOf(name)
		read := f.open()
		segment := lance.IndexSegment{UUID: uuid.NewString(), Name: "new", FieldIDs: []int32{0}, Fragments: allFragments(read), DetailsURL: "/example.Details"}
		require.NoError(t, os.CopyFS(read.IndexURI(segment), os.DirFS(filepath.Join(f.uri, "_versions"))))
		f.requireSameScan(f.commit(read, add(segment)), lance.ScanOptions{})
		require.Equal(t, read.CountRows(), ask[int64](f, "t.open().validate(); t.open().count_rows()"), name)
	}
}

const (
	racers          = 8
	commitsPerRacer = 5
	racerVariable   = "LANCEIO_TEST_RACER"
)

// racer is one of the processes that commit at once.
type racer struct {
	URI     string
	Options map[string]string
	FirstID int64
}

// TestMain lets the test binary serve as a racer, which starts when its input closes.
func TestMain(m *testing.M) {
	task := os.Getenv(racerVariable)
	if task == "" {
		os.Exit(m.Run())
	}
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var r racer
	check(json.Unmarshal([]byte(task), &r))
	table, err := lance.Open(context.Background(), r.URI, lance.WithStorageOptions(r.Options))
	check(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	for id := r.FirstID; id < r.FirstID+commitsPerRacer; id++ {
		table, err = table.Append(context.Background(), rows(id, id+1))
		check(err)
	}
}

func TestEightProcessesLoseNoCommit(t *testing.T) {
	t.Run("disk", func(t *testing.T) { race(newFixture(t)) })
	t.Run("S3", func(t *testing.T) { race(fixtureOnS3(t)) })
}

func race(f *fixture) {
	f.stock("t.write(rows(0, 1), enable_stable_row_ids=True)")
	var ready, running errgroup.Group
	var runs []func() error
	for i := range int64(racers / 2) {
		ours := racer{URI: f.uri, Options: f.options, FirstID: 1 + 2*i*commitsPerRacer}
		task, err := json.Marshal(ours)
		require.NoError(f, err)
		cmd := exec.CommandContext(f.Context(), os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), racerVariable+"="+string(task)), os.Stderr
		signal, err := cmd.StdinPipe()
		require.NoError(f, err)
		require.NoError(f, cmd.Start())

		p, err := startPython()
		require.NoError(f, err)
		f.Cleanup(p.stop)
		run := func(code string) error { _, err := p.run(f.uri, f.options, code); return err }
		ready.Go(func() error { return run("t.open()") })
		runs = append(runs,
			func() error { return errors.Join(signal.Close(), cmd.Wait()) },
			func() error {
				return run(fmt.Sprintf("for i in range(%d): t.append(%[2]d + i, %[2]d + i + 1)", commitsPerRacer, ours.FirstID+commitsPerRacer))
			})
	}
	require.NoError(f, ready.Wait())
	for _, run := range runs {
		running.Go(run)
	}
	require.NoError(f, running.Wait())

	const total = 1 + racers*commitsPerRacer
	table, want := f.open(), ask[[]uint64](f, "t.open().validate(); list(range(%d))", total)
	require.EqualValues(f, total, table.Version())
	require.Equal(f, want, slices.Sorted(slices.Values(numbers(f, table, "id", lance.ScanOptions{}))))
	require.Equal(f, want, numbers(f, table, lance.RowID, lance.ScanOptions{}))
	f.requireSameScan(table, lance.ScanOptions{})
}
