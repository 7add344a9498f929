package ngram

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// idsAtOnce is how many of a token's ids are held uncompressed while it is imported.
const idsAtOnce = 1 << 20

// readShare visits the tokens in a share of a segment, with their rows, dead or alive.
func readShare(ctx context.Context, stored indexkind.Stored, share indexkind.Share, visit func(token uint32, rows rowset.Set) error) error {
	file, err := stored.Open(ctx, fileName, arrow.PrimitiveTypes.Uint32, arrow.BinaryTypes.Binary)
	if err != nil {
		return err
	}
	defer file.Close()
	// The row before the share is read too, for the order of the tokens.
	own, previous := share.Of(file.Rows()), int64(-1)
	rows := lancefile.Range{Start: max(own.Start-1, 0), End: own.End}
	return indexkind.ReadBatches(ctx, file, rows, keysets.BatchBytes, func(first int64, batch arrow.RecordBatch) error {
		tokens, sets := batch.Column(0).(*array.Uint32), batch.Column(1).(*array.Binary)
		for i, token := range tokens.Values() {
			row := first + int64(i)
			if tokens.IsNull(i) || int64(token) <= previous {
				return fmt.Errorf("%s, row %d: the tokens do not ascend", fileName, row)
			}
			if previous = int64(token); row < own.Start {
				continue
			}
			set, err := rowset.ParseStandard(sets.Value(i))
			if err != nil {
				return fmt.Errorf("%s, row %d: %w", fileName, row, err)
			}
			if err := visit(token, set); err != nil {
				return err
			}
		}
		return nil
	})
}

func (kind) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (part indexkind.Part, _ error) {
	live, err := stored.LiveIDs(ctx, traits.StoresRowIDs(env.IndexVersion))
	if err != nil {
		return part, err
	}
	filter := setFilter{live: live}
	run, err := keysets.WriteRun(ctx, withTokens(env), func(add keysets.Add) error {
		return readShare(ctx, stored, share, func(token uint32, rows rowset.Set) error {
			set, count, err := filter.keepLive(rows)
			if part.Entries += count; err != nil || count == 0 {
				return err
			}
			return add(keyOf(token), set)
		})
	})
	part.Files, part.Info = []scratch.File{run.File}, indexkind.Encode([]keysets.Run{run})
	return part, err
}

// setFilter holds the memory for filtering one set after another.
type setFilter struct {
	live  func(id uint64) (uint64, bool)
	ids   []uint64
	set   []byte
	union rowset.Union
}

// keepLive returns the stored set of the live rows, good until the next call, and their number.
func (f *setFilter) keepLive(rows rowset.Set) (_ []byte, count int64, err error) {
	flush := func() error {
		f.set, f.ids = rowset.AppendIDs(f.set[:0], f.ids), f.ids[:0]
		return f.union.Add(f.set)
	}
	for ids := range rows.Batches() {
		if f.ids = append(f.ids, rowset.KeepLive(ids, f.live)...); len(f.ids) < idsAtOnce {
			continue
		}
		if err := flush(); err != nil {
			return nil, 0, err
		}
	}
	if err := flush(); err != nil {
		return nil, 0, err
	}
	f.set, count, err = f.union.Finish(f.set[:0])
	return f.set, count, err
}

func (kind) CheckSegment(ctx context.Context, _ indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	live, err := stored.LiveIDs(ctx, false)
	if err != nil {
		return err
	}
	return readShare(ctx, stored, share, func(token uint32, rows rowset.Set) error {
		for ids := range rows.Batches() {
			for _, address := range rowset.KeepLive(ids, live) {
				sums.Entry(address, uint64(token))
			}
		}
		return nil
	})
}

func (kind) CheckRows(_ context.Context, _ indexkind.Env, _ indexkind.Stored, rows indexkind.Rows, sums *indexkind.Checksums) error {
	t := new(tokenizer)
	var tokens []uint32
	return rows.Each(func(values arrow.Array, addresses []uint64) error {
		texts := textsOf(values)
		for i, address := range addresses {
			tokens = t.appendRow(tokens[:0], texts, i)
			for _, token := range tokens {
				sums.Row(address, uint64(token))
			}
		}
		return nil
	})
}
