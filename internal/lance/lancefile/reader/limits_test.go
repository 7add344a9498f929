package reader

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

// crafted is a sparse 2.1 file with one column of one page.
type crafted struct {
	// hole is the bytes before the metadata. The rest are sizes that the metadata claims.
	hole, page, global, schema, metadata uint64
	// size is what the manifest says.
	size int64
}

func (c crafted) read(t *testing.T) error {
	descriptor, err := proto.Marshal(&filepb.Descriptor{Rows: 1, Schema: &filepb.Schema{Fields: []*filepb.Field{{ParentId: -1, Name: "n", LogicalType: "int8"}}}})
	require.NoError(t, err)
	column, err := proto.Marshal(&filepb.Column{Pages: []*filepb.Page{{Rows: 1, BufferOffsets: []uint64{0}, BufferSizes: []uint64{c.page}}}})
	require.NoError(t, err)
	columnAt := c.hole + uint64(len(descriptor))
	tablesAt, schema := columnAt+uint64(len(column)), tableEntry{c.hole, uint64(len(descriptor))}
	if c.schema > 0 {
		schema = tableEntry{0, c.schema}
	}
	tail, err := binary.Append(append(descriptor, column...), binary.LittleEndian, []uint64{
		columnAt, uint64(len(column)), schema.offset, schema.size, 0, c.global,
		columnAt - c.metadata, tablesAt, tablesAt + tableEntrySize, 2 | 1<<32,
	})
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse.lance"))
	require.NoError(t, err)
	_, err = file.WriteAt(append(tail, "\x02\x00\x01\x00LANC"...), int64(c.hole))
	require.NoError(t, err)
	require.NoError(t, file.Close())

	f, err := Open(t.Context(), store.Path{Key: file.Name()}, Options{Size: c.size})
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.GlobalBuffer(t.Context(), 1); err != nil {
		return err
	}
	_, err = f.format.(*container).pages(0)
	return err
}

func TestLengthsAreCheckedBeforeAllocating(t *testing.T) {
	const hole = fetch.MaxSpan + 1
	for cause, file := range map[string]crafted{
		"may take at most 1073741824 bytes":                 {hole: hole, metadata: fetch.MaxMetadata},
		"schema has 1073741825 bytes, and the limit":        {hole: hole, schema: fetch.MaxMetadata + 1},
		"buffer has 68719476737 bytes, and the limit":       {hole: hole, page: fetch.MaxSpan + 1},
		"4294967297 bytes are needed in one piece, and the": {hole: hole, global: fetch.MaxWhole + 1},
		"but refers to 1073741824 at offset 0":              {page: 1 << 30},
		"but refers to 1073741825 at offset 0":              {global: 1<<30 + 1},
		"it ends before byte 34359738368":                   {page: 1 << 30, size: 1 << 35},
	} {
		alloclimit.Refused(t, cause, func() error { return file.read(t) })
	}
}
