package zonemap

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

const (
	bloomFile      = "bloomfilter.lance"
	filterColumn   = "bloom_filter_data"
	itemsKey       = "bloomfilter_item"
	probabilityKey = "bloomfilter_probability"
)

// filterFormat is a BLOOMFILTER's.
type filterFormat struct {
	params BloomFilterParams
	// filterBytes is the size of a new filter.
	filterBytes int
}

func newFilterFormat(t arrow.DataType, p BloomFilterParams) (filterFormat, error) {
	p = p.withDefaults()
	return filterFormat{p, filterBytes(p.NumberOfItems, p.Probability)}, checkHashable(t)
}

func (filterFormat) fileName() string    { return bloomFile }
func (f filterFormat) zoneRows() uint64  { return uint64(f.params.NumberOfItems) }
func (filterFormat) bulky() []string     { return []string{filterColumn} }
func (filterFormat) unused() []string    { return nil }
func (f filterFormat) size(zone) int     { return f.filterBytes + 32 }
func (f filterFormat) newValues() values { return &hashes{size: f.filterBytes} }

func (filterFormat) schema() *arrow.Schema {
	return arrow.NewSchema(slices.Concat(placeFields, []arrow.Field{
		{Name: "has_null", Type: arrow.FixedWidthTypes.Boolean},
		{Name: filterColumn, Type: arrow.BinaryTypes.Binary},
	}), nil)
}

func (f filterFormat) metadata() map[string]string {
	return map[string]string{itemsKey: strconv.Itoa(f.params.NumberOfItems), probabilityKey: strconv.FormatFloat(f.params.Probability, 'f', -1, 64)}
}

func (filterFormat) output(bool) (indexkind.Output, error) {
	return indexkind.Output{DetailsURL: "/lance.index.pb.BloomFilterIndexDetails"}, nil
}

func (f filterFormat) columns(zones []zone) []arrow.Array {
	hasNull, filters := array.NewBooleanBuilder(memory.DefaultAllocator), array.NewBinaryBuilder(bufpool.Allocator, arrow.BinaryTypes.Binary)
	defer hasNull.Release()
	defer filters.Release()
	filters.ReserveData(len(zones) * f.filterBytes)
	for _, z := range zones {
		if hasNull.Append(z.nulls > 0); z.filter == nil {
			z.filter = make(splitBlock, f.filterBytes)
		}
		filters.Append(z.filter)
	}
	return append(placeColumns(zones), hasNull.NewArray(), filters.NewArray())
}

func (filterFormat) decoder(batch arrow.RecordBatch) func(int, *zone) error {
	hasNull, filters := column[*array.Boolean](batch, "has_null"), column[*array.Binary](batch, filterColumn)
	return func(i int, z *zone) error {
		if hasNull.Value(i) {
			z.nulls = 1
		}
		if filters == nil {
			return nil
		}
		if z.filter = slices.Clone(filters.Value(i)); len(z.filter) == 0 || len(z.filter)%blockBytes != 0 {
			return fmt.Errorf("has a filter of %d bytes, which is not a number of blocks", len(z.filter))
		}
		return nil
	}
}

// join goes by the bits that are set, and not by the rows: a filter still holds the
// values of deleted ones, and a full filter would match every query.
func (f filterFormat) join(z *zone, next zone) bool {
	if len(z.filter) != len(next.filter) {
		return false
	}
	both, fill := z.filter.union(next.filter)
	if fill > 1.01*expectedFill(f.params.NumberOfItems, len(both)) {
		return false
	}
	z.filter = both
	return true
}
