package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
)

// maxFragments keeps a mistyped range from filling memory.
const maxFragments = 10_000_000

// Fragments is a flag that takes fragment ids, such as 0-3,7, and adds up when it is repeated.
func Fragments(ids *[]uint32) pflag.Value { return fragmentsFlag{ids} }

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
