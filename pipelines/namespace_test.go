package pipelines_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

// graphOf returns the data that a runner is sent with a pipeline.
func graphOf(t *testing.T, apply func(beam.Scope) beam.PCollection) (text string) {
	p, root := beam.NewPipelineWithRoot()
	apply(root)
	edges, _, err := p.Build()
	require.NoError(t, err)
	for _, edge := range edges {
		if text += string(edge.Value); edge.DoFn != nil {
			fields, err := json.Marshal(edge.DoFn.Recv)
			require.NoError(t, err)
			text += string(fields)
		}
	}
	return text
}

func TestNoGraphHoldsANamespacesHeadersOrTheKeysThatItIssues(t *testing.T) {
	ctx, bucket := t.Context(), objectstore.S3(t)
	issued := maps.Clone(bucket.Options)
	issued["aws_access_key_id"], issued["aws_secret_access_key"], issued["aws_session_token"] = "hush-id", "hush-key", "hush-session"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"location": bucket.URI + "/t.lance", "storage_options": issued})
	}))
	defer server.Close()
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	rows := array.NewJSONReader(strings.NewReader(`{"key": 1, "n": 1} {"key": 2, "n": 2}`), schema)
	defer rows.Release()
	table, err := lanceio.Create(ctx, "t", rows, lanceio.WithRowsPerFragment(1),
		lanceio.WithNamespace(server.URL, map[string]string{"headers.Authorization": "Bearer hush-token"}))
	require.NoError(t, err)

	how := job.Options{Cluster: true, Detached: true}
	building, err := transforms.PrepareIndex(ctx, table, index.Options{Column: "key", Type: "btree"}, how)
	require.NoError(t, err)
	compacting, err := transforms.PrepareCompact(ctx, table, compact.Options{}, how)
	require.NoError(t, err)
	update := columns.Options{On: "key", Columns: []string{"n"}, Update: true}
	merging, err := transforms.PrepareColumns(ctx, table, columns.Input{URI: table.URI()}, update, how)
	require.NoError(t, err)
	read := func(s beam.Scope) beam.PCollection {
		batches, err := transforms.Read(s, table, splits.Options{})
		require.NoError(t, err)
		return batches
	}
	for _, apply := range []func(beam.Scope) beam.PCollection{building.Apply, compacting.Apply, merging.Apply, read} {
		graph := graphOf(t, apply)
		require.Contains(t, graph, server.URL, "the workers must find the namespace")
		require.NotContains(t, graph, "hush")
	}
}
