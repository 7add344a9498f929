package zonemap

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// CheckSegment finds little, since zones mean nothing without the rows.
func (kind) CheckSegment(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	s, err := openSegment(ctx, stored, env.Type)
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

func (kind) CheckRows(ctx context.Context, env indexkind.Env, stored indexkind.Stored, rows indexkind.Rows, _ *indexkind.Checksums) error {
	s, err := openSegment(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	defer s.file.Close()
	c := checker{codec: s.codec, hasSigns: stored.IndexVersion > 0}
	if c.nullRows, err = s.nullRows(ctx); err != nil {
		return err
	}
	err = s.zones(ctx, wholeSegment, func(z zone) error {
		c.zones = append(c.zones, z)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(c.zones, func(a, b zone) int { return cmp.Compare(a.start, b.start) })
	return env.EachEntries(rows, c.check)
}

// checker finds the first row that a search of the zones would lose.
type checker struct {
	codec    sortkey.Codec
	hasSigns bool
	zones    []zone
	nullRows rowset.Set
	current  zone
}

func (c *checker) check(entries *sortkey.Entries, nulls []uint64) error {
	for i := 0; i < entries.Len() || len(nulls) > 0; {
		var address uint64
		var reason string
		if len(nulls) > 0 && (i == entries.Len() || nulls[0] < entries.IDs[i]) {
			address, nulls = nulls[0], nulls[1:]
			reason = c.checkNull(address)
		} else {
			address = entries.IDs[i]
			reason = c.checkKey(address, &entries.List, i)
			i++
		}
		if reason != "" {
			return indexkind.RowFault(address, "%s", reason)
		}
	}
	return nil
}

const inNoZone = "the row is in no zone"

// moveTo makes the zone of an address current, and reports whether there is one.
func (c *checker) moveTo(address uint64) bool {
	if address < c.current.start || address >= c.current.end {
		if i := sort.Search(len(c.zones), func(i int) bool { return c.zones[i].start > address }); i > 0 {
			c.current = c.zones[i-1]
		}
	}
	return address >= c.current.start && address < c.current.end
}

func (c *checker) checkNull(address uint64) string {
	switch {
	case !c.moveTo(address):
		return inNoZone
	case c.current.nulls == 0:
		return "the row is null, and its zone counts no nulls"
	case c.nullRows != nil && !c.nullRows.Contains(address):
		return "the row is null, and missing from the index's null rows"
	}
	return ""
}

func (c *checker) checkKey(address uint64, list *sortkey.List, i int) string {
	switch z := &c.current; {
	case !c.moveTo(address):
		return inNoZone
	case c.nullRows.Contains(address):
		return "the row has a value, and is among the index's null rows"
	case c.codec.IsNaN(list, i):
		count := z.nans - z.negativeNaNs
		if negative, _ := c.codec.Infinities(); c.hasSigns && list.Words[i] < negative {
			count = z.negativeNaNs
		}
		if count == 0 {
			return "the row is NaN, and its zone counts none"
		}
	case z.min == nil || z.max == nil:
		if !z.hasValues() {
			return "the row has a value, and its zone has none"
		}
	case list.Compare(i, z.min) < 0 || list.Compare(i, z.max) > 0:
		return "the row's value is outside its zone's bounds"
	}
	return ""
}
