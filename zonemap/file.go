package zonemap

import (
	"context"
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

const (
	nullRowsKey = "null_bitmap"

	batchBytes = 1 << 20
	batchRows  = 1 << 14
)

var u32, u64 = arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64

// placeFields are the columns that say where a zone is.
var placeFields = []arrow.Field{{Name: "fragment_id", Type: u64}, {Name: "zone_start", Type: u64}, {Name: "zone_length", Type: u64}}

func placeColumns(zones []zone) []arrow.Array {
	return []arrow.Array{
		sortkey.Numbers(u64, pluck(zones, func(z zone) uint64 { return z.start >> 32 })),
		sortkey.Numbers(u64, pluck(zones, func(z zone) uint64 { return uint64(uint32(z.start)) })),
		sortkey.Numbers(u64, pluck(zones, func(z zone) uint64 { return z.end - z.start })),
	}
}

func pluck[T any](zones []zone, field func(zone) T) []T {
	all := make([]T, len(zones))
	for i, z := range zones {
		all[i] = field(z)
	}
	return all
}

// column returns nil if the batch has none of that name.
func column[A arrow.Array](batch arrow.RecordBatch, name string) (found A) {
	if at := batch.Schema().FieldIndices(name); len(at) > 0 {
		found, _ = batch.Column(at[0]).(A)
	}
	return found
}

// zoneWriter writes zones in batches.
type zoneWriter struct {
	out    indexkind.FileWriter
	format format

	zones []zone
	bytes int
}

func (w *zoneWriter) add(z zone) error {
	w.zones = append(w.zones, z)
	if w.bytes += w.format.size(z); w.bytes < batchBytes {
		return nil
	}
	return w.flush()
}

func (w *zoneWriter) flush() error {
	if len(w.zones) == 0 {
		return nil
	}
	columns := w.format.columns(w.zones)
	w.zones, w.bytes = w.zones[:0], 0
	return w.out.WriteColumns(columns...)
}

// checkColumns refuses a file that lacks one of the format's columns.
func checkColumns(file *reader.File, f format) error {
	have := file.Schema().Fields
	for i, want := range f.schema().Fields() {
		if i >= len(have) || have[i].Name != want.Name || !slices.Contains(f.unused(), want.Name) && !arrow.TypeEqual(have[i].Type, want.Type) {
			return fmt.Errorf("%s: column %d should be %s, of type %s", f.fileName(), i, want.Name, want.Type)
		}
	}
	return nil
}

// readZones visits some rows of a file. It leaves out the columns that skip names.
func readZones(ctx context.Context, file *reader.File, f format, rows lancefile.Range, skip []string, visit func(zone) error) error {
	each := func(first int64, batch arrow.RecordBatch) error {
		decode := f.decoder(batch)
		fragments, starts := column[*array.Uint64](batch, "fragment_id"), column[*array.Uint64](batch, "zone_start")
		for i, length := range column[*array.Uint64](batch, "zone_length").Values() {
			fragment, start := fragments.Value(i), starts.Value(i)
			z := zone{start: fragment<<32 + start, end: fragment<<32 + start + length, number: first + int64(i)}
			if (fragment|start|length)>>32 != 0 || start+length > 1<<32 {
				return fmt.Errorf("zone %d lies outside any fragment", z.number)
			} else if err := decode(i, &z); err != nil {
				return fmt.Errorf("zone %d %w", z.number, err)
			} else if err := visit(z); err != nil {
				return err
			}
		}
		return nil
	}
	if skip = slices.Concat(skip, f.unused()); len(skip) == 0 {
		return indexkind.ReadBatches(ctx, file, rows, batchBytes, each)
	}
	var names []string
	for _, field := range f.schema().Fields() {
		if !slices.Contains(skip, field.Name) {
			names = append(names, field.Name)
		}
	}
	for first := rows.Start; first < rows.End; first += batchRows {
		batch, err := file.Read(ctx, []lancefile.Range{{Start: first, End: min(first+batchRows, rows.End)}}, names...)
		if err != nil {
			return err
		}
		err = each(first, batch)
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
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
