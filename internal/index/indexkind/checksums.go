package indexkind

import (
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// WindowBits says how many neighbouring addresses share a digest.
const WindowBits = 20

// Checksums compares a segment's entries with the table's rows without bringing
// them together. Each entry adds a hash to its window's digest and each row
// subtracts one, so that over all workers a right segment sums to zero. A row
// may need any number of entries, such as one for each of its words.
type Checksums struct {
	Digests map[uint64]*uint64 `json:"digests,omitempty"`
	// Notes are the kind's own, for a [RecallMeter].
	Notes [][]byte `json:"notes,omitempty"`

	// Entries counts the entries, and AddressSum adds up their addresses. Both can
	// be checked against the manifest, without the rows.
	Entries    int64  `json:"-"`
	AddressSum uint64 `json:"-"`

	// digest is that of window, the last one used. The next entry mostly has it too.
	window uint64
	digest *uint64

	// To find the row behind a wrong digest, one window is summed again by row.
	focus  uint64
	detail map[uint64]*rowChecksum
}

type rowChecksum struct {
	entries, needed int
	digest          uint64
}

// NewChecksums returns a checksum for each window.
func NewChecksums() *Checksums { return &Checksums{Digests: map[uint64]*uint64{}} }

// NewRowChecksums returns a checksum for each row in one window.
func NewRowChecksums(window uint64) *Checksums {
	return &Checksums{focus: window, detail: map[uint64]*rowChecksum{}}
}

// Count counts a row that the index accounts for, without its value.
func (c *Checksums) Count(address uint64) {
	c.Entries, c.AddressSum = c.Entries+1, c.AddressSum+address
}

// Entry counts an index entry, whose value has the given hash.
func (c *Checksums) Entry(address, hash uint64) {
	c.Count(address)
	if row := c.add(address, mix(address, hash)); row != nil {
		row.entries++
	}
}

// Row counts an entry that a row needs, whose value has the given hash.
func (c *Checksums) Row(address, hash uint64) {
	if row := c.add(address, -mix(address, hash)); row != nil {
		row.needed++
	}
}

// EntryTerms adds to the value of a row's one entry, whose terms lie in several shares.
// Only their sum matters, and the check of the row adds its negative.
func (c *Checksums) EntryTerms(address, sum uint64) { c.add(address, sum*(mix(address, 0)|1)) }

func (c *Checksums) add(address, digest uint64) *rowChecksum {
	if c.digest == nil || address>>WindowBits != c.window {
		return c.addElsewhere(address, digest)
	}
	*c.digest += digest
	return nil
}

func (c *Checksums) addElsewhere(address, digest uint64) *rowChecksum {
	window := address >> WindowBits
	if c.detail == nil {
		if c.window, c.digest = window, c.Digests[window]; c.digest == nil {
			c.digest = new(uint64)
			c.Digests[window] = c.digest
		}
		*c.digest += digest
		return nil
	}
	if window != c.focus {
		return nil
	}
	row := c.detail[address]
	if row == nil {
		row = new(rowChecksum)
		c.detail[address] = row
	}
	row.digest += digest
	return row
}

// mix is by hand because xxh3 of the 16 bytes makes a check a fifth slower.
func mix(address, hash uint64) uint64 {
	fold := func(x uint64) uint64 {
		high, low := bits.Mul64(x^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
		return high ^ low
	}
	return fold(fold(fold(address)+hash) + address)
}

// FirstFault returns the first wrong row that [NewRowChecksums] saw, or nil.
func (c *Checksums) FirstFault() *Fault {
	for _, address := range slices.Sorted(maps.Keys(c.detail)) {
		switch row := c.detail[address]; {
		case row.digest == 0:
		case row.entries == 0:
			return RowFault(address, "the row is missing from the index")
		case row.needed == 0:
			return RowFault(address, "the index holds the row, which it should leave out")
		case row.needed == 1 && row.entries > 1:
			return RowFault(address, "the index holds the row %d times", row.entries)
		case row.entries != row.needed:
			return RowFault(address, "the row needs %d entries, and the index has %d", row.needed, row.entries)
		default:
			return RowFault(address, "the index holds another value than the row")
		}
	}
	return nil
}

// FirstOldEntry is FirstFault for rows that need no entry, but may have a right one.
func (c *Checksums) FirstOldEntry() *Fault {
	for _, address := range slices.Sorted(maps.Keys(c.detail)) {
		if row := c.detail[address]; row.entries > 0 && row.digest != 0 {
			return RowFault(address, "the segment holds an old value of the row, which another segment covers now")
		}
	}
	return nil
}

// Fault is something wrong with one row of an index.
type Fault struct {
	Address uint64
	Reason  string
}

// RowFault returns a fault at an address.
func RowFault(address uint64, format string, args ...any) *Fault {
	return &Fault{address, fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string {
	return fmt.Sprintf("fragment %d, row %d: %s", f.Address>>32, uint32(f.Address), f.Reason)
}

// NullHash stands for the value of a null.
const NullHash = 0x6e756c6c_9b05688c

// EntryPerRow is embedded by a kind that has one entry, with its key, per row.
type EntryPerRow struct{}

// CheckRows adds the entry that each row needs to sums.
func (EntryPerRow) CheckRows(_ context.Context, env Env, _ Stored, rows Rows, sums *Checksums) error {
	return env.EachEntries(rows, func(entries *sortkey.Entries, nulls []uint64) error {
		for i, address := range entries.IDs {
			sums.Row(address, entries.Hash(i))
		}
		for _, address := range nulls {
			sums.Row(address, NullHash)
		}
		return nil
	})
}

// EachEntries calls visit with each batch's keys and the ids of its nulls, both
// good only during the call.
func (e Env) EachEntries(rows Rows, visit func(entries *sortkey.Entries, nulls []uint64) error) error {
	codec, err := sortkey.For(e.Type)
	if err != nil {
		return err
	}
	var entries sortkey.Entries
	var nulls []uint64
	return rows.Each(func(values arrow.Array, ids []uint64) (err error) {
		if nulls, err = codec.Split(&entries, nulls[:0], values, ids); err != nil {
			return err
		}
		return visit(&entries, nulls)
	})
}
