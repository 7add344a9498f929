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

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

type prepared interface {
	Apply(beam.Scope) beam.PCollection
}

type read struct {
	t     *testing.T
	table *lanceio.Table
}

func (r read) Apply(s beam.Scope) beam.PCollection {
	batches, err := transforms.Read(s, r.table, splits.Options{})
	require.NoError(r.t, err)
	return batches
}

func TestEveryGraphIsSplittableTranslatesForDataflowAndHoldsNoSecret(t *testing.T) {
	ctx, bucket := t.Context(), objectstore.S3(t)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.PrimitiveTypes.Int64}, {Name: "v", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)},
	}, nil)
	create := func(name string) *lanceio.Table {
		rows := array.NewJSONReader(strings.NewReader(strings.Repeat(`{"key": 1, "v": [1, 2]}`, 3)), schema)
		defer rows.Release()
		table, err := lanceio.Create(ctx, bucket.URI+"/"+name, rows, lanceio.WithStorageOptions(bucket.Options), lanceio.WithFileVersion("2.1"))
		require.NoError(t, err)
		return table
	}
	btree, how := index.Options{Column: "key", Type: "btree"}, job.Options{Cluster: true, Detached: true}
	indexed := create("indexed.lance")
	segments, err := build.Segments(ctx, indexed, btree, job.Options{})
	require.NoError(t, err)
	indexed, err = index.Commit(ctx, indexed, "key_idx", segments)
	require.NoError(t, err)
	table := create("t.lance")
	plan, err := splits.Plan(ctx, table, splits.Options{})
	require.NoError(t, err)

	for name, prepare := range map[string]func() (prepared, error){
		"btree": func() (prepared, error) { return transforms.PrepareIndex(ctx, table, btree, how) },
		"vectors": func() (prepared, error) {
			return transforms.PrepareIndex(ctx, table, index.Options{Column: "v", Type: "ivf_flat"}, how)
		},
		"read": func() (prepared, error) { return read{t, table}, nil },
		"compact": func() (prepared, error) {
			return transforms.PrepareCompact(ctx, indexed, compact.Options{DataStorageVersion: "2.2"}, how)
		},
		"verify": func() (prepared, error) { return transforms.PrepareVerify(ctx, indexed, "key_idx", how) },
		"export": func() (prepared, error) {
			options := splits.ExportOptions{Folder: bucket.URI + "/out", Format: "parquet", StorageOptions: bucket.Options}
			return transforms.PrepareExport(ctx, plan.Splits, options, how)
		},
		"columns": func() (prepared, error) {
			options := columns.Options{On: "key", Columns: []string{"v"}, Update: true}
			return transforms.PrepareColumns(ctx, table, columns.Input{URI: indexed.URI()}, options, how)
		},
	} {
		t.Run(name, func(t *testing.T) {
			job, err := prepare()
			require.NoError(t, err)
			requireTranslates(t, job, bucket.Options)
		})
	}
}

func requireTranslates(t *testing.T, job prepared, storage map[string]string) {
	ctx := t.Context()
	p, root := beam.NewPipelineWithRoot()
	job.Apply(root)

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
	require.True(t, holds(encoded, storage["aws_endpoint"]), "the search must be able to find an option")
	require.False(t, holds(encoded, storage["aws_secret_access_key"]))
	require.False(t, holds(encoded, storage["aws_access_key_id"]))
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
