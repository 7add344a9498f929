package conflict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// RewriteChange is a compaction that is ready to commit.
type RewriteChange struct {
	// Groups has the fragments that each group replaces.
	Groups []*roaring.Bitmap
	Swaps  []Swap
	// Segments are the newest version's.
	Segments []Coverage
}

// Swap is a new segment that takes the place of some old ones.
type Swap struct {
	Old []string
	// Groups are those whose new addresses it holds. It is right only if they all commit.
	Groups []int
}

// Coverage is what the rules need of a segment.
type Coverage struct {
	UUID, Name string
	// Fragments is nil if they were not recorded.
	Fragments *roaring.Bitmap
	// HoldsRowIDs says that its entries stay right when rows move.
	HoldsRowIDs bool
}

// RebaseRewrite returns why each group cannot commit on the newest version, or ""
// if it can, and which swaps still apply. Rows that were deleted meanwhile are no
// obstacle: the caller deletes them from the new fragments too.
func (r Race) RebaseRewrite(c RewriteChange) (obstacles []string, swapped []bool, _ error) {
	for _, was := range r.Read.Manifest.Fields {
		if err := r.checkField(was); err != nil {
			return nil, nil, conflictf("column %q was dropped or changed during the compaction", was.Name)
		}
	}
	replaced := map[string]bool{}
	for _, swap := range c.Swaps {
		gone := slices.ContainsFunc(swap.Old, func(id string) bool {
			return !slices.ContainsFunc(c.Segments, func(s Coverage) bool { return s.UUID == id })
		})
		for _, id := range swap.Old {
			replaced[id] = !gone
		}
		swapped = append(swapped, !gone)
	}
	read, latest := byID(r.Read.Manifest.Fragments), byID(r.Latest.Manifest.Fragments)
	for _, group := range c.Groups {
		obstacles = append(obstacles, cmp.Or(r.dataObstacle(group, read, latest), indexObstacle(group, latest, c.Segments, replaced)))
	}
	for i, swap := range c.Swaps {
		for _, group := range swap.Groups {
			if swapped[i] && obstacles[group] != "" {
				return nil, nil, conflictf("%s, and an index was remapped for it", obstacles[group])
			}
		}
	}
	if !slices.Contains(obstacles, "") {
		return nil, nil, conflictf("%s", obstacles[0])
	}
	return obstacles, swapped, nil
}

func byID(fragments []*tablepb.Fragment) map[uint32]*tablepb.Fragment {
	all := make(map[uint32]*tablepb.Fragment, len(fragments))
	for _, f := range fragments {
		all[uint32(f.Id)] = f
	}
	return all
}

func (r Race) dataObstacle(group *roaring.Bitmap, read, latest map[uint32]*tablepb.Fragment) string {
	for _, c := range r.History {
		if c.Compacted != nil && c.Compacted.Intersects(group) {
			return fmt.Sprintf("version %d compacted fragment %d", c.Version, roaring.And(c.Compacted, group).Minimum())
		}
	}
	left := false
	for id := range roaring.Values(group) {
		if now := latest[id]; now != nil {
			was := proto.CloneOf(read[id])
			if was.Deletions, left = now.Deletions, true; !sameData(was, now) {
				return fmt.Sprintf("another writer changed the columns of fragment %d", id)
			}
		}
	}
	if !left {
		return fmt.Sprintf("another writer removed fragment %d", group.Minimum())
	}
	return ""
}

// sameData overlooks the sizes of files, which a later writer may fill in.
func sameData(a, b *tablepb.Fragment) bool {
	for i := range min(len(a.Files), len(b.Files)) {
		a.Files[i].Size = b.Files[i].Size
	}
	return proto.Equal(a, b)
}

// indexObstacle finds a segment that would lose coverage.
func indexObstacle(group *roaring.Bitmap, latest map[uint32]*tablepb.Fragment, segments []Coverage, replaced map[string]bool) string {
	present := roaring.New()
	for id := range roaring.Values(group) {
		if latest[id] != nil {
			present.Add(id)
		}
	}
	for _, s := range segments {
		switch {
		case s.Fragments == nil:
			return fmt.Sprintf("index %q does not say which fragments it covers", s.Name)
		case replaced[s.UUID] || !s.Fragments.Intersects(present):
		case !s.HoldsRowIDs || s.Fragments.AndCardinality(present) < present.GetCardinality():
			return fmt.Sprintf("another writer changed index %q, which covers fragment %d", s.Name, roaring.And(s.Fragments, present).Minimum())
		}
	}
	return ""
}
