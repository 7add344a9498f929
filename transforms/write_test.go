package transforms_test

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
	"github.com/lancebeam/lancebeam/write"
)

type order struct {
	ID      int `lance:"id"`
	Note    *string
	At      time.Time
	Price   string
	Tags    []string
	Vector  [2]float32
	Details json.RawMessage
	Place   *struct{ Floor uint8 }
	Skipped int `lance:"-"`
}

type laterOrder struct {
	ID    int32
	Price string
}

func init() {
	register.Function2x0(makeOrders)
	register.Emitter1[order]()
	beam.RegisterType(reflect.TypeFor[order]())
	beam.RegisterType(reflect.TypeFor[laterOrder]())
}

func makeOrders(_ []byte, emit func(order)) {
	for id := range 30_000 {
		o := order{ID: id, At: time.Unix(int64(id), 1500), Price: "1.50", Vector: [2]float32{1, float32(id)}}
		if id%2 == 1 {
			o.Note, o.Tags, o.Details, o.Place = new("é"), []string{"a", ""}, json.RawMessage(`{"n": 1}`), &struct{ Floor uint8 }{3}
		}
		emit(o)
	}
}

func writeTo(t *testing.T, uri string, schema *arrow.Schema, options write.Options, rows func(beam.Scope) beam.PCollection) (write.Summary, error) {
	table, err := lanceio.OpenOrNew(t.Context(), uri)
	require.NoError(t, err)
	p, s := beam.NewPipelineWithRoot()
	sink, err := transforms.Write(t.Context(), s, table, rows(s), schema, options, job.Options{})
	if err != nil {
		return write.Summary{}, err
	}
	_, err = direct.Execute(t.Context(), p)
	return sink.Finish(t.Context(), err)
}

func TestWritingStructsAndBatches(t *testing.T) {
	orders, copied := filepath.Join(t.TempDir(), "orders"), filepath.Join(t.TempDir(), "copy")
	options := write.Options{MaxRowsPerFile: 20_000, EnableStableRowIDs: true, Types: map[string]arrow.DataType{"Price": &arrow.Decimal128Type{Precision: 5, Scale: 2}}}
	made := func(s beam.Scope) beam.PCollection { return beam.ParDo(s, makeOrders, beam.Impulse(s)) }
	summary, err := writeTo(t, orders, nil, options, made)
	require.NoError(t, err)
	require.Equal(t, []any{write.Create, int64(30_000), 2}, []any{summary.Mode, summary.Rows, summary.Fragments})
	_, err = writeTo(t, orders, nil, options, made)
	require.ErrorIs(t, err, fs.ErrExist)

	appending := func(row any) error {
		_, err := writeTo(t, orders, nil, write.Options{Mode: write.Append}, func(s beam.Scope) beam.PCollection { return beam.Create(s, row) })
		return err
	}
	require.ErrorContains(t, appending(laterOrder{1, "0.001"}), `"0.001" does not fit`)
	require.ErrorContains(t, appending(laterOrder{1, "1000"}), `"1000" does not fit`)
	require.ErrorContains(t, appending("text"), "not a struct")
	_, err = writeTo(t, orders, nil, write.Options{Mode: write.Append}, func(s beam.Scope) beam.PCollection {
		return beam.WindowInto(s, window.NewFixedWindows(time.Hour), made(s))
	})
	require.ErrorContains(t, err, "global window")
	require.NoError(t, appending(laterOrder{-1, "-999.99"}))

	source, err := lanceio.Open(t.Context(), orders)
	require.NoError(t, err)
	read := func(s beam.Scope) beam.PCollection {
		batches, err := transforms.Read(s, source, splits.Options{})
		require.NoError(t, err)
		return batches
	}
	_, err = writeTo(t, copied, nil, write.Options{}, read)
	require.ErrorContains(t, err, "batches need their schema")
	_, err = writeTo(t, copied, arrow.NewSchema(source.Schema().Fields()[:2], nil), write.Options{}, read)
	require.ErrorContains(t, err, "does not have the columns")
	require.NoDirExists(t, copied)
	_, err = writeTo(t, copied, source.Schema(), write.Options{Mode: write.Overwrite}, read)
	require.NoError(t, err)
	pylance.Python(t, "testdata/orders.py", orders, copied)
}
