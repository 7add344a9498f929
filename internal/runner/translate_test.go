package runner

import (
	"bytes"
	"context"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testserver"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/transforms"
)

func TestTheGraphTranslatesForDataflowAndHoldsNoSecret(t *testing.T) {
	ctx, bucket := t.Context(), testserver.S3(t)
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}}, nil)
	rows := array.NewJSONReader(strings.NewReader(strings.Repeat(`{"key": 1}`, 3)), schema)
	defer rows.Release()
	table, err := lanceio.Create(ctx, bucket.URI+"/t.lance", rows, lanceio.WithStorageOptions(bucket.Options))
	require.NoError(t, err)
	prepared, err := transforms.PrepareIndex(ctx, table, index.Options{Column: "key", Type: "btree"}, job.Options{Cluster: true, Detached: true})
	require.NoError(t, err)
	p, root := beam.NewPipelineWithRoot()
	prepared.Apply(root)

	initBeam()
	graph, err := translate(ctx, p, "beam:env:docker:v1", func(context.Context) string { return "image" })
	require.NoError(t, err)
	options := &dataflowlib.JobOptions{Name: "job", Project: "project", Region: "region", ContainerImage: "image"}
	translated, err := dataflowlib.Translate(ctx, graph, options, "gs://bucket/worker", "gs://bucket/graph", "")
	require.NoError(t, err)
	require.Equal(t, "JOB_TYPE_BATCH", translated.Type)
	require.Equal(t, []string{"beam:requirement:pardo:splittable_dofn:v1"}, graph.GetRequirements())

	encoded, err := proto.Marshal(graph)
	require.NoError(t, err)
	require.True(t, holds(encoded, bucket.Options["aws_endpoint"]), "the search must be able to find an option")
	require.False(t, holds(encoded, bucket.Options["aws_secret_access_key"]))
	require.False(t, holds(encoded, bucket.Options["aws_access_key_id"]))
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{24,}`)

// holds looks for text in data, and in whatever is nested there as base64.
func holds(data []byte, text string) bool {
	for _, run := range base64Run.FindAll(data, -1) {
		for skip := range 4 {
			inner, _ := base64.RawStdEncoding.AppendDecode(nil, run[skip:])
			if holds(inner, text) {
				return true
			}
		}
	}
	return bytes.Contains(data, []byte(text))
}
