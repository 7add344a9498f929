package rowids

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

const (
	// shortestRun of ascending ids is worth an entry of its own.
	shortestRun = 32
	// widestGap between ids is still cheaper to mask than to start another run.
	widestGap = 256
)

// Encode returns row ids as a manifest stores them. Two results laid end to end are
// the encoding of both lists.
func Encode(ids []uint64) ([]byte, error) {
	var stored tablepb.RowIds
	list := func(ids []uint64) {
		if len(ids) > 0 {
			stored.Runs = append(stored.Runs, listOf(ids))
		}
	}
	listed := 0
	for start, end := 0, 1; start < len(ids); start, end = end, end+1 {
		for end < len(ids) && ids[end] > ids[end-1] && ids[end]-ids[end-1] <= widestGap {
			end++
		}
		if end-start >= shortestRun {
			list(ids[listed:start])
			stored.Runs, listed = append(stored.Runs, runOf(ids[start:end])), end
		}
	}
	list(ids[listed:])
	return proto.Marshal(&stored)
}

// runOf takes the smallest form for ascending ids.
func runOf(ids []uint64) *tablepb.IdRun {
	first, end, count := ids[0], ids[len(ids)-1]+1, uint64(len(ids))
	switch span := end - first; {
	case span == count:
		return &tablepb.IdRun{Form: &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{Start: first, End: end}}}
	case 4*count < span/8:
		return listOf(ids)
	case 4*(span-count) < span/8:
		var holes []uint64
		for i := 1; i < len(ids); i++ {
			for hole := ids[i-1] + 1; hole < ids[i]; hole++ {
				holes = append(holes, hole)
			}
		}
		return &tablepb.IdRun{Form: &tablepb.IdRun_Holed_{Holed: &tablepb.IdRun_Holed{Start: first, End: end, Holes: encodeNumbers(holes)}}}
	}
	present := make([]byte, (end-first+7)/8)
	for _, id := range ids {
		present[(id-first)/8] |= 1 << ((id - first) % 8)
	}
	return &tablepb.IdRun{Form: &tablepb.IdRun_Masked_{Masked: &tablepb.IdRun_Masked{Start: first, End: end, Present: present}}}
}

func listOf(ids []uint64) *tablepb.IdRun {
	if slices.IsSorted(ids) {
		return &tablepb.IdRun{Form: &tablepb.IdRun_Ascending{Ascending: encodeNumbers(ids)}}
	}
	return &tablepb.IdRun{Form: &tablepb.IdRun_Unordered{Unordered: encodeNumbers(ids)}}
}

func encodeNumbers(numbers []uint64) *tablepb.Numbers {
	packed := &tablepb.Numbers_Packed{Base: slices.Min(numbers)}
	stored, width := &tablepb.Numbers{Width: &tablepb.Numbers_Two{Two: packed}}, 2
	if spread := slices.Max(numbers) - packed.Base; spread > math.MaxUint32 {
		stored.Width, width, packed.Base = &tablepb.Numbers_Eight{Eight: packed}, 8, 0
	} else if spread > math.MaxUint16 {
		stored.Width, width = &tablepb.Numbers_Four{Four: packed}, 4
	}
	for _, n := range numbers {
		packed.Data = binary.LittleEndian.AppendUint64(packed.Data, n-packed.Base)[:len(packed.Data)+width]
	}
	return stored
}

// DecodeVersions parses a version for each of a fragment's rows.
func DecodeVersions(data []byte) (*VersionRuns, error) {
	var stored tablepb.RowVersions
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	v := &VersionRuns{}
	for _, stamped := range stored.Runs {
		r, err := decodeRun(stamped.Rows)
		if err != nil {
			return nil, err
		} else if r.rows > math.MaxUint32-v.end {
			return nil, errors.New("more row versions than a fragment can have rows")
		}
		v.Repeat(stamped.Version, r.rows)
	}
	return v, nil
}

// Len returns the number of rows.
func (v *VersionRuns) Len() uint64 { return v.end }

// Repeat adds rows that share a version.
func (v *VersionRuns) Repeat(version, rows uint64) { v.extend(v.end+rows, version) }

// AppendFrom adds the versions that other has at some offsets.
func (v *VersionRuns) AppendFrom(other *VersionRuns, offsets *roaring.Bitmap) {
	var before uint64
	for _, r := range other.runs {
		through := offsets.Rank(uint32(r.Rows.GetSpan().End - 1))
		v.Repeat(r.Version, through-before)
		before = through
	}
}
