package transforms_test

import (
	"context"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

type person struct {
	Name   string
	Age    *int64
	Row    uint64 `lance:"_rowid"`
	Scores []float32
	Home   struct{ City string }
	Note   string `lance:"-"`
}

type birth struct{ Born time.Time }

type certainAge struct{ Age int32 }

func init() {
	beam.RegisterType(reflect.TypeFor[person]())
	beam.RegisterType(reflect.TypeFor[birth]())
	beam.RegisterType(reflect.TypeFor[certainAge]())
	register.Function2x0(namesIn)
	register.Function1x1(yearOf)
	register.Emitter1[string]()
}

func namesIn(batch transforms.Batch, emit func(string)) {
	for i := range int(batch.NumRows()) {
		emit(batch.Column(0).ValueStr(i))
	}
}

func yearOf(b birth) int { return b.Born.Year() }

func createPeople(folder string) (*lanceio.Table, error) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "name", Type: arrow.BinaryTypes.String},
		{Name: "age", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
		{Name: "scores", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32), Nullable: true},
		{Name: "home", Type: arrow.StructOf(arrow.Field{Name: "city", Type: arrow.BinaryTypes.String})},
		{Name: "born", Type: arrow.FixedWidthTypes.Date32},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"name": "Alice", "age": 20, "scores": [1], "home": {"city": "Oslo"}, "born": "2004-01-01"},
		{"name": "Bob", "age": 30, "scores": [2, 3], "home": {"city": "Lima"}, "born": "1994-01-01"},
		{"name": "Carla", "age": null, "scores": [4], "home": {"city": "Pune"}, "born": "1987-01-01"}]`))
	if err != nil {
		return nil, err
	}
	rows, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
	if err != nil {
		return nil, err
	}
	return lanceio.Create(context.Background(), filepath.Join(folder, "people.lance"), rows, lanceio.WithRowsPerFragment(2))
}

func runOn(t *testing.T, name string, p *beam.Pipeline) error {
	r, err := runner.Named(name)
	require.NoError(t, err)
	return r.Run(t.Context(), p, "read")
}

func TestRead(t *testing.T) {
	table, err := createPeople(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{"direct", "prism"} {
		t.Run(name, func(t *testing.T) {
			p, s := beam.NewPipelineWithRoot()
			batches, err := transforms.Read(s, table, splits.Options{Filter: "age >= 20", Columns: []string{"name"}, MaxRows: 1})
			require.NoError(t, err)
			passert.Equals(s, beam.ParDo(s, namesIn, beam.Reshuffle(s, batches)), "Alice", "Bob")

			people, err := transforms.ReadAs[person](s, table, splits.Options{Filter: "name > 'B'"})
			require.NoError(t, err)
			passert.Equals(s, people,
				person{Name: "Bob", Age: new(int64(30)), Row: 1, Scores: []float32{2, 3}, Home: struct{ City string }{"Lima"}},
				person{Name: "Carla", Row: 1 << 32, Scores: []float32{4}, Home: struct{ City string }{"Pune"}})

			births, err := transforms.ReadAs[birth](s, table, splits.Options{})
			require.NoError(t, err)
			passert.Equals(s, beam.ParDo(s, yearOf, births), 2004, 1994, 1987)

			none, err := transforms.Read(s, table, splits.Options{Filter: "age > 99"})
			require.NoError(t, err)
			passert.Empty(s, beam.ParDo(s, namesIn, none))
			require.NoError(t, runOn(t, name, p))
		})
	}
}

func TestABatchGivesJSONAsText(t *testing.T) {
	stored := jsonb.StoredSchema(arrow.NewSchema([]arrow.Field{{Name: "meta", Type: jsonb.TextType}}, nil))
	b := array.NewRecordBuilder(memory.DefaultAllocator, stored)
	b.Field(0).(*array.BinaryBuilder).Append([]byte("\x80\x00\x00\x01\x40\x00\x00\x00"))
	text, err := transforms.Batch{RecordBatch: b.NewRecordBatch()}.JSONAsText()
	require.NoError(t, err)
	require.Equal(t, "[true]", text.Column(0).(array.ExtensionArray).Storage().ValueStr(0))
}

func TestReadRefuses(t *testing.T) {
	table, err := createPeople(t.TempDir())
	require.NoError(t, err)
	p, s := beam.NewPipelineWithRoot()
	_, err = transforms.Read(s, table, splits.Options{Filter: "agee > 1"})
	require.ErrorContains(t, err, `no column "agee"`)
	_, err = transforms.ReadAs[struct{ Age int16 }](s, table, splits.Options{})
	require.ErrorContains(t, err, "int16 cannot hold values of type int32")
	_, err = transforms.ReadAs[struct{ Height int }](s, table, splits.Options{})
	require.ErrorContains(t, err, `no column "Height"`)

	_, err = transforms.ReadAs[certainAge](s, table, splits.Options{})
	require.NoError(t, err)
	require.ErrorContains(t, runOn(t, "direct", p), `column "age": it has a null`)
}
