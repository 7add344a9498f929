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
	says, buffers := c.Quantizer().Describe(c.Model, details)
	if out.Details, err = proto.Marshal(details); err != nil {
		return out, err
	}
	if out.Files[0], err = joinEntries(ctx, env, c, says, buffers, pieces, folder.Join(entriesFile)); err != nil {
		return out, err
	}
	out.Files[1], err = writeIndexFile(ctx, env, c.Model, folder.Join(indexFile))
	return out, err
}

func emptyPartitions(n int) *indexpb.Partitions {
	return &indexpb.Partitions{FirstRows: make([]uint64, n), RowCounts: make([]uint32, n)}
}

func joinEntries(
	ctx context.Context, env indexkind.Env, c *model.Coder, says model.Storage, buffers []proto.Message, pieces []piece, place store.Path,
) (lance.IndexFile, error) {
	partitions, entries := emptyPartitions(c.Centroids.Rows), make([]indexkind.Piece, len(pieces))
	for i, p := range pieces {
		entries[i] = p.Entries
		copy(partitions.RowCounts[p.First:], p.Counts)
	}
	for p := 1; p < len(partitions.FirstRows); p++ {
		partitions.FirstRows[p] = partitions.FirstRows[p-1] + uint64(partitions.RowCounts[p-1])
	}
	messages := append([]proto.Message{partitions}, buffers...)
	metadata := map[string]string{metricKey: c.Metric, storageKey: string(indexkind.Encode([]string{string(indexkind.Encode(says))}))}
	return writeWithPartitions(ctx, env, place, entriesSchema(c), entries, metadata, messages...)
}

func writeIndexFile(ctx context.Context, env indexkind.Env, m *model.Model, place store.Path) (lance.IndexFile, error) {
	partitions := emptyPartitions(m.Centroids.Rows)
	partitions.Centroids = m.Centroids.Tensor()
	metadata := map[string]string{
		summaryKey:  string(indexkind.Encode(summaryOf(m))),
		subIndexKey: string(indexkind.Encode(make([]string, m.Centroids.Rows))),
	}
	fields := arrow.NewSchema([]arrow.Field{{Name: "__flat_marker", Type: arrow.PrimitiveTypes.Uint64}}, nil)
	return writeWithPartitions(ctx, env, place, fields, nil, metadata, partitions)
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
