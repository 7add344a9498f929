package schema

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func TestEveryTypeAsInStockLance(t *testing.T) {
	dir := t.TempDir()
	stream, err := ipc.NewReader(bytes.NewReader(pylance.Python(t, "testdata/all_types.py", dir)))
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(dir, "_versions", "1.manifest"))
	require.NoError(t, err)
	file, err := manifest.Decode(data)
	require.NoError(t, err)
	stock := file.Manifest

	read, err := FromProto(stock.Fields, stock.SchemaMetadata)
	require.NoError(t, err)
	require.Equal(t, stream.Schema().String(), read.Arrow().String())

	written, err := FromArrow(stream.Schema(), 0)
	require.NoError(t, err)
	require.Equal(t, stock.SchemaMetadata, written.Proto().Metadata)
	require.Len(t, written.Proto().Fields, len(stock.Fields))
	for i, got := range written.Proto().Fields {
		require.True(t, proto.Equal(stock.Fields[i], got), "want %v\ngot  %v", stock.Fields[i], got)
	}
}

func TestUnknownTypesSpoilOnlyTheirColumn(t *testing.T) {
	for _, name := range []string{
		"", "variant", "list", "map", "decimal:64:9:2", "timestamp:us", "fixed_size_list:float:0", "fixed_size_list:float:-1",
		"fixed_size_binary:99999999999", "dict:string:float:false", strings.Repeat("fixed_size_list:", 99) + "float" + strings.Repeat(":2", 99),
	} {
		s, err := FromProto([]*filepb.Field{
			{Id: 0, ParentId: -1, Name: "outer", LogicalType: "struct"},
			{Id: 1, ParentId: 0, Name: "odd", LogicalType: name},
			{Id: 2, ParentId: 0, Name: "fine", LogicalType: "int8"},
		}, nil)
		require.NoError(t, err)
		outer := s.Fields[0]
		require.ErrorContains(t, outer.Check(), `field "odd"`, name)
		require.NoError(t, outer.WithChildren(outer.Children[1]).Check())
	}
}

func TestRefusedSchemas(t *testing.T) {
	deep := arrow.PrimitiveTypes.Int8
	var stored []*filepb.Field
	for id := range int32(MaxDepth + 1) {
		deep = arrow.ListOf(deep)
		stored = append(stored, &filepb.Field{Id: id, ParentId: id - 1, LogicalType: "struct"})
	}
	_, err := FromProto(stored, nil)
	require.ErrorIs(t, err, errTooDeep)
	_, err = FromProto(stored[1:], nil)
	require.ErrorContains(t, err, "has parent 0")

	twice := arrow.Field{Name: "x", Type: arrow.Null}
	for cause, kind := range map[string]arrow.DataType{
		"nest more than":   deep,
		"cannot be stored": arrow.FixedSizeListOf(2, arrow.ListOf(arrow.Null)),
		"two fields":       arrow.StructOf(twice, twice),
	} {
		_, err := FromArrow(arrow.NewSchema([]arrow.Field{{Name: "c", Type: kind}}, nil), 0)
		require.ErrorContains(t, err, cause)
	}
}
