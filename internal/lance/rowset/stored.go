package rowset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// Append appends the stored form of s to dst.
func (s Set) Append(dst []byte) []byte {
	start, count := len(dst), uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	for _, high := range slices.Sorted(maps.Keys(s)) {
		if !s[high].IsEmpty() {
			dst = appendGroup(dst, high, s[high])
			count++
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], count)
	return dst
}

func appendGroup(dst []byte, high uint32, lows *roaring.Bitmap) []byte {
	lows.RunOptimize()
	out := bytes.NewBuffer(appendHeader(dst, high, int(lows.GetSerializedSizeInBytes())))
	_, _ = lows.WriteTo(out) // a bytes.Buffer cannot fail
	return out.Bytes()
}

func appendHeader(dst []byte, high uint32, size int) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, high), uint32(size))
}

// storedGroup is a group whose low halves are still in their stored form.
type storedGroup struct {
	high uint32
	lows []byte
}

var errCutShort = errors.New("a stored row set is cut short")

func appendStoredGroups(groups []storedGroup, data []byte) ([]storedGroup, error) {
	if len(data) < 4 {
		return nil, errCutShort
	}
	count := binary.LittleEndian.Uint32(data)
	for data = data[4:]; count > 0; count-- {
		if len(data) < 8 || int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)-8) {
			return nil, errCutShort
		}
		end := 8 + int(binary.LittleEndian.Uint32(data[4:]))
		groups, data = append(groups, storedGroup{binary.LittleEndian.Uint32(data), data[8:end]}), data[end:]
	}
	return groups, nil
}

// Parse reads a stored set. fragmentRows gives the size of a fragment that is
// stored as whole.
func Parse(data []byte, fragmentRows func(id uint32) int64) (Set, error) {
	groups, err := appendStoredGroups(nil, data)
	set := Set{}
	for _, group := range groups {
		lows := roaring.New()
		if len(group.lows) == 0 {
			lows.AddRange(0, uint64(fragmentRows(group.high)))
		} else if lows, err = rowids.DecodeBitmap(group.lows); err != nil {
			return nil, fmt.Errorf("a stored row set is damaged: %w", err)
		}
		set.Union(Set{group.high: lows})
	}
	return set, err
}

// NoWholeFragments is the argument of [Parse] for a set that this module wrote.
func NoWholeFragments(uint32) int64 { return 0 }
