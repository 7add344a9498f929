package fulltext

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
)

const (
	metadataFile   = "metadata.lance"
	partitionsKey  = "partitions"
	paramsKey      = "params"
	totalTokensKey = "total_tokens"

	// batchBytes is about how much is read or written at a time.
	batchBytes = 1 << 20
)

func docsFile(partition uint64) string     { return fmt.Sprintf("part_%d_docs.lance", partition) }
func tokensFile(partition uint64) string   { return fmt.Sprintf("part_%d_tokens.lance", partition) }
func postingsFile(partition uint64) string { return fmt.Sprintf("part_%d_invert.lance", partition) }

var (
	blobs   = arrow.BinaryTypes.LargeBinary
	uint32s = arrow.PrimitiveTypes.Uint32
	uint64s = arrow.PrimitiveTypes.Uint64

	metadataFields = []arrow.Field{{Name: "deleted_fragments", Type: arrow.BinaryTypes.Binary}}
	docsFields     = []arrow.Field{{Name: "_rowid", Type: uint64s}, {Name: "_num_tokens", Type: uint32s}}
	tokensFields   = []arrow.Field{
		{Name: "_token_fst_bytes", Type: blobs}, {Name: "_token_next_id", Type: uint32s}, {Name: "_token_total_length", Type: uint64s},
	}

	blocksField    = arrow.Field{Name: "_posting", Type: arrow.ListOf(blobs)}
	maxScoreField  = arrow.Field{Name: "_max_score", Type: arrow.PrimitiveTypes.Float32}
	lengthField    = arrow.Field{Name: "_length", Type: uint32s}
	impactsField   = arrow.Field{Name: "_impacts", Type: arrow.ListOf(blobs)}
	positionFields = []arrow.Field{{Name: "_compressed_position", Type: blobs}, {Name: "_position_block_offset", Type: arrow.ListOf(uint32s)}}
)

// postingsFields leaves out the impacts only to read an older file.
func postingsFields(withImpacts, withPositions bool) []arrow.Field {
	fields := []arrow.Field{blocksField, maxScoreField, lengthField}
	if withImpacts {
		fields = append(fields, impactsField)
	}
	if withPositions {
		fields = append(fields, positionFields...)
	}
	return fields
}

// formatOf returns the metadata that names the encoding of the posting lists.
func formatOf(withPositions bool) map[string]string {
	format := map[string]string{
		"format_version": strconv.Itoa(formatVersion), "posting_block_size": strconv.Itoa(posting.BlockSize), "posting_tail_codec": "varint_delta_v1",
	}
	if withPositions {
		format["positions_layout"], format["positions_codec"] = "shared_stream_v2", "packed_delta_v1"
	}
	return format
}

// segmentFormatOf also names the encoding of the tokens.
func segmentFormatOf(withPositions bool) map[string]string {
	format := formatOf(withPositions)
	format["token_set_format"] = "fst"
	return format
}

func newArray(t arrow.DataType, length int, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	all := []*memory.Buffer{nil}
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	return array.MakeFromData(array.NewData(t, length, all, children, 0, 0))
}

func numbers[T uint32 | uint64 | float32](values ...T) arrow.Array {
	return newArray(arrow.GetDataType[T](), len(values), nil, arrow.GetBytes(values))
}

func blobArray(v posting.Values) arrow.Array {
	return newArray(blobs, v.Len(), nil, arrow.GetBytes(v.Offsets), v.Data)
}

func listArray(bounds []int32, items arrow.Array) arrow.Array {
	return newArray(arrow.ListOf(items.DataType()), len(bounds)-1, []arrow.ArrayData{items.Data()}, arrow.GetBytes(bounds))
}

// columnsOf returns arrays that share the memory of rows.
func columnsOf(rows *posting.Rows, withPositions bool) []arrow.Array {
	columns := []arrow.Array{
		listArray(rows.BlockBounds, blobArray(rows.Blocks)), numbers(rows.MaxScores...), numbers(rows.Lengths...),
		listArray(rows.ImpactBounds, blobArray(rows.Impacts)),
	}
	if withPositions {
		columns = append(columns, blobArray(rows.Positions), listArray(rows.BlockBounds, numbers(rows.BlockOffsets...)))
	}
	return columns
}

// rowsOf undoes [columnsOf] for a batch that was read from a file with checked types.
func rowsOf(batch arrow.RecordBatch, withImpacts, withPositions bool) (*posting.Rows, error) {
	values := func(column arrow.Array) (v posting.Values) {
		if data := column.Data().Buffers()[2]; data != nil {
			v.Data = data.Bytes()
		}
		if column.Len() > 0 {
			v.Offsets = column.(*array.LargeBinary).ValueOffsets()
		}
		return v
	}
	list := func(column int) ([]int32, arrow.Array) {
		lists := batch.Column(column).(*array.List)
		return lists.Offsets()[lists.Offset():][:lists.Len()+1], lists.ListValues()
	}
	bounds, blocks := list(0)
	rows := &posting.Rows{
		Blocks: values(blocks), BlockBounds: bounds,
		MaxScores: batch.Column(1).(*array.Float32).Values(), Lengths: batch.Column(2).(*array.Uint32).Values(),
	}
	if withImpacts {
		bounds, impacts := list(3)
		rows.Impacts, rows.ImpactBounds = values(impacts), bounds
	}
	if last := int(batch.NumCols()) - 1; withPositions {
		bounds, offsets := list(last)
		if rows.Positions, rows.BlockOffsets = values(batch.Column(last-1)), offsets.(*array.Uint32).Values(); !slices.Equal(bounds, rows.BlockBounds) {
			return nil, errors.New("the blocks of positions do not match those of documents")
		}
	}
	return rows, nil
}
