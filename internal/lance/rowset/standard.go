package rowset

import (
	"encoding/binary"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// AppendStandard appends a stored set that this module wrote in the standard 64-bit
// Roaring format, which counts the groups in a u64 and leaves out their lengths.
func AppendStandard(dst, set []byte) ([]byte, error) {
	groups, err := appendStoredGroups(make([]storedGroup, 0, 64), set)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(groups)))
	for _, group := range groups {
		dst = append(binary.LittleEndian.AppendUint32(dst, group.high), group.lows...)
	}
	return dst, err
}

// ParseStandard reads a set in the standard 64-bit Roaring format.
func ParseStandard(data []byte) (Set, error) {
	set, err := rowids.DecodeAddresses(data)
	if err != nil {
		return nil, fmt.Errorf("a stored row set is damaged: %w", err)
	}
	return set, nil
}
