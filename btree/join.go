package btree

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

func (kind) Join(ctx context.Context, env indexkind.Env, parts []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	out := indexkind.Output{DetailsURL: "/lance.table.BTreeIndexDetails", Files: make([]lance.IndexFile, 2)}
	pieces, err := indexkind.Infos[piece](parts)
	if err != nil {
		return out, err
	}
	group, ctx := panics.WithContext(ctx)
	group.Go(func() (err error) {
		data := make([]indexkind.Piece, len(pieces))
		for i, p := range pieces {
			data[i] = p.Data
		}
		out.Files[0], err = env.JoinPieces(ctx, folder.Join(dataFile), dataSchema(env.Type), data, nil)
		return err
	})
	group.Go(func() (err error) {
		out.Files[1], err = env.WriteFile(ctx, folder.Join(lookupFile), lookupSchema(env.Type), func(w indexkind.FileWriter) error {
			return writeLookup(ctx, env, w, pieces)
		})
		return err
	})
	return out, group.Wait()
}

// writeLookup holds one piece's pages at a time, and carries the last over,
// since the next piece may continue it.
func writeLookup(ctx context.Context, env indexkind.Env, w indexkind.FileWriter, pieces []piece) error {
	w.SetMetadata(pageSizeKey, strconv.Itoa(paramsOf(env.Spec).PageSize))
	w.SetMetadata(partitionedKey, "false")
	lookup := lookupWriter{out: w, env: env}
	var pending []pageBounds
	for _, p := range pieces {
		data, err := env.Work.ReadFile(ctx, p.Lookup)
		if err != nil {
			return err
		}
		var pages []pageBounds
		if err := json.Unmarshal(data, &pages); err != nil {
			return err
		}
		for _, page := range pages {
			pending = appendBounds(pending, page)
		}
		complete := max(len(pending)-1, 0)
		if err := lookup.write(pending[:complete]); err != nil {
			return err
		}
		pending = slices.Clone(pending[complete:])
	}
	return lookup.write(pending)
}

type lookupWriter struct {
	out  indexkind.FileWriter
	env  indexkind.Env
	rows int64
}

func (l *lookupWriter) write(pages []pageBounds) error {
	codec, err := sortkey.For(l.env.Type)
	if err != nil {
		return err
	}
	pageSize := int64(paramsOf(l.env.Spec).PageSize)
	// 64 of the longest keys still fit Arrow's 32-bit offsets.
	for chunk := range slices.Chunk(pages, 64) {
		var mins, maxes [][]byte
		var nulls, numbers []uint32
		for _, page := range chunk {
			// Any gap or overlap between ranges would shift rows out of their pages.
			if page.Number*pageSize != l.rows || page.Rows > pageSize {
				return fmt.Errorf("the merged ranges do not line up at page %d", page.Number)
			}
			if page.Number > math.MaxUint32 {
				return fmt.Errorf("a segment cannot have more than %d pages: use a larger page size", uint32(math.MaxUint32))
			}
			l.rows += page.Rows
			mins, maxes = append(mins, page.Min), append(maxes, page.Max)
			nulls, numbers = append(nulls, uint32(page.Nulls)), append(numbers, uint32(page.Number))
		}
		u32 := arrow.PrimitiveTypes.Uint32
		if err := l.out.WriteColumns(codec.Array(mins), codec.Array(maxes), sortkey.Numbers(u32, nulls), sortkey.Numbers(u32, numbers)); err != nil {
			return err
		}
	}
	return nil
}
