package zonemap

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

const batchBytes = 1 << 20

// zone is a row of the file. A nil bound is a null.
type zone struct {
	min, max    []byte
	nulls, nans uint32
	// negativeNaNs are among the nans. Version 0 does not count them.
	negativeNaNs uint32
	// The zone is the addresses from start up to end.
	start, end uint64
}

var u32, u64 = arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64

// signColumn is the column that version 0 lacks.
const signColumn = 4

func fileSchema(t arrow.DataType, hasSigns bool) *arrow.Schema {
	fields := []arrow.Field{
		{Name: "min", Type: t, Nullable: true},
		{Name: "max", Type: t, Nullable: true},
		{Name: "null_count", Type: u32},
		{Name: "nan_count", Type: u32},
		{Name: "fragment_id", Type: u64},
		{Name: "zone_start", Type: u64},
		{Name: "zone_length", Type: u64},
	}
	if hasSigns {
		fields = slices.Insert(fields, signColumn, arrow.Field{Name: "negative_nan_count", Type: u32})
	}
	return arrow.NewSchema(fields, nil)
}

// withoutSigns returns the zone as a search of version 0 expects it: the maximum
// is NaN if there is any, and the minimum never is. A scan sorts a NaN beyond the
// infinity of the same sign, so that infinity stands in for it as the minimum.
func (z zone) withoutSigns(codec sortkey.Codec) zone {
	if z.nans == 0 || !codec.IsFloat() {
		return z
	}
	negative, positive := codec.Infinities()
	if z.negativeNaNs > 0 {
		z.min = wordKey(negative)
	} else if z.min == nil {
		z.min = wordKey(positive)
	}
	z.max = wordKey(codec.NaN())
	return z
}

func wordKey(word uint64) []byte { return binary.BigEndian.AppendUint64(nil, word) }

// zoneWriter writes zones in batches.
type zoneWriter struct {
	out      indexkind.FileWriter
	codec    sortkey.Codec
	hasSigns bool

	mins, maxes                [][]byte
	nulls, nans, negativeNaNs  []uint32
	fragments, starts, lengths []uint64
	bytes                      int
}

func (w *zoneWriter) add(z zone) error {
	if !w.hasSigns {
		z = z.withoutSigns(w.codec)
	}
	w.mins, w.maxes = append(w.mins, z.min), append(w.maxes, z.max)
	w.nulls, w.nans, w.negativeNaNs = append(w.nulls, z.nulls), append(w.nans, z.nans), append(w.negativeNaNs, z.negativeNaNs)
	w.fragments, w.starts = append(w.fragments, z.start>>32), append(w.starts, uint64(uint32(z.start)))
	w.lengths = append(w.lengths, z.end-z.start)
	if w.bytes += len(z.min) + len(z.max) + 32; w.bytes < batchBytes {
		return nil
	}
	return w.flush()
}

func (w *zoneWriter) flush() error {
	columns := []arrow.Array{
		w.codec.Array(w.mins), w.codec.Array(w.maxes), sortkey.Numbers(u32, w.nulls), sortkey.Numbers(u32, w.nans),
		sortkey.Numbers(u64, w.fragments), sortkey.Numbers(u64, w.starts), sortkey.Numbers(u64, w.lengths),
	}
	if w.hasSigns {
		columns = slices.Insert(columns, signColumn, sortkey.Numbers(u32, w.negativeNaNs))
	}
	*w = zoneWriter{out: w.out, codec: w.codec, hasSigns: w.hasSigns}
	return w.out.WriteColumns(columns...)
}

func readZones(ctx context.Context, file *reader.File, codec sortkey.Codec, rows lancefile.Range, visit func(zone) error) error {
	places := signColumn
	if file.Schema().Fields[signColumn].Type.ID() == arrow.UINT32 {
		places++
	}
	return indexkind.ReadBatches(ctx, file, rows, batchBytes, func(first int64, b arrow.RecordBatch) error {
		count := func(column, i int) uint32 { return b.Column(column).(*array.Uint32).Value(i) }
		place := func(column, i int) uint64 { return b.Column(places + column).(*array.Uint64).Value(i) }
		for i := range int(b.NumRows()) {
			fragment, start, length := place(0, i), place(1, i), place(2, i)
			z := zone{
				min: codec.Key(b.Column(0), i), max: codec.Key(b.Column(1), i), nulls: count(2, i), nans: count(3, i),
				start: fragment<<32 + start, end: fragment<<32 + start + length,
			}
			if places > signColumn {
				z.negativeNaNs = count(signColumn, i)
			}
			if (fragment|start|length)>>32 != 0 || start+length > 1<<32 {
				return fmt.Errorf("zone %d lies outside any fragment", first+int64(i))
			} else if z.negativeNaNs > z.nans {
				return fmt.Errorf("zone %d counts more negative NaNs than NaNs", first+int64(i))
			}
			if err := visit(z); err != nil {
				return err
			}
		}
		return nil
	})
}

// readNullRows returns nil if the file has no record of them.
func readNullRows(ctx context.Context, file *reader.File, fragmentRows func(uint32) int64) (rowset.Set, error) {
	number, err := indexkind.Number(file, nullRowsKey, 0)
	if number == 0 {
		return nil, err
	}
	data, err := file.GlobalBuffer(ctx, number)
	if err != nil {
		return nil, err
	}
	return rowset.Parse(data, fragmentRows)
}
