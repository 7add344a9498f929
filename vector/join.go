package vector

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

func (k kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	out := indexkind.Output{DetailsURL: "/lance.index.pb." + detailsName, Files: make([]lance.IndexFile, 2)}
	pieces, err := indexkind.Infos[piece](parts)
	if err != nil {
		return out, err
	}
	c, err := k.coder(ctx, env)
	if err != nil {
		return out, err
	}
	if len(pieces) > 0 {
		out.Warnings = pieces[0].Fit.warnings(env.BaselineError)
	}
	details := &indexpb.VectorDetails{Metric: uint32(slices.Index(model.Metrics, c.Metric))}
	if p := paramsOf(env.Spec); k.hasGraphs() {
		details.Graph = &indexpb.VectorDetails_Graph{M: uint32(p.M), EfConstruction: uint32(p.EfConstruction), MaxLevel: uint32(p.MaxLevel)}
	}
	says, buffers := c.Quantizer().Describe(c.Model, details)
	if out.Details, err = proto.Marshal(details); err != nil {
		return out, err
	}
	if out.Files[0], err = joinEntries(ctx, env, c, says, buffers, pieces, folder.Join(entriesFile)); err != nil {
		return out, err
	}
	env.IncrementalConcat = nil // it had only the entries
	out.Files[1], err = k.joinIndexFile(ctx, env, c.Model, pieces, folder.Join(indexFile))
	return out, err
}

func emptyPartitions(n int) *indexpb.Partitions {
	return &indexpb.Partitions{FirstRows: make([]uint64, n), RowCounts: make([]uint32, n)}
}

func setFirstRows(partitions *indexpb.Partitions) {
	for p := 1; p < len(partitions.FirstRows); p++ {
		partitions.FirstRows[p] = partitions.FirstRows[p-1] + uint64(partitions.RowCounts[p-1])
	}
}

func joinEntries(
	ctx context.Context, env indexkind.Env, c *model.Coder, says model.Storage, buffers []proto.Message, pieces []piece, place store.Path,
) (lance.IndexFile, error) {
	partitions, entries := emptyPartitions(c.Centroids.Rows), make([]indexkind.Piece, len(pieces))
	for i, p := range pieces {
		entries[i] = p.Entries
		copy(partitions.RowCounts[p.First:], p.Counts)
	}
	setFirstRows(partitions)
	messages := append([]proto.Message{partitions}, buffers...)
	metadata := map[string]string{metricKey: c.Metric, storageKey: string(indexkind.Encode([]string{string(indexkind.Encode(says))}))}
	return writeWithPartitions(ctx, env, place, entriesSchema(c), entries, metadata, messages...)
}

func (k kind) joinIndexFile(ctx context.Context, env indexkind.Env, m *model.Model, pieces []piece, place store.Path) (lance.IndexFile, error) {
	partitions, graphs := emptyPartitions(m.Centroids.Rows), make([]string, m.Centroids.Rows)
	partitions.Centroids = m.Centroids.Tensor()
	metadata := map[string]string{summaryKey: string(indexkind.Encode(summaryOf(m)))}
	if !k.hasGraphs() {
		metadata[noGraphsKey] = string(indexkind.Encode(graphs))
		fields := arrow.NewSchema([]arrow.Field{{Name: "__flat_marker", Type: arrow.PrimitiveTypes.Uint64}}, nil)
		return writeWithPartitions(ctx, env, place, fields, nil, metadata, partitions)
	}
	params, rows := graphParamsOf(paramsOf(env.Spec)), make([]indexkind.Piece, len(pieces))
	for i, p := range pieces {
		rows[i] = p.Graphs.Piece
		for _, shape := range p.Graphs.Shapes {
			says := shape.metadata(params)
			graphs[shape.Partition], partitions.RowCounts[shape.Partition] = string(indexkind.Encode(says)), uint32(says.rows())
		}
	}
	setFirstRows(partitions)
	metadata[graphsKey] = string(indexkind.Encode(graphs))
	return writeWithPartitions(ctx, env, place, graphSchema, rows, metadata, partitions)
}

// writeWithPartitions writes either file. The first message is its partitions.
func writeWithPartitions(
	ctx context.Context, env indexkind.Env, place store.Path, fields *arrow.Schema, pieces []indexkind.Piece,
	metadata map[string]string, messages ...proto.Message,
) (_ lance.IndexFile, err error) {
	metadata[partitionsKey] = "1"
	buffers := make([][]byte, len(messages))
	for i, message := range messages {
		if buffers[i], err = proto.Marshal(message); err != nil {
			return lance.IndexFile{}, err
		}
	}
	return env.JoinPieces(ctx, place, fields, pieces, metadata, buffers...)
}
