package zonemap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

const (
	zoneMapFile    = "zonemap.lance"
	rowsPerZoneKey = "rows_per_zone"
)

// boundsFormat is a ZONEMAP's.
type boundsFormat struct {
	// codec has only its Type unless the values are ordered.
	codec       sortkey.Codec
	ordered     bool
	hasSigns    bool
	rowsPerZone int
}

func newBoundsFormat(t arrow.DataType, version int32, p Params) (f boundsFormat, err error) {
	f = boundsFormat{codec: sortkey.Codec{Type: t}, ordered: !isUnordered(t), hasSigns: version > 0, rowsPerZone: cmp.Or(p.RowsPerZone, defaultRowsPerZone)}
	if f.ordered {
		f.codec, err = sortkey.For(t)
	}
	return f, err
}

func isUnordered(t arrow.DataType) bool { return arrow.IsNested(t.ID()) || t.ID() == arrow.DICTIONARY }

func (boundsFormat) fileName() string   { return zoneMapFile }
func (f boundsFormat) zoneRows() uint64 { return uint64(f.rowsPerZone) }
func (boundsFormat) bulky() []string    { return nil }

func (f boundsFormat) unused() []string {
	if f.ordered {
		return nil
	}
	return []string{"min", "max"}
}

func (f boundsFormat) schema() *arrow.Schema {
	fields := []arrow.Field{
		{Name: "min", Type: f.codec.Type, Nullable: true},
		{Name: "max", Type: f.codec.Type, Nullable: true},
		{Name: "null_count", Type: u32},
		{Name: "nan_count", Type: u32},
	}
	if f.hasSigns {
		fields = append(fields, arrow.Field{Name: "negative_nan_count", Type: u32})
	}
	return arrow.NewSchema(append(fields, placeFields...), nil)
}

func (f boundsFormat) metadata() map[string]string {
	return map[string]string{rowsPerZoneKey: strconv.Itoa(f.rowsPerZone)}
}

func (f boundsFormat) output(hasNullRows bool) (indexkind.Output, error) {
	details, err := proto.Marshal(&indexpb.ZoneMapDetails{
		RowsPerZone: new(f.zoneRows()),
		Seeded:      new(false), // true asks every later writer to embed statistics in its data files
		HasNullRows: &hasNullRows,
	})
	return indexkind.Output{DetailsURL: "/lance.table.ZoneMapIndexDetails", Details: details}, err
}

func (f boundsFormat) size(z zone) int {
	if !f.ordered {
		return batchBytes / 64 // a null vector takes as much room as any other
	}
	return len(z.min) + len(z.max) + 32
}

func (f boundsFormat) columns(zones []zone) []arrow.Array {
	if !f.hasSigns {
		zones = pluck(zones, func(z zone) zone { return z.withoutSigns(f.codec) })
	}
	bound := func(field func(zone) []byte) arrow.Array {
		if !f.ordered {
			return placeholders(arrow.Field{Type: f.codec.Type, Nullable: true}, len(zones))
		}
		return f.codec.Array(pluck(zones, field))
	}
	columns := []arrow.Array{
		bound(func(z zone) []byte { return z.min }), bound(func(z zone) []byte { return z.max }),
		sortkey.Numbers(u32, pluck(zones, func(z zone) uint32 { return z.nulls })),
		sortkey.Numbers(u32, pluck(zones, func(z zone) uint32 { return z.nans })),
	}
	if f.hasSigns {
		columns = append(columns, sortkey.Numbers(u32, pluck(zones, func(z zone) uint32 { return z.negativeNaNs })))
	}
	return append(columns, placeColumns(zones)...)
}

// placeholders returns n nulls, or empty values where a null cannot be stored: in
// a field that forbids them, and in a struct, which a file of version 2.0 always has.
func placeholders(field arrow.Field, n int) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, field.Type)
	defer builder.Release()
	for range n {
		appendPlaceholder(builder, field)
	}
	return builder.NewArray()
}

func appendPlaceholder(builder array.Builder, field arrow.Field) {
	if members, ok := builder.(*array.StructBuilder); ok {
		members.Append(true)
		for i, member := range field.Type.(*arrow.StructType).Fields() {
			appendPlaceholder(members.FieldBuilder(i), member)
		}
	} else if field.Nullable {
		builder.AppendNull()
	} else {
		builder.AppendEmptyValue()
	}
}

func (f boundsFormat) decoder(batch arrow.RecordBatch) func(int, *zone) error {
	nulls, nans := column[*array.Uint32](batch, "null_count"), column[*array.Uint32](batch, "nan_count")
	negativeNaNs := column[*array.Uint32](batch, "negative_nan_count")
	return func(i int, z *zone) error {
		if z.nulls, z.nans = nulls.Value(i), nans.Value(i); f.ordered {
			z.min, z.max = f.codec.Key(batch.Column(0), i), f.codec.Key(batch.Column(1), i)
		}
		if f.hasSigns {
			z.negativeNaNs = negativeNaNs.Value(i)
		}
		if z.negativeNaNs > z.nans {
			return errors.New("counts more negative NaNs than NaNs")
		}
		return nil
	}
}

func (f boundsFormat) newValues() values {
	if !f.ordered {
		return unordered{}
	}
	return &keys{codec: f.codec, hasSigns: f.hasSigns}
}

// join needs the bounds of both zones, if the values have any.
func (f boundsFormat) join(z *zone, next zone) bool {
	if f.ordered && (z.min == nil || z.max == nil || next.min == nil || next.max == nil) {
		return false
	}
	z.min, z.max = slices.MinFunc([][]byte{z.min, next.min}, bytes.Compare), slices.MaxFunc([][]byte{z.max, next.max}, bytes.Compare)
	z.nans, z.negativeNaNs = z.nans+next.nans, z.negativeNaNs+next.negativeNaNs
	return true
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
