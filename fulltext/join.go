package fulltext

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// filesAtOnce overlaps the waits for the store.
const filesAtOnce = 8

func (kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (out indexkind.Output, _ error) {
	c, err := configOf(env.Spec)
	if err != nil {
		return out, err
	}
	pieces, err := indexkind.Infos[piece](parts)
	if err != nil {
		return out, err
	}
	var writes []func(context.Context) (lance.IndexFile, error)
	copyTo := func(name string, file scratch.File) {
		writes = append(writes, func(ctx context.Context) (lance.IndexFile, error) {
			return lance.IndexFile{Name: name, Size: file.Size}, folder.Join(name).Concat(ctx, []store.Source{env.Work.Source(file)}, nil)
		})
	}
	partitions := []uint64{}
	var postings []indexkind.Piece
	var lists int64
	for _, p := range pieces {
		if p.Postings != nil {
			postings, lists = append(postings, *p.Postings), lists+p.Postings.Pages.Rows
			continue
		}
		if lists != p.Tokens {
			return out, fmt.Errorf("partition %d has %d tokens and %d posting lists, so nothing is committed", p.Partition, p.Tokens, lists)
		}
		id, own, joiner := uint64(p.Partition), postings, env
		writes = append(writes, func(ctx context.Context) (lance.IndexFile, error) {
			schema := arrow.NewSchema(postingsFields(true, c.WithPosition), nil)
			return joiner.JoinPieces(ctx, folder.Join(postingsFile(id)), schema, own, formatOf(c.WithPosition))
		})
		copyTo(tokensFile(id), p.TokensFile)
		copyTo(docsFile(id), p.DocsFile)
		// Only the first partition's pieces can have been joined already.
		partitions, postings, lists, env.IncrementalConcat = append(partitions, id), nil, 0, nil
	}
	writes = append(writes, func(ctx context.Context) (lance.IndexFile, error) {
		return writeMetadata(ctx, env, folder, c, partitions)
	})

	out.DetailsURL, out.Files = "/lance.table."+traits.Details, make([]lance.IndexFile, len(writes))
	if out.Details, err = c.details(); err != nil {
		return out, err
	}
	return out, store.InParallel(ctx, len(writes), filesAtOnce, func(ctx context.Context, i int) (err error) {
		out.Files[i], err = writes[i](ctx)
		return err
	})
}

func writeMetadata(ctx context.Context, env indexkind.Env, folder store.Path, c config, partitions []uint64) (lance.IndexFile, error) {
	return env.WriteFile(ctx, folder.Join(metadataFile), arrow.NewSchema(metadataFields, nil), func(out indexkind.FileWriter) error {
		for key, value := range segmentFormatOf(c.WithPosition) {
			out.SetMetadata(key, value)
		}
		out.SetMetadata(partitionsKey, string(indexkind.Encode(partitions)))
		out.SetMetadata(paramsKey, env.Settings.Text(storedSetting))
		none, err := roaring.New().ToBytes()
		if err != nil {
			return err
		}
		return out.WriteColumns(newArray(arrow.BinaryTypes.Binary, 1, nil, arrow.GetBytes([]int32{0, int32(len(none))}), none))
	})
}
