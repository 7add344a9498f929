package buildindex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
)

// subjectFlags defines the flags that say what to index.
func subjectFlags(c *cli.Call, options *index.Options) {
	f := c.Flags
	f.StringVar(&options.Column, "column", "", "the column's `NAME`, or a dotted path to a nested field")
	c.OfferColumns("column")
	f.Var(kindFlag{&options.Type}, "type", "the type of index: "+cli.Or(registry.Names()))
	c.Offer("type", registry.Names()...)
	f.Var(cli.Count(&options.NumSegments), "num_segments", "at most this many segments (default: one per 250 million rows)")
	f.Var(fragmentsFlag{&options.Fragments}, "fragments", "only these fragment ids, such as 0-3,7")
}

// maxFragments keeps a mistyped range from filling memory.
const maxFragments = 10_000_000

type kindFlag struct{ name *string }

func (f kindFlag) String() string { return *f.name }
func (kindFlag) Type() string     { return "TYPE" }

func (f kindFlag) Set(name string) (err error) {
	if *f.name = name; name != "" {
		_, err = registry.Named(name)
	}
	return err
}

type fragmentsFlag struct{ ids *[]uint32 }

func (f fragmentsFlag) String() string { return indexmeta.Format(roaring.BitmapOf(*f.ids...)) }
func (fragmentsFlag) Type() string     { return "IDS" }

// Set refuses an empty list, which a script that means "none" could pass, and
// which must not come to mean "all".
func (f fragmentsFlag) Set(list string) error {
	ids := roaring.BitmapOf(*f.ids...)
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 32)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 32)
		if cmp.Or(firstErr, lastErr) != nil || first > last {
			return fmt.Errorf("%q is not a fragment id, or a rising range such as 0-3", item)
		}
		if ids.AddRange(first, last+1); ids.GetCardinality() > maxFragments {
			return fmt.Errorf("it names more than %d fragments", maxFragments)
		}
	}
	*f.ids = ids.ToArray()
	return nil
}
