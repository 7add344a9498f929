package buildindex

import (
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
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
	f.Var(cli.Fragments(&options.Fragments), "fragments", "only these fragment ids, such as 0-3,7")
}

type kindFlag struct{ name *string }

func (f kindFlag) String() string { return *f.name }
func (kindFlag) Type() string     { return "TYPE" }

func (f kindFlag) Set(name string) (err error) {
	if *f.name = name; name != "" {
		_, err = registry.Named(name)
	}
	return err
}
