package bitmap

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Past manyKeys a query pays more for loading the keys than a BTREE would cost.
const manyKeys = 10_000

func (kind) Divide(_ context.Context, _ indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	runs, err := keysets.Runs(parts)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	return keysets.Divide(runs, n), nil
}

func (kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, _ error) {
	var within keysets.Range
	if err := json.Unmarshal(encoded, &within); err != nil {
		return part, err
	}
	runs, err := keysets.Runs(parts)
	if err != nil {
		return part, err
	}
	layout, err := keysets.Plain(fileSchema(env.Type))
	if err != nil {
		return part, err
	}
	piece, entries, err := keysets.Merge(ctx, env, runs, within, layout)
	return indexkind.Part{Entries: entries, Files: []scratch.File{piece.File}, Info: indexkind.Encode(piece)}, err
}

func (kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	out := indexkind.Output{DetailsURL: "/lance.table.BitmapIndexDetails"}
	pieces, err := indexkind.Infos[indexkind.Piece](parts)
	if err != nil {
		return out, err
	}
	distinct := countKeys(pieces)
	if distinct > manyKeys {
		out.Warnings = []string{fmt.Sprintf("the column has more than %d distinct values: a btree index would serve it better", manyKeys)}
	}
	file, err := env.JoinPieces(ctx, folder.Join(fileName), fileSchema(env.Type), pieces, fileMetadata(distinct))
	out.Files = []lance.IndexFile{file}
	return out, err
}

func countKeys(pieces []indexkind.Piece) (distinct int64) {
	for _, piece := range pieces {
		distinct += piece.Pages.Rows
	}
	return distinct
}

func fileMetadata(distinct int64) map[string]string {
	return map[string]string{"lance:index_stats": fmt.Sprintf(`{"num_bitmaps":%d}`, distinct)}
}
