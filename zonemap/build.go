package zonemap

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// Build makes a zone of each window of rows_per_zone physical rows that has a
// live one. Fixed windows let a fragment be cut between workers.
func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	return writePart(ctx, env, func(w *zoneWriter) (int64, rowset.Set, error) {
		b := builder{out: w, rowsPerZone: uint64(rowsPerZone(env.Spec)), nullRows: rowset.Set{}}
		if err := rows.Each(b.add); err != nil {
			return 0, nil, err
		}
		return b.rows, b.nullRows, b.finishZone()
	})
}

type builder struct {
	out         *zoneWriter
	rowsPerZone uint64
	rows        int64
	nullRows    rowset.Set

	// zone is open until an address at or past windowEnd comes.
	zone      zone
	windowEnd uint64

	entries sortkey.Entries
	nulls   []uint64
}

func (b *builder) add(values arrow.Array, addresses []uint64) (err error) {
	if b.nulls, err = b.out.codec.Split(&b.entries, b.nulls[:0], values, addresses); err != nil {
		return err
	}
	b.rows += int64(len(addresses))
	b.nullRows.Add(b.nulls...)
	for done := 0; len(addresses) > 0; {
		if first := addresses[0]; first >= b.windowEnd || first>>32 != b.zone.start>>32 {
			if err := b.finishZone(); err != nil {
				return err
			}
			offset := uint64(uint32(first))
			b.zone.start, b.windowEnd = first, first-offset%b.rowsPerZone+b.rowsPerZone
		}
		rows, _ := slices.BinarySearch(addresses, b.windowEnd)
		end, _ := slices.BinarySearch(b.entries.IDs, b.windowEnd)
		b.zone.end = addresses[rows-1] + 1
		b.zone.nulls += uint32(rows - (end - done))
		if end > done {
			b.addKeys(done, end)
		}
		addresses, done = addresses[rows:], end
	}
	return nil
}

func (b *builder) finishZone() error {
	z := b.zone
	b.zone = zone{}
	if z.end == 0 {
		return nil
	}
	return b.out.add(z)
}

func (b *builder) addKeys(start, end int) {
	var low, high []byte
	if b.entries.Wide {
		low, high = byteBounds(&b.entries.List, start, end)
	} else {
		lowWord, highWord := b.wordBounds(b.entries.Words[start:end])
		if lowWord > highWord {
			return
		}
		low, high = wordKey(lowWord), wordKey(highWord)
	}
	if b.zone.min == nil || bytes.Compare(low, b.zone.min) < 0 {
		b.zone.min = low
	}
	if b.zone.max == nil || bytes.Compare(high, b.zone.max) > 0 {
		b.zone.max = high
	}
}

func byteBounds(list *sortkey.List, start, end int) (low, high []byte) {
	low, high = list.Bytes(start), list.Bytes(start)
	for i := start + 1; i < end; i++ {
		key := list.Bytes(i)
		// Most keys are told from both bounds by their first eight bytes.
		if len(key) >= 8 && len(low) >= 8 && len(high) >= 8 {
			if word := binary.BigEndian.Uint64(key); word > binary.BigEndian.Uint64(low) && word < binary.BigEndian.Uint64(high) {
				continue
			}
		}
		if bytes.Compare(key, low) < 0 {
			low = key
		} else if bytes.Compare(key, high) > 0 {
			high = key
		}
	}
	return append([]byte{}, low...), append([]byte{}, high...)
}

// wordBounds counts NaNs, and leaves them out. If all are NaN, low is above high.
func (b *builder) wordBounds(words []uint64) (low, high uint64) {
	low = math.MaxUint64
	for _, word := range words {
		low, high = min(low, word), max(high, word)
	}
	if !b.out.codec.IsFloat() {
		return low, high
	}
	negative, positive := b.out.codec.Infinities()
	if low >= negative && high <= positive {
		return low, high
	}
	low, high = math.MaxUint64, 0
	for _, word := range words {
		switch {
		case word < negative:
			b.zone.nans, b.zone.negativeNaNs = b.zone.nans+1, b.zone.negativeNaNs+1
		case word > positive:
			b.zone.nans++
		default:
			low, high = min(low, word), max(high, word)
		}
	}
	return low, high
}
