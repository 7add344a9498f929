package rowids

import (
	"fmt"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// Restamp returns a fragment's last-updated versions with those of the changed
// offsets set to version. Rows count by position: only a run's length matters.
func Restamp(stored []byte, rows uint64, changed *roaring.Bitmap, version uint64) ([]byte, error) {
	var old tablepb.RowVersions
	if err := proto.Unmarshal(stored, &old); err != nil {
		return nil, err
	}
	var out VersionRuns
	offsets := changed.Iterator()
	for _, stamped := range old.Runs {
		r, err := decodeRun(stamped.Rows)
		if err != nil {
			return nil, err
		}
		if r.rows > rows-out.end {
			return nil, fmt.Errorf("there are more row versions than the %d rows", rows)
		}
		end := out.end + r.rows
		for offsets.HasNext() && uint64(offsets.PeekNext()) < end {
			offset := uint64(offsets.Next())
			out.extend(offset, stamped.Version)
			out.extend(offset+1, version)
		}
		out.extend(end, stamped.Version)
	}
	if out.end != rows {
		return nil, fmt.Errorf("there are %d row versions for %d rows", out.end, rows)
	}
	return out.Encode()
}

// VersionRuns collects a version for each of a fragment's rows, in order.
type VersionRuns struct {
	runs []*tablepb.RowVersions_Run
	end  uint64
}

// Append adds the versions of the next rows.
func (v *VersionRuns) Append(versions []uint64) {
	for _, version := range versions {
		v.extend(v.end+1, version)
	}
}

// Fill sets out to the versions of the rows from the given offset.
func (v *VersionRuns) Fill(out []uint64, offset uint64) {
	run := sort.Search(len(v.runs), func(i int) bool { return v.runs[i].Rows.GetSpan().End > offset })
	for ; len(out) > 0; run++ {
		count := min(v.runs[run].Rows.GetSpan().End-offset, uint64(len(out)))
		for i := range count {
			out[i] = v.runs[run].Version
		}
		out, offset = out[count:], offset+count
	}
}

// Encode returns the versions as a manifest holds them.
func (v *VersionRuns) Encode() ([]byte, error) {
	return proto.Marshal(&tablepb.RowVersions{Runs: v.runs})
}

// extend gives the rows up to end a version.
func (v *VersionRuns) extend(end, version uint64) {
	switch last := len(v.runs) - 1; {
	case end == v.end:
	case last >= 0 && v.runs[last].Version == version:
		v.runs[last].Rows.GetSpan().End = end
	default:
		span := &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{Start: v.end, End: end}}
		v.runs = append(v.runs, &tablepb.RowVersions_Run{Rows: &tablepb.IdRun{Form: span}, Version: version})
	}
	v.end = end
}
