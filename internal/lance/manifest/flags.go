package manifest

import (
	"fmt"
	"math/bits"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// The feature flags that change what this module does.
const (
	FlagDeletions         = 1 << 0
	FlagStableRowIDs      = 1 << 1
	FlagOldV2Marker       = 1 << 2
	FlagNoTransactionFile = 1 << 5
	FlagMixedFileVersions = 1 << 8
	FlagManagedBlobs      = 1 << 14
	// FlagAddressIndexes keeps writers before Lance 15 off a table with stable row
	// ids while one of its indexes holds row addresses.
	FlagAddressIndexes = 1 << 18
)

// features describes the flags, by bit. A commit may go ahead where carrying
// the feature over unchanged is all that it takes.
var features = [...]struct {
	name        string
	read, write bool
}{
	0:  {"deletion files", true, true},
	1:  {"stable row ids", true, true},
	2:  {"the old marker of 2.0 files", true, true},
	3:  {"table config", true, true},
	4:  {"base paths", true, true},
	5:  {"inline transactions", true, true},
	6:  {"overlay files", false, false},
	7:  {"covering indexes", true, true},
	8:  {"mixed file versions", true, true},
	9:  {"a fragment-reuse index with stable row ids", false, false},
	10: {"a tagged fragment-reuse index", true, false},
	11: {"row lineage in data files", true, true},
	12: {"a fragment tree", false, false},
	13: {"independent covering fields", false, false},
	14: {"managed blobs", true, true},
	15: {"never-reused field ids", true, true},
	16: {"zone statistics in data files", false, false},
	17: {"clustering metadata", false, false},
	18: {"indexes of row addresses beside stable row ids", true, true},
	19: {"inline deletions", true, true},
}

// CheckReadable names the first feature that keeps a table from being read.
func CheckReadable(m *tablepb.Manifest) error {
	return checkFlags(m, m.ReaderFlags, "reader", func(bit int) bool { return features[bit].read })
}

// CheckWritable names the first feature that keeps a table from being changed.
func CheckWritable(m *tablepb.Manifest) error {
	return checkFlags(m, m.WriterFlags, "writer", func(bit int) bool { return features[bit].write })
}

func checkFlags(m *tablepb.Manifest, flags uint64, role string, supported func(bit int) bool) error {
	for ; flags != 0; flags &= flags - 1 {
		bit := bits.TrailingZeros64(flags)
		if bit >= len(features) {
			return fmt.Errorf("it uses an unknown feature (%s flag bit %d): %s", role, bit, ReleaseOf(m).Advice("use stock Lance for this table"))
		}
		if !supported(bit) {
			return fmt.Errorf("it uses %s (%s flag bit %d), which is not supported: %s",
				features[bit].name, role, bit, ReleaseOf(m).Advice("use stock Lance for this table"))
		}
	}
	return nil
}
