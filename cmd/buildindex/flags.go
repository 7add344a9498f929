package main

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/vector"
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

func vectorFlags(c *cli.Call, options *index.Options) {
	f := c.Flags
	f.StringVar(&options.Metric, "metric", "", "ivf_*: the `METRIC`, "+cli.Or(vector.Metrics())+" (default: that of the index that is replaced, or l2)")
	c.Offer("metric", vector.Metrics()...)
	f.Var(cli.Count(&options.NumPartitions), "num_partitions", "ivf_*: partitions in a segment (default: by its rows)")
	f.Var(cli.Count(&options.NumSubVectors), "num_sub_vectors", "ivf_pq: sub-vectors, which must divide the dimension (default: by the dimension)")
	f.Var(cli.Count(&options.NumBits), "num_bits", "ivf_pq: bits in a code, 8 or 4 (default 8)")
	c.Offer("num_bits", "8", "4")
	f.Uint64Var(&options.Seed, "seed", 0, "ivf_*: seed `N` for sampling and training")
	f.StringVar(&options.Centroids, "centroids", "", "ivf_*: use the centroids in this .npy `FILE`")
	f.StringVar(&options.Codebook, "codebook", "", "ivf_pq: use the codebook in this .npy `FILE`")
}

// noteIgnoredSettings tells of the flags that were given for another type of
// index. A setting's help begins with the pattern of the types that take it.
func noteIgnoredSettings(c *cli.Call, kind string) {
	c.Flags.Visit(func(f *pflag.Flag) {
		pattern, _, _ := strings.Cut(f.Usage, ": ")
		takesIt := func(name string) bool {
			matches, _ := path.Match(pattern, strings.ToLower(name))
			return matches
		}
		if kind != "" && f.Value.String() != f.DefValue && slices.ContainsFunc(registry.Names(), takesIt) && !takesIt(kind) {
			c.Note(fmt.Sprintf("--%s is a setting of %s, not of %s", f.Name, pattern, kind))
		}
	})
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
