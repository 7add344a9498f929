package lance_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func TestStockLanceGoesOnWithOurTables(t *testing.T) {
	for i, version := range []string{"2.0", "2.1", "2.2", "2.0", "2.1", "2.2"} {
		t.Run(fmt.Sprintf("seed %d of %s", i, version), func(t *testing.T) {
			source, f := newFixture(t), newFixture(t)
			source.stock("history = random_tables.History(t, %d, %q, False, False)", 100+i, version)
			scan := func() array.RecordReader {
				rows, err := source.open().Scan(t.Context(), lance.ScanOptions{BatchRows: 77})
				require.NoError(t, err)
				t.Cleanup(rows.Release)
				return rows
			}
			options := []lance.Option{lance.WithFileVersion(version), lance.WithRowsPerFragment(250)}
			if i%2 == 1 {
				options = append(options, lance.WithStableRowIDs())
			}
			table, err := lance.Create(t.Context(), f.uri, scan(), options...)
			require.NoError(t, err)
			require.Equal(t, []lance.Fragment{{ID: 0, PhysicalRows: 250}, {ID: 1, PhysicalRows: 250}, {ID: 2, PhysicalRows: 100}}, table.Fragments())
			require.Equal(t, []any{version, i%2 == 1}, ask[[]any](f, "t.open().data_storage_version, t.open().has_stable_row_ids"))
			f.stock("t.open().validate(); assert t.open().to_table().to_pylist() == history.table.open().to_table().to_pylist()")
			f.stock("assert t.open().schema == history.table.open().schema")

			f.stock("history.table = t; [history.step() for _ in range(6)]")
			source = f
			before := f.open().CountRows()
			table, err = f.open().Append(t.Context(), scan())
			require.NoError(t, err)
			require.Equal(t, 2*before, table.CountRows())
			f.stock("t.open().validate(); t.open().delete('id %% 5 = 0'); t.compact(); t.clean(); t.open().validate()")
			f.requireSameScan(f.open(), lance.ScanOptions{})
		})
	}
}

func TestAppendNumbersFragmentsAndRowsAfresh(t *testing.T) {
	f := newFixture(t, "t.make(enable_stable_row_ids=True)")
	read := f.open()
	f.stock("t.append(); t.open().delete('id >= 300'); t.open().add_columns({'more': 'id'}); t.clean()")
	table, err := read.Append(t.Context(), rows(500, 502))
	require.NoError(t, err)
	f.requireSameScan(table, lance.ScanOptions{})
	require.Equal(t, [][]any{{500.0, float64(5 << 32), 5.0, 5.0, nil}}, ask[[][]any](f,
		"[list(r.values()) for r in t.open().to_table(['_rowid', '_rowaddr', '_row_created_at_version', '_row_last_updated_at_version', 'more'], filter='id = 500').to_pylist()]"))
}

func TestAppendThatNoLongerFits(t *testing.T) {
	for meanwhile, want := range map[string]error{
		"t.open().alter_columns({'path': 'key', 'nullable': False})":       errclass.ErrConflict,
		"t.open().add_columns({'one': '1'})":                               errclass.ErrConflict,
		"t.open().alter_columns({'path': 'key', 'data_type': pa.int32()})": errclass.ErrIncompatible,
		"t.make(mode='overwrite')":                                         errclass.ErrIncompatible,
	} {
		f := newFixture(t, "t.make()")
		read := f.open()
		f.stock("%s", meanwhile)
		files := f.files("data")
		_, err := read.Append(t.Context(), rows(400, 410))
		require.ErrorIs(t, err, want, meanwhile)
		require.Equal(t, files, f.files("data"))
	}
}

func fromJSON(t testing.TB, text string, fields ...arrow.Field) array.RecordReader {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(text))
	require.NoError(t, err)
	r, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	require.NoError(t, err)
	return r
}

func TestRefusedWrites(t *testing.T) {
	f, id := newFixture(t), arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	for cause, option := range map[string]lance.Option{`"0.1" cannot be written`: lance.WithFileVersion("0.1"), "0 rows": lance.WithRowsPerFragment(0)} {
		_, err := lance.Create(t.Context(), f.uri, rows(0, 1), option)
		require.ErrorContains(t, err, cause)
	}
	_, err := lance.Create(t.Context(), f.uri, fromJSON(t, "[]", arrow.Field{Name: "_rowid", Type: id.Type}))
	require.ErrorContains(t, err, "reserved")
	_, err = lance.Create(t.Context(), f.uri, fromJSON(t, "[]", arrow.Field{Name: "d", Type: &arrow.Decimal128Type{Precision: 5, Scale: 200}}))
	require.ErrorContains(t, err, "scale")
	require.NoDirExists(t, f.uri)

	table, err := lance.Create(t.Context(), f.uri, fromJSON(t, "[]", id))
	require.NoError(t, err)
	_, err = lance.Create(t.Context(), f.uri, rows(0, 1))
	require.ErrorIs(t, err, fs.ErrExist)
	for cause, rows := range map[string]array.RecordReader{
		`the table has no "key"`: rows(0, 1),
		`"id" has type string`:   fromJSON(t, "[]", arrow.Field{Name: "id", Type: arrow.BinaryTypes.String}),
		"null":                   fromJSON(t, `[{"id": 1}, {"id": null}]`, arrow.Field{Name: "id", Type: id.Type, Nullable: true}),
	} {
		_, err = table.Append(t.Context(), rows, lance.WithRowsPerFragment(1))
		require.ErrorContains(t, err, cause)
	}
	require.Empty(t, f.files("data"))
	require.Equal(t, []int{1, 0}, ask[[]int](f, "t.open().version, t.open().count_rows()"))

	_, err = newFixture(t, "t.make(data_storage_version='0.1')").open().Append(t.Context(), rows(0, 1))
	require.ErrorContains(t, err, "legacy")
}

func TestCreateThatLosesTheRace(t *testing.T) {
	f := newFixture(t)
	f.interceptCommits(func(create func() error) error {
		f.stock("t.write(rows(0, 7))")
		return create()
	})
	_, err := lance.Create(t.Context(), f.uri, rows(0, 1))
	require.ErrorIs(t, err, fs.ErrExist)
	require.EqualValues(t, 7, f.open().CountRows())
	require.Len(t, f.files("data"), 1)
}
