package zonemap

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// CheckSegment finds little, since zones mean nothing without the rows.
func (k zoned) CheckSegment(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	s, err := k.open(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	defer s.file.Close()
	if share.Index == 0 {
		if _, err := s.nullRows(ctx); err != nil {
			return err
		}
	}
	return s.liveZones(ctx, share, sums, func(zone) error { return nil })
}

// check leaves out zones with NaNs, whose bounds releases have stored in several ways.
func (z zone) check() error {
	if z.nans == 0 && z.max != nil && bytes.Compare(z.min, z.max) > 0 {
		return indexkind.RowFault(z.start, "its zone's minimum is above its maximum")
	}
	return nil
}

func (k zoned) CheckRows(ctx context.Context, env indexkind.Env, stored indexkind.Stored, rows indexkind.Rows, _ *indexkind.Checksums) error {
	s, err := k.open(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	defer s.file.Close()
	c := checker{segment: s, values: s.format.newValues()}
	if c.nullRows, err = s.nullRows(ctx); err != nil {
		return err
	}
	err = s.zones(ctx, wholeSegment, s.format.bulky(), func(z zone) error {
		c.zones = append(c.zones, z)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(c.zones, func(a, b zone) int { return cmp.Compare(a.start, b.start) })
	return rows.Each(func(column arrow.Array, addresses []uint64) error { return c.check(ctx, column, addresses) })
}

// checker finds the first row that a search of the zones would lose.
type checker struct {
	segment  segment
	nullRows rowset.Set
	// zones lack their filters, since a block of rows needs few of them.
	zones   []zone
	current zone

	values values
	nulls  []uint64
}

func (c *checker) check(ctx context.Context, column arrow.Array, addresses []uint64) (err error) {
	if c.nulls, err = c.values.load(c.nulls[:0], column, addresses); err != nil {
		return err
	}
	nulls := 0
	for i, address := range addresses {
		if !c.current.contains(address) {
			if err := c.moveTo(ctx, address); err != nil {
				return err
			}
		}
		var reason string
		if nulls < len(c.nulls) && c.nulls[nulls] == address {
			nulls, reason = nulls+1, c.checkNull(address)
		} else if c.nullRows.Contains(address) {
			reason = "the row has a value, and is among the index's null rows"
		} else {
			reason = c.values.fault(&c.current, i-nulls)
		}
		if reason != "" {
			return indexkind.RowFault(address, "%s", reason)
		}
	}
	return nil
}

func (z *zone) contains(address uint64) bool { return address >= z.start && address < z.end }

// moveTo makes the zone of an address current.
func (c *checker) moveTo(ctx context.Context, address uint64) error {
	i := sort.Search(len(c.zones), func(i int) bool { return c.zones[i].start > address })
	if i == 0 || !c.zones[i-1].contains(address) {
		return indexkind.RowFault(address, "the row is in no zone")
	}
	if c.current = c.zones[i-1]; c.segment.format.bulky() == nil {
		return nil
	}
	row := lancefile.Range{Start: c.current.number, End: c.current.number + 1}
	return readZones(ctx, c.segment.file, c.segment.format, row, nil, func(z zone) error {
		c.current.filter = z.filter
		return nil
	})
}

func (c *checker) checkNull(address uint64) string {
	switch {
	case c.current.nulls == 0:
		return "the row is null, and its zone counts no nulls"
	case c.nullRows != nil && !c.nullRows.Contains(address):
		return "the row is null, and missing from the index's null rows"
	}
	return ""
}
