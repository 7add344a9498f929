package lance_test

import (
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

// stage has stock Lance build the files of a BTREE segment on key.
func (f *fixture) stage(fragments ...uint32) lance.IndexSegment {
	s := ask[lance.IndexSegment](f, "t.stage_index(%s)", literal(fragments))
	s.Name, s.FieldIDs, s.DetailsURL = "key_idx", []int32{1}, "/lance.table.BTreeIndexDetails"
	s.Fragments = roaring.BitmapOf(fragments...)
	return s
}

func add(segments ...lance.IndexSegment) lance.Transaction {
	return lance.Transaction{ID: uuid.NewString(), Operation: lance.CreateIndex{Add: segments, Traits: conflict.Traits{FollowsMoves: true}}}
}

func (f *fixture) commit(read *lance.Table, txn lance.Transaction) *lance.Table {
	f.Helper()
	table, err := read.Commit(f.Context(), txn)
	require.NoError(f, err)
	return table
}

func (f *fixture) segments() []lance.IndexSegment {
	segments, err := f.open().Indexes(f.Context())
	require.NoError(f, err)
	return segments
}

func TestCreateIndexAfterOtherWriters(t *testing.T) {
	const otherIndex = "t.open().create_scalar_index('id', 'BTREE'); "
	all := []uint32{0, 1, 2, 3}
	for name, c := range map[string]struct {
		meanwhile string
		covers    []uint32
		err       error
		cause     string
	}{
		"nothing":               {meanwhile: "pass", covers: all},
		"append":                {meanwhile: "t.append()", covers: all},
		"delete":                {meanwhile: "t.open().delete('id >= 90 AND id < 200')", covers: all},
		"update":                {meanwhile: "t.open().update({'key': '-5'}, where='id = 150')", covers: all},
		"key rewritten":         {meanwhile: "t.rewrite_key(150)", covers: []uint32{0, 2, 3}},
		"columns added":         {meanwhile: "t.open().add_columns({'more': 'id'}); t.open().drop_columns(['text'])", covers: all},
		"another index":         {meanwhile: otherIndex, covers: all},
		"clean-up":              {meanwhile: "t.append(); t.append(500, 510); t.clean()", covers: all},
		"rewrite and clean-up":  {meanwhile: "t.rewrite_key(150); t.append(); t.clean()", covers: []uint32{0, 2, 3}},
		"deferred compaction":   {meanwhile: otherIndex + "t.open().delete('id % 7 = 0'); t.compact(defer_index_remap=True)", covers: []uint32{4}},
		"compaction elsewhere":  {meanwhile: "t.append(400, 410); t.append(410, 420); t.compact(target_rows_per_fragment=50)", covers: all},
		"compaction":            {meanwhile: "t.compact()", err: errclass.ErrConflict, cause: "compacted fragment 0"},
		"forgotten compaction":  {meanwhile: "t.compact(); t.append(); t.clean()", err: errclass.ErrConflict, cause: "cleaned up"},
		"deferred, with others": {meanwhile: "t.append(); " + otherIndex + "t.compact(defer_index_remap=True)", err: errclass.ErrConflict, cause: "compacted"},
		"rewritten, deferred":   {meanwhile: "t.rewrite_key(150); " + otherIndex + "t.compact(defer_index_remap=True)", err: errclass.ErrConflict, cause: "compacted"},
		"same name":             {meanwhile: "t.open().create_scalar_index('key', 'BTREE')", err: errclass.ErrConflict, cause: "also covers fragment 0"},
		"overwrite":             {meanwhile: "t.make(mode='overwrite')", err: errclass.ErrIncompatible, cause: "overwrote"},
		"forgotten overwrite":   {meanwhile: "t.make(mode='overwrite'); t.append(); t.clean()", err: errclass.ErrConflict, cause: "no data file"},
		"restore":               {meanwhile: "t.append(); t.open(1).restore()", err: errclass.ErrIncompatible, cause: "restored"},
		"column dropped":        {meanwhile: "t.open().drop_columns(['key'])", err: errclass.ErrIncompatible, cause: `column "key" was dropped`},
		"table made again":      {meanwhile: "import shutil; shutil.rmtree(t.uri); t.make()", err: errclass.ErrIncompatible, cause: "replaced"},
	} {
		run := func(t *testing.T, create string) {
			f := newFixture(t, create)
			read, txn := f.open(), add(f.stage(all...))
			f.stock("%s", c.meanwhile)
			before := f.open().Version()
			committed, err := read.Commit(t.Context(), txn)
			require.ErrorIs(t, err, c.err)
			if err != nil {
				require.ErrorContains(t, err, c.cause)
				require.Equal(t, before, f.open().Version())
				return
			}
			require.Equal(t, before+1, committed.Version())
			require.Equal(t, before+1, ask[uint64](f, "t.open().version"))
			segments := f.segments()
			require.Equal(t, c.covers, segments[len(segments)-1].Fragments.ToArray())
			require.EqualValues(t, 1, segments[len(segments)-1].TableVersion)
			f.stock("t.check_index(); t.compact(); t.open().optimize.optimize_indices(); t.clean(); t.check_index()")
		}
		t.Run(name, func(t *testing.T) { run(t, "t.make()") })
		// Stock Lance cannot put off remapping where row ids are stable.
		if !strings.Contains(c.meanwhile, "defer") {
			t.Run(name+" with stable row ids", func(t *testing.T) { run(t, "t.make(enable_stable_row_ids=True)") })
		}
	}
}

func TestSegmentFromBeforeADeferredCompaction(t *testing.T) {
	f := newFixture(t, "t.make().create_scalar_index('id', 'BTREE')")
	segment := f.stage(0, 1, 2, 3)
	f.stock("t.compact(defer_index_remap=True)")
	read := f.open()
	f.stock("t.rewrite_key(150)")
	f.commit(read, add(segment))
	require.Empty(t, f.segments()[1].Fragments.ToArray(), "the rows are now in a fragment that was rewritten")
}

func TestExtendReplaceAndDropIndex(t *testing.T) {
	f := newFixture(t, "t.make()")
	first, second, overlapping, whole := f.stage(0, 1), f.stage(2), f.stage(2, 3), f.stage(0, 1, 2, 3)
	empty := f.open()
	one := f.commit(empty, add(first))
	two := f.commit(empty, add(second))
	require.Len(t, f.segments(), 2, "a disjoint segment that came meanwhile stays")
	f.stock("t.check_index()")

	_, err := two.Commit(t.Context(), add(overlapping))
	require.ErrorContains(t, err, "also covers fragment 2")
	require.NotErrorIs(t, err, errclass.ErrConflict, "a rerun would not help")
	replace := lance.CreateIndex{Add: []lance.IndexSegment{whole}, Remove: f.segments()[:1]}
	_, err = one.Commit(t.Context(), lance.Transaction{Operation: replace})
	require.ErrorIs(t, err, errclass.ErrConflict)

	replace.Remove = f.segments()
	replaced := f.commit(two, lance.Transaction{Operation: replace})
	require.Len(t, f.segments(), 1)
	f.stock("t.check_index()")
	_, err = two.Commit(t.Context(), lance.Transaction{Operation: lance.CreateIndex{Remove: replace.Remove}})
	require.ErrorIs(t, err, errclass.ErrConflict)

	f.commit(replaced, lance.Transaction{Operation: lance.CreateIndex{Remove: f.segments()}})
	require.Zero(t, ask[int](f, "len(t.open().describe_indices())"))
}

func TestFaultySegmentsAreRefused(t *testing.T) {
	f := newFixture(t, "t.make()")
	good := f.stage(0)
	for cause, spoil := range map[string]func(*lance.IndexSegment){
		"not a UUID":          func(s *lance.IndexSegment) { s.UUID = "../x" },
		"no files":            func(s *lance.IndexSegment) { s.UUID = uuid.NewString() },
		"of 1 bytes":          func(s *lance.IndexSegment) { s.Files = []lance.IndexFile{{Name: "page_data.lance", Size: 1}} },
		"needs a name":        func(s *lance.IndexSegment) { s.Name = "__lance_frag_reuse" },
		"no field with id 9":  func(s *lance.IndexSegment) { s.FieldIDs = []int32{9} },
		"must name":           func(s *lance.IndexSegment) { s.Fragments = nil },
		"has never had":       func(s *lance.IndexSegment) { s.Fragments = roaring.BitmapOf(4) },
		"from version 2, aft": func(s *lance.IndexSegment) { s.TableVersion = 2 },
	} {
		s := good
		spoil(&s)
		_, err := f.open().Commit(t.Context(), add(s))
		require.ErrorContains(t, err, cause)
	}
	_, err := f.open().Commit(t.Context(), add(good, good))
	require.ErrorContains(t, err, "twice")
	require.EqualValues(t, 1, f.open().Version())
}
