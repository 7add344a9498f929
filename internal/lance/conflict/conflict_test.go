package conflict

import (
	"errors"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// files names the one data file of each fragment.
type files map[uint32]string

var (
	base      = files{0: "a", 1: "b", 2: "c"}
	key       = &filepb.Field{Id: 1, ParentId: -1, Name: "key", LogicalType: "int64", Nullable: true}
	forgotten = Change{Kind: Forgotten}
)

func state(fragments files, fields ...*filepb.Field) State {
	m := &tablepb.Manifest{Fields: fields}
	for id, name := range fragments {
		m.Fragments = append(m.Fragments, &tablepb.Fragment{Id: uint64(id), Files: []*tablepb.DataFile{{Path: name}}})
	}
	return State{Manifest: m, Fingerprint: func(fragment uint32, _ int32) string { return fragments[fragment] }}
}

func compacted(ids ...uint32) Change {
	return Change{Kind: Compacted, Compacted: roaring.BitmapOf(ids...)}
}

func btree(id string, fragments ...uint32) Segment {
	return Segment{UUID: id, Name: "key_idx", FieldIDs: []int32{1}, DetailsURL: "BTreeIndexDetails", Fragments: roaring.BitmapOf(fragments...)}
}

func with(s Segment, change func(*Segment)) Segment {
	change(&s)
	return s
}

func reused(after uint64, before ...uint64) *tablepb.ReuseLog {
	group := &tablepb.ReuseLog_Group{After: []*tablepb.ReuseLog_Member{{Id: after}}}
	for _, id := range before {
		group.Before = append(group.Before, &tablepb.ReuseLog_Member{Id: id})
	}
	return &tablepb.ReuseLog{Compactions: []*tablepb.ReuseLog_Compaction{{Groups: []*tablepb.ReuseLog_Group{group}}}}
}

func TestWhatASegmentMayClaim(t *testing.T) {
	both, joined := []uint32{0, 1}, files{2: "c", 3: "d"}
	for name, c := range map[string]struct {
		latest  files
		history []Change
		reuse   *tablepb.ReuseLog
		kind    string
		claim   []uint32
		err     error
	}{
		"append":                      {latest: files{0: "a", 1: "b", 2: "c", 3: "d"}, history: []Change{{}}, claim: both},
		"fragment deleted":            {latest: files{0: "a", 3: "d"}, history: []Change{{}, {}}, claim: both},
		"column rewritten":            {latest: files{0: "a", 1: "x"}, history: []Change{{Kind: ColumnsRewritten}}, claim: []uint32{0}},
		"rewritten, forgotten":        {latest: files{0: "a", 1: "x"}, history: []Change{forgotten}, claim: []uint32{0}},
		"deleted, forgotten":          {latest: files{0: "a", 2: "c"}, history: []Change{forgotten}, claim: both},
		"perhaps compacted":           {latest: joined, history: []Change{forgotten}, err: errclass.ErrConflict},
		"perhaps overwritten":         {latest: files{0: "x", 1: "y"}, history: []Change{forgotten}, err: errclass.ErrConflict},
		"compacted":                   {latest: joined, history: []Change{compacted(0, 1)}, err: errclass.ErrConflict},
		"compacted elsewhere":         {latest: files{0: "a", 3: "d"}, history: []Change{{}, compacted(2)}, claim: both},
		"deferred":                    {latest: joined, history: []Change{compacted(0, 1)}, reuse: reused(3, 0, 1), claim: both},
		"deferred, then not":          {latest: files{4: "e"}, history: []Change{compacted(0, 1), compacted(2, 3)}, reuse: reused(3, 0, 1), err: errclass.ErrConflict},
		"deferred with a stranger":    {latest: files{3: "d"}, history: []Change{compacted(0, 1, 2)}, reuse: reused(3, 0, 1, 2), err: errclass.ErrConflict},
		"deferred and rewritten":      {latest: joined, history: []Change{compacted(0, 1), {Kind: ColumnsRewritten}}, reuse: reused(3, 0, 1), err: errclass.ErrConflict},
		"deferred, zone map":          {latest: joined, history: []Change{compacted(0, 1)}, reuse: reused(3, 0, 1), kind: "ZoneMapIndexDetails", err: errclass.ErrConflict},
		"overwritten":                 {latest: base, history: []Change{{Kind: Overwritten}}, err: errclass.ErrIncompatible},
		"restored":                    {latest: base, history: []Change{{Kind: Restored}}, err: errclass.ErrIncompatible},
		"unknown operation":           {latest: base, history: []Change{Describe(2, &tablepb.Transaction{})}, err: errclass.ErrConflict},
		"dropped, and its id re-used": {latest: base, history: []Change{{FieldIDs: []int32{0}}, {FieldIDs: []int32{0, 1}}}, err: errclass.ErrIncompatible},
	} {
		t.Run(name, func(t *testing.T) {
			race, s := Race{Read: state(base, key), Latest: state(c.latest, key), History: c.history}, btree("new", 0, 1)
			if c.kind != "" {
				s.DetailsURL = c.kind
			}
			claims, err := race.RebaseIndex(IndexChange{Add: []Segment{s}, Reuse: c.reuse, Traits: Traits{FollowsMoves: c.kind == ""}})
			if tableErr := race.CheckTable(); tableErr != nil {
				err = tableErr
			}
			if require.ErrorIs(t, err, c.err); err == nil {
				require.Equal(t, c.claim, claims[0].ToArray())
			}
		})
	}
}

func TestSegmentsOfOneName(t *testing.T) {
	type list = []Segment
	ours, old, disjoint := list{btree("new", 0)}, btree("old", 0, 1), btree("other", 2)
	meanwhile := func(change func(*Segment)) IndexChange {
		return IndexChange{Add: ours, Latest: list{with(disjoint, change)}}
	}
	for name, c := range map[string]struct {
		IndexChange
		cause      string
		isConflict bool
	}{
		"disjoint":            {IndexChange: meanwhile(func(*Segment) {})},
		"another name":        {IndexChange: meanwhile(func(s *Segment) { s.Name, s.Fragments = "x", old.Fragments })},
		"replacement":         {IndexChange: IndexChange{Add: ours, Remove: list{old}, Read: list{old}, Latest: list{old, disjoint}}},
		"overlap":             {meanwhile(func(s *Segment) { s.Fragments = old.Fragments }), "also covers fragment 0", true},
		"another kind":        {meanwhile(func(s *Segment) { s.DetailsURL = "BitmapIndexDetails" }), "another kind", true},
		"another version":     {meanwhile(func(s *Segment) { s.IndexVersion = 1 }), "index version 1, not 0", true},
		"another column":      {meanwhile(func(s *Segment) { s.FieldIDs = []int32{2} }), "another column", true},
		"other settings":      {meanwhile(func(s *Segment) { s.Details = []byte{8, 1} }), "other settings", true},
		"unknown coverage":    {meanwhile(func(s *Segment) { s.Fragments = nil }), "does not say", true},
		"sibling grew":        {IndexChange{Add: ours, Read: list{disjoint}, Latest: list{btree("other", 0, 2)}}, "also covers", true},
		"removed one is gone": {IndexChange{Add: ours, Remove: list{old}, Read: list{old}, Latest: list{disjoint}}, "dropped or replaced", true},
		"index dropped":       {IndexChange{Add: ours, Read: list{disjoint}}, "was dropped", true},
		"drop misses one":     {IndexChange{Remove: list{old}, Read: list{old}, Latest: list{old, disjoint}}, "got a new segment", true},
		"overlap when read":   {IndexChange{Add: ours, Read: list{old}, Latest: list{old}}, "also covers", false},
		"overlap among ours":  {IndexChange{Add: list{old, ours[0]}}, "also covers", false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Race{Read: state(base, key), Latest: state(base, key)}.RebaseIndex(c.IndexChange)
			if c.cause == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.cause)
			require.Equal(t, c.isConflict, errors.Is(err, errclass.ErrConflict))
		})
	}
}

func TestAppend(t *testing.T) {
	type fields = []*filepb.Field
	renamed := &filepb.Field{Id: 1, ParentId: -1, Name: "renamed", LogicalType: "int64", Nullable: true}
	for name, c := range map[string]struct {
		latest  fields
		history []Change
		err     error
	}{
		"renamed":            {latest: fields{renamed}},
		"perhaps replaced":   {latest: fields{renamed}, history: []Change{forgotten}, err: errclass.ErrConflict},
		"nullable column":    {latest: fields{key, {Id: 2, ParentId: -1, Nullable: true}, {Id: 3, ParentId: 2}}},
		"required column":    {latest: fields{key, {Id: 2, ParentId: -1}}, err: errclass.ErrConflict},
		"member of a column": {latest: fields{key, {Id: 2, ParentId: 1, Nullable: true}}, err: errclass.ErrConflict},
		"nulls forbidden":    {latest: fields{{Id: 1, Name: "key", LogicalType: "int64"}}, err: errclass.ErrConflict},
		"dropped":            {err: errclass.ErrIncompatible},
	} {
		race := Race{Read: state(base, key), Latest: state(base, c.latest...), History: c.history}
		require.ErrorIs(t, race.CheckAppend(), c.err, name)
	}
}
