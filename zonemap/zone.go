package zonemap

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// zone is a row of a segment's file.
type zone struct {
	// The zone is the addresses from start up to end.
	start, end uint64
	// nulls is not zero if the zone holds any. A BLOOMFILTER stores no more than that.
	nulls uint32
	// nullOrValue marks a zone of one row that was cut from one with nulls and values.
	// If there are no bounds, nothing in it says which the row is.
	nullOrValue bool
	// number is the zone's row in the file that it was read from.
	number int64

	// The fields below are a ZONEMAP's. A nil bound is a null.
	min, max []byte
	nans     uint32
	// negativeNaNs are among the nans. Version 0 does not count them.
	negativeNaNs uint32

	// filter is a BLOOMFILTER's.
	filter splitBlock
}

// at returns the zone of some of z's rows, which are now at the given addresses.
func (z zone) at(start, end uint64) zone {
	m := z
	if m.start, m.end = start, end; end-start == z.end-z.start {
		return m
	}
	// Stock Lance reads counts that leave no room for a value as "no values".
	most := uint32(end - start)
	if z.hasValues() {
		most, m.nullOrValue = 1, most == 1 && z.nulls > 0 && z.max == nil && z.filter == nil
	}
	m.nulls, m.negativeNaNs = min(z.nulls, most), min(z.negativeNaNs, most)
	m.nans = m.negativeNaNs + min(z.nans-z.negativeNaNs, most)
	return m
}

// hasValues reports whether the zone may hold something other than nulls and NaNs.
func (z zone) hasValues() bool {
	return z.min != nil && z.max != nil || z.end-z.start > uint64(z.nulls)+uint64(z.nans) || z.nullOrValue
}

// format is what differs between the kinds: what a zone says of its values, and
// how the file stores that.
type format interface {
	fileName() string
	schema() *arrow.Schema
	metadata() map[string]string
	output(hasNullRows bool) (indexkind.Output, error)
	// zoneRows returns the most rows that a new zone has.
	zoneRows() uint64

	// size estimates the bytes that columns needs for a zone.
	size(z zone) int
	columns(zones []zone) []arrow.Array
	// decoder returns what fills in a zone, but for its place, from a row of the
	// batch. That may lack the bulky columns.
	decoder(batch arrow.RecordBatch) func(i int, z *zone) error
	// bulky names the columns that are read only where they are needed, and unused
	// those that never are.
	bulky() []string
	unused() []string

	newValues() values
	// join adds what the next zone says of its values to z, unless that would blur it.
	join(z *zone, next zone) bool
}

// values holds one batch of a column, without its nulls.
type values interface {
	// load replaces the batch, and appends the addresses of its nulls to nulls.
	load(nulls []uint64, column arrow.Array, addresses []uint64) ([]uint64, error)
	// addTo makes a zone account for the values from start up to end.
	addTo(z *zone, start, end int)
	// fault says why a search of the zone would lose value i, if it would.
	fault(z *zone, i int) string
}

// zoned has the methods that both kinds share.
type zoned struct{ bloom bool }

// format takes zero settings for the defaults, which do for reading a segment.
func (k zoned) format(t arrow.DataType, version int32, settings indexkind.Settings) (format, error) {
	if k.bloom {
		return newFilterFormat(t, indexkind.ParamsOf[BloomFilterParams](settings))
	}
	return newBoundsFormat(t, version, indexkind.ParamsOf[Params](settings))
}

func (k zoned) formatOf(env indexkind.Env) (format, error) {
	return k.format(env.Type, env.IndexVersion, env.Settings)
}
