package indexmeta

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
)

func segment(id string, fragments ...uint32) lance.IndexSegment {
	return lance.IndexSegment{UUID: id, Fragments: roaring.BitmapOf(fragments...)}
}

func TestDisplace(t *testing.T) {
	ids := func(segments []lance.IndexSegment) (text string) {
		for _, s := range segments {
			text += s.UUID
		}
		return text
	}
	existing := []lance.IndexSegment{segment("a", 0, 1), segment("b", 2), segment("e")}
	for _, c := range []struct {
		covered        []uint32
		replaced, kept string
	}{
		{nil, "e", "ab"},
		{[]uint32{0, 1, 5}, "ae", "b"},
		{[]uint32{0, 1, 2}, "abe", ""},
	} {
		replaced, kept, err := Displace(existing, roaring.BitmapOf(c.covered...))
		require.NoError(t, err)
		require.Equal(t, []string{c.replaced, c.kept}, []string{ids(replaced), ids(kept)})
	}
	_, _, err := Displace(existing, roaring.BitmapOf(1, 2))
	require.ErrorContains(t, err, "cover its fragments 0 as well")
}

func TestDisjoint(t *testing.T) {
	segments := []lance.IndexSegment{segment("a", 0, 1), segment("b", 2, 3, 7)}
	covered, err := Disjoint(segments)
	require.NoError(t, err)
	require.Equal(t, "0-3,7", Format(covered))
	_, err = Disjoint(append(segments, segment("c", 3, 4)))
	require.ErrorContains(t, err, "segments b and c overlap: both cover fragments 3")
}

func TestNumberedNames(t *testing.T) {
	for name, is := range map[string]bool{"x_idx": true, "x_idx_2": true, "x_idx_": false, "x_idx_old": false, "xx_idx": false} {
		require.Equal(t, is, isNumbered(name, "x_idx"), name)
	}
}
