package zonemap

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// BloomFilterParams are the settings of a BLOOMFILTER, for index.Options. Zero asks for the default.
type BloomFilterParams struct {
	// NumberOfItems is the rows that share a filter.
	NumberOfItems int `json:"number_of_items,omitempty" help:"rows in each Bloom filter"`
	// Probability is how often, at most, a filter matches a value that its rows lack.
	Probability float64 `json:"probability,omitempty" help:"the false-positive rate"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns "bloomfilter".
func (BloomFilterParams) IndexType() string { return "bloomfilter" }

func (p BloomFilterParams) withDefaults() BloomFilterParams {
	return BloomFilterParams{NumberOfItems: cmp.Or(p.NumberOfItems, 8192), Probability: cmp.Or(p.Probability, 0.00057)}
}

func init() { indexkind.Register(bloomKind{zoned{bloom: true}}) }

type bloomKind struct{ zoned }

func (bloomKind) Params() indexkind.Params { return BloomFilterParams{}.withDefaults() }

var bloomTraits = indexkind.Traits{
	Rank: 4, Details: "BloomFilterIndexDetails", Serves: indexkind.Equality,
	Versions:    []indexkind.Version{{Number: 0, StableSince: 9}},
	EntryPerRow: true, OldEntriesMatch: true,
}

func (bloomKind) Traits() indexkind.Traits { return bloomTraits }

func (bloomKind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == bloomTraits.Details
}

// filtersInBudget is how many filters must fit in memory: each thread has one open,
// and a few more on their way to the file.
const filtersInBudget = 32

func (bloomKind) Prepare(_ context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	p := indexkind.ParamsOf[BloomFilterParams](spec.Settings).withDefaults()
	if err := indexkind.CheckCount("the number of items", p.NumberOfItems, math.MaxInt32); err != nil {
		return err
	}
	if p.Probability < 0 || p.Probability >= 1 {
		return errclass.Usagef("the probability must be between 0 and 1, not %v", p.Probability)
	}
	spec.Settings, spec.BlockAlign = indexkind.SettingsOf(p), int64(p.NumberOfItems)
	f, err := newFilterFormat(target.Type, p)
	if need := filtersInBudget * int64(f.filterBytes); err == nil && need > target.Memory {
		return errclass.Usagef("filters of %d MiB need %d MiB of memory: raise --memory or --probability, or lower --number_of_items", f.filterBytes>>20, need>>20)
	}
	return err
}

func (bloomKind) Adopt(ctx context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	file, err := segment.Open(ctx, bloomFile)
	if err != nil {
		return err
	}
	defer file.Close()
	has := BloomFilterParams{}.withDefaults()
	if has.NumberOfItems, err = indexkind.Number(file, itemsKey, has.NumberOfItems); err != nil {
		return err
	}
	if text, ok := file.Schema().Metadata[probabilityKey]; ok {
		if has.Probability, err = strconv.ParseFloat(text, 64); err != nil || !(has.Probability > 0 && has.Probability < 1) {
			return fmt.Errorf("its metadata gives %s as %q", probabilityKey, text)
		}
	}
	// Stock Lance cannot merge segments that differ in these.
	key := fmt.Sprintf("%d items per filter at a probability of %v", has.NumberOfItems, has.Probability)
	wanted := indexkind.ParamsOf[BloomFilterParams](spec.Settings)
	if cmp.Or(wanted.NumberOfItems, has.NumberOfItems) != has.NumberOfItems || cmp.Or(wanted.Probability, has.Probability) != has.Probability {
		return fmt.Errorf("it has %s: rebuild the whole index to change that", key)
	}
	spec.Settings, spec.IndexKey = indexkind.SettingsOf(has), key
	return nil
}
