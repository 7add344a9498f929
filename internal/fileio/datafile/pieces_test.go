package datafile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/store"
)

func TestSpooledPiecesGiveTheFileOfOneWriter(t *testing.T) {
	stored, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{
		{Name: "c", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true},
		schema.BlobV2(arrow.Field{Name: "b", Nullable: true}),
	}, nil), 0)
	require.NoError(t, err)
	layout, folder := datafile.Layout{Schema: stored, Version: lancefile.V22}, t.TempDir()
	require.True(t, layout.Spooled())
	renamed := layout.Plain().Fields()
	renamed[0].Name = "other"

	var whole strings.Builder
	one, err := layout.NewWriter(&whole, 0)
	require.NoError(t, err)
	var pieces []writer.Piece
	var sources []store.Source
	for _, name := range []string{"first", "second"} {
		file, err := os.Create(filepath.Join(folder, name))
		require.NoError(t, err)
		w, err := layout.NewPieceWriter(file, 0)
		require.NoError(t, err)
		for _, columns := range []*arrow.Schema{layout.Plain(), arrow.NewSchema(renamed, nil)} {
			batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader(`[{"c": "`+name+`", "b": "YWJj"}, {"b": ""}, {}]`))
			require.NoError(t, err)
			require.NoError(t, w.Write(batch))
			require.NoError(t, one.Write(batch))
		}
		piece, err := w.ClosePiece()
		require.NoError(t, err)
		require.NoError(t, file.Close())
		pieces, sources = append(pieces, piece), append(sources, store.Source{Path: store.Path{Key: file.Name()}, Size: piece.Size})
	}
	_, err = one.Close()
	require.NoError(t, err)

	place := store.Path{Key: filepath.Join(folder, "joined")}
	size, err := layout.Join(t.Context(), place, pieces, sources, 0)
	require.NoError(t, err)
	joined, err := place.ReadAll(t.Context(), size)
	require.NoError(t, err)
	require.Equal(t, whole.String(), string(joined))

	pieces[0].Rows++
	_, err = layout.Join(t.Context(), store.Path{Key: filepath.Join(folder, "short")}, pieces, sources, 0)
	require.ErrorContains(t, err, "13 rows were spooled")
}
