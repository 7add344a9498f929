package conflict

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// Segment is an index segment. Its Fragments are nil if it does not record them.
type Segment = manifest.IndexSegment

// Traits are what the rules need to know of a kind of index. The zero value is
// the most cautious.
type Traits struct {
	// FollowsMoves says that the index stores single addresses, which readers
	// translate after a compaction that put off remapping. A summary of a range of
	// rows does not survive their moving.
	FollowsMoves bool
	// MixesVersions says that segments of different versions can share an index.
	MixesVersions bool
}

// IndexChange is a change to a table's indexes, with the segments around it.
type IndexChange struct {
	Add, Remove []Segment
	// Read and Latest are the segments of those two versions.
	Read, Latest []Segment
	// Reuse is the newest version's record of compactions that put off remapping.
	Reuse *tablepb.ReuseLog
	// Traits are those of the added segments' kind.
	Traits
}

// RebaseIndex returns the fragments that each added segment may claim in the
// newest version.
func (r Race) RebaseIndex(c IndexChange) ([]*roaring.Bitmap, error) {
	if err := c.checkRemovals(); err != nil {
		return nil, err
	}
	claims := make([]*roaring.Bitmap, len(c.Add))
	var added []Segment
	for i, s := range c.Add {
		var err error
		if claims[i], err = r.claim(s, c); err != nil {
			return nil, err
		}
		s.Fragments, _ = rowids.Coverage(c.Reuse, claims[i])
		if err := c.checkSiblings(s, added); err != nil {
			return nil, err
		}
		added = append(added, s)
	}
	return claims, nil
}

func has(segments []Segment, s Segment) bool {
	return slices.ContainsFunc(segments, func(o Segment) bool { return o.UUID == s.UUID })
}

func named(segments []Segment, name string) []Segment {
	return slices.DeleteFunc(slices.Clone(segments), func(s Segment) bool { return s.Name != name })
}

func (c IndexChange) checkRemovals() error {
	for _, s := range c.Remove {
		if !has(c.Latest, s) {
			return conflictf("segment %s of index %q was dropped or replaced", s.UUID, s.Name)
		}
		isDrop := len(named(c.Add, s.Name)) == 0
		if isDrop && slices.ContainsFunc(named(c.Latest, s.Name), func(o Segment) bool { return !has(c.Read, o) }) {
			return conflictf("index %q got a new segment while it was being dropped", s.Name)
		}
	}
	return nil
}

// checkSiblings compares a new segment with all that will share its name.
func (c IndexChange) checkSiblings(s Segment, added []Segment) error {
	siblings := named(c.Latest, s.Name)
	if len(siblings) == 0 && len(named(c.Read, s.Name)) > 0 {
		return conflictf("index %q was dropped", s.Name)
	}
	siblings = slices.DeleteFunc(siblings, func(o Segment) bool { return has(c.Remove, o) })
	for _, other := range append(siblings, named(added, s.Name)...) {
		problem := c.mismatch(s, other)
		raced := !has(added, other) && !slices.ContainsFunc(c.Read, func(o Segment) bool {
			return o.UUID == other.UUID && c.mismatch(s, o) == problem
		})
		if problem == "" && raced && !bytes.Equal(s.Details, other.Details) {
			problem = "has other settings"
		}
		if problem != "" && raced {
			return conflictf("segment %s of index %q came meanwhile, and %s", other.UUID, s.Name, problem)
		} else if problem != "" {
			return fmt.Errorf("segment %s cannot join index %q, whose segment %s %s", s.UUID, s.Name, other.UUID, problem)
		}
	}
	return nil
}

// mismatch says why other cannot be in one index with s, if there is a reason.
func (t Traits) mismatch(s, other Segment) string {
	switch {
	case !slices.Equal(s.FieldIDs, other.FieldIDs):
		return "is on another column"
	case !strings.EqualFold(s.DetailsName(), other.DetailsName()):
		return "is of another kind"
	case s.IndexVersion != other.IndexVersion && !t.MixesVersions:
		return fmt.Sprintf("has index version %d, not %d", other.IndexVersion, s.IndexVersion)
	case other.Fragments == nil:
		return "does not say which fragments it covers"
	case s.Fragments.Intersects(other.Fragments):
		return fmt.Sprintf("also covers fragment %d", roaring.And(s.Fragments, other.Fragments).Minimum())
	}
	return ""
}

// claim leaves out the fragments whose values changed. Those that were deleted
// stay, as they do in any segment: that is how readers know to mask their rows.
func (r Race) claim(s Segment, change IndexChange) (*roaring.Bitmap, error) {
	claim, gone := s.Fragments.Clone(), roaring.New()
	for _, field := range s.FieldIDs {
		if err := r.checkField(r.Read.field(field)); err != nil {
			return nil, err
		}
		for fragment := range roaring.Values(s.Fragments) {
			switch now := r.Latest.Fingerprint(fragment, field); {
			case now == r.Read.Fingerprint(fragment, field):
			case now == "":
				gone.Add(fragment)
			default:
				claim.Remove(fragment)
			}
		}
	}
	if gone.IsEmpty() {
		return claim, nil
	}
	return claim, r.checkGone(s, claim, gone, change)
}

// checkGone makes sure that the rows of vanished fragments were deleted, or
// moved in a way that readers can follow.
func (r Race) checkGone(s Segment, claim, gone *roaring.Bitmap, change IndexChange) error {
	if r.saw(Forgotten) {
		if r.grew() {
			return conflictf("fragment %d is gone and may have been compacted; the versions that would say were cleaned up", gone.Minimum())
		}
		return nil
	}
	covered, whole := rowids.Coverage(change.Reuse, claim)
	followed := whole && change.FollowsMoves && !r.saw(ColumnsRewritten)
	for _, c := range r.History {
		if c.Kind != Compacted {
			continue
		}
		// A compacted fragment that is still in the coverage is not in the record.
		lost := roaring.And(c.Compacted, covered)
		if !followed {
			lost = roaring.And(c.Compacted, claim)
		}
		if !lost.IsEmpty() {
			return conflictf("version %d compacted fragment %d, which index %q covers", c.Version, lost.Minimum(), s.Name)
		}
	}
	return nil
}
