package conflict

import (
	"errors"
	"fmt"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

func TestWhichGroupsOfARewriteCanCommit(t *testing.T) {
	version := func(change func(m *tablepb.Manifest)) State {
		m := &tablepb.Manifest{Fields: []*filepb.Field{{Name: "a"}}}
		for id := range uint64(4) {
			m.Fragments = append(m.Fragments, &tablepb.Fragment{Id: id, Files: []*tablepb.DataFile{{Path: fmt.Sprint(id)}}})
		}
		if change != nil {
			change(m)
		}
		return State{Manifest: m}
	}
	updateFirst := func(m *tablepb.Manifest) { m.Fragments[0].Files[0].Path = "new" }
	covering := func(holdsRowIDs bool, fragments ...uint32) []Coverage {
		return []Coverage{{UUID: "s", Fragments: roaring.BitmapOf(fragments...), HoldsRowIDs: holdsRowIDs}}
	}
	for name, c := range map[string]struct {
		change   func(*tablepb.Manifest)
		history  []Change
		segments []Coverage
		swaps    []Swap
		// want has a letter for each group: c if it commits, and l if it is left out.
		want string
	}{
		"nothing":            {want: "cc"},
		"a delete":           {change: func(m *tablepb.Manifest) { m.Fragments[0].Deletions = &tablepb.DeletionFile{} }, want: "cc"},
		"a size is noted":    {change: func(m *tablepb.Manifest) { m.Fragments[0].Files[0].Size = 9 }, want: "cc"},
		"one is emptied":     {change: func(m *tablepb.Manifest) { m.Fragments = m.Fragments[1:] }, want: "cc"},
		"a group is gone":    {change: func(m *tablepb.Manifest) { m.Fragments = m.Fragments[2:] }, want: "lc"},
		"an update in place": {change: updateFirst, want: "lc"},
		"a compaction":       {history: []Change{{Compacted: roaring.BitmapOf(3)}}, want: "cl"},
		"a dropped column":   {change: func(m *tablepb.Manifest) { m.Fields = nil }},

		"a new index of addresses":    {segments: covering(false, 0, 1), want: "lc"},
		"a new index of row ids":      {segments: covering(true, 0, 1, 2, 3), want: "cc"},
		"one that covers a part":      {segments: covering(true, 0, 1, 2), want: "cl"},
		"no group is left":            {segments: covering(false, 1, 2)},
		"a remapped index":            {segments: covering(false, 0, 1), swaps: []Swap{{[]string{"s"}, []int{0}}}, want: "cc"},
		"one that was dropped":        {change: updateFirst, swaps: []Swap{{[]string{"s"}, []int{0}}}, want: "lc"},
		"one that needs a lost group": {change: updateFirst, segments: covering(false, 0, 1), swaps: []Swap{{[]string{"s"}, []int{0}}}},
		"one of two was dropped":      {segments: covering(false, 0), swaps: []Swap{{[]string{"s", "t"}, []int{0}}}, want: "lc"},
	} {
		race := Race{Read: version(nil), Latest: version(c.change), History: c.history}
		groups := []*roaring.Bitmap{roaring.BitmapOf(0, 1), roaring.BitmapOf(2, 3)}
		obstacles, _, err := race.RebaseRewrite(RewriteChange{Groups: groups, Swaps: c.swaps, Segments: c.segments})
		got := ""
		for _, obstacle := range obstacles {
			got += map[bool]string{true: "c", false: "l"}[obstacle == ""]
		}
		require.Equal(t, c.want, got, name)
		require.Equal(t, c.want == "", errors.Is(err, errclass.ErrConflict), name)
	}
}
