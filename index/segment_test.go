package index_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
)

func TestFormat1KeepsOpening(t *testing.T) {
	golden, err := os.ReadFile("testdata/segment-format-1.json")
	require.NoError(t, err)
	var segment index.Segment
	require.NoError(t, segment.UnmarshalBinary(golden))

	metadata := indexmeta.Metadata(segment)
	require.Equal(t, []uint32{1, 2}, metadata.Fragments.ToArray())
	require.Equal(t, []int32{2}, metadata.FieldIDs)
	require.Equal(t, "/lance.table.ZoneMapIndexDetails", metadata.DetailsURL)
	require.Equal(t, "zonemap.lance", metadata.Files[0].Name)

	again, err := segment.MarshalBinary()
	require.NoError(t, err)
	require.Equal(t, string(bytes.TrimSpace(golden)), string(again))

	newer := bytes.Replace(golden, []byte(`"format":1`), []byte(`"format":2,"rows":"many"`), 1)
	require.ErrorContains(t, segment.UnmarshalBinary(newer), "has format 2")
}

func FuzzSegment(f *testing.F) {
	golden, err := os.ReadFile("testdata/segment-format-1.json")
	require.NoError(f, err)
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		var segment index.Segment
		if json.Unmarshal(data, &segment) == nil {
			require.Len(t, segment.Stamps, len(segment.Fragments))
			require.LessOrEqual(t, int(indexmeta.Metadata(segment).Fragments.GetCardinality()), len(segment.Fragments))
		}
	})
}
