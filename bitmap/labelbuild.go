package bitmap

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

// maxLabelMemory is for a run of four million labels. Longer ones are no quicker.
const maxLabelMemory = 256 << 20

// labelInfo is the Info of a LABEL_LIST's part, with runs, or of its piece.
type labelInfo struct {
	Runs  []keysets.Run   `json:"runs,omitempty"`
	Piece indexkind.Piece `json:"piece,omitzero"`
	// NullLists holds a stored set, if there are any. Each counts as an entry.
	NullLists *scratch.File `json:"null_lists,omitempty"`
}

func (labelList) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	keys, err := labelsOf(env.Type)
	if err != nil {
		return indexkind.Part{}, err
	}
	env.Memory = min(env.Memory, maxLabelMemory)
	g, nullLists := newGrouper(withKeys(env, keys)), rowset.Set{}
	err = eachLabels(rows, keys.codec, func(l *labels) error {
		if g.part.Rows == 0 { // the first rows suggest how long the lists are
			g.reserve(int(min(rows.AtMost*int64(len(l.ids))/int64(l.rows)*9/8, env.Memory/2/bytesPerRow+2*labelsAtOnce)))
		}
		g.addEntries(&l.Entries)
		g.addKey(nil, l.nulls)
		nullLists.Add(l.nullLists...)
		g.part.Rows += int64(l.rows)
		return g.spillIfFull(ctx)
	})
	if err != nil {
		return indexkind.Part{}, err
	}
	return finishLabels(ctx, g, nullLists)
}

func finishLabels(ctx context.Context, g *grouper, nullLists rowset.Set) (indexkind.Part, error) {
	part, err := g.finish(ctx)
	if err != nil {
		return part, err
	}
	return labelInfo{Runs: g.runs}.describe(ctx, g.env, part, nullLists)
}

// describe completes a part with the null lists, and with the info.
func (info labelInfo) describe(ctx context.Context, env indexkind.Env, part indexkind.Part, nullLists rowset.Set) (indexkind.Part, error) {
	if count := nullLists.Len(); count > 0 {
		file, err := env.Work.WriteFile(ctx, "rows", nullLists.Append(nil))
		if err != nil {
			return part, err
		}
		info.NullLists, part.Files, part.Entries = &file, append(part.Files, file), part.Entries+count
	}
	part.Info = indexkind.Encode(info)
	return part, nil
}

func labelRuns(infos []labelInfo) (runs []keysets.Run) {
	for _, info := range infos {
		runs = append(runs, info.Runs...)
	}
	return runs
}

func readNullLists(ctx context.Context, env indexkind.Env, infos []labelInfo) (rowset.Set, error) {
	all := rowset.Set{}
	for _, info := range infos {
		if info.NullLists == nil {
			continue
		}
		data, err := env.Work.ReadFile(ctx, *info.NullLists)
		if err != nil {
			return nil, err
		}
		set, err := rowset.Parse(data, rowset.NoWholeFragments)
		if err != nil {
			return nil, err
		}
		all.Union(set)
	}
	return all, nil
}

func (labelList) Divide(_ context.Context, _ indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	infos, err := indexkind.Infos[labelInfo](parts)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	return keysets.Divide(labelRuns(infos), n), nil
}

// Merge gives the null lists to the first range.
func (labelList) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, _ error) {
	var within keysets.Range
	if err := json.Unmarshal(encoded, &within); err != nil {
		return part, err
	}
	keys, err := labelsOf(env.Type)
	if err != nil {
		return part, err
	}
	infos, err := indexkind.Infos[labelInfo](parts)
	if err != nil {
		return part, err
	}
	var nullLists rowset.Set
	if within.Start == nil {
		if nullLists, err = readNullLists(ctx, env, infos); err != nil {
			return part, err
		}
	}
	layout := keysets.Layout{Schema: fileSchema(keys.stored), Keys: keys.array}
	piece, entries, err := keysets.Merge(ctx, withKeys(env, keys), labelRuns(infos), within, layout)
	if err != nil {
		return part, err
	}
	return labelInfo{Piece: piece}.describe(ctx, env, indexkind.Part{Entries: entries, Files: []scratch.File{piece.File}}, nullLists)
}

func (labelList) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	out := indexkind.Output{DetailsURL: "/lance.table.LabelListIndexDetails"}
	keys, err := labelsOf(env.Type)
	if err != nil {
		return out, err
	}
	infos, err := indexkind.Infos[labelInfo](parts)
	if err != nil {
		return out, err
	}
	nullLists, err := readNullLists(ctx, env, infos)
	if err != nil {
		return out, err
	}
	pieces := make([]indexkind.Piece, len(infos))
	for i, info := range infos {
		pieces[i] = info.Piece
	}
	distinct := countKeys(pieces)
	if err := keys.checkCount(distinct); err != nil {
		return out, err
	}
	metadata := fileMetadata(distinct)
	metadata[nullListsKey] = "1"
	file, err := env.JoinPieces(ctx, folder.Join(fileName), fileSchema(keys.stored), pieces, metadata, nullLists.Append(nil))
	out.Files = []lance.IndexFile{file}
	return out, err
}
