package ngram

import (
	"context"
	"encoding/json"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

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
	layout, err := keysets.Plain(fileSchema)
	if err != nil {
		return part, err
	}
	layout.AppendSet = rowset.AppendStandard
	piece, entries, err := keysets.Merge(ctx, withTokens(env), runs, within, layout)
	return indexkind.Part{Entries: entries, Files: []scratch.File{piece.File}, Info: indexkind.Encode(piece)}, err
}

func (kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	pieces, err := indexkind.Infos[indexkind.Piece](parts)
	if err != nil {
		return indexkind.Output{}, err
	}
	file, err := env.JoinPieces(ctx, folder.Join(fileName), fileSchema, pieces, nil)
	return indexkind.Output{DetailsURL: "/lance.table.NGramIndexDetails", Files: []lance.IndexFile{file}}, err
}
