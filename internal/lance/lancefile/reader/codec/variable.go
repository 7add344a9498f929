package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fsst"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// variable is n+1 offsets, counted from the start of the buffer, and then the bytes.
type variable[T uint32 | uint64] struct {
	symbols *fsst.Table // nil unless the values are FSST codes
}

func newVariable(c *enc21pb.Codec, compression *enc21pb.Fsst) (_ Chunk, err error) {
	var symbols *fsst.Table
	if compression != nil {
		if symbols, err = fsst.ParseTable(compression.Table); err != nil {
			return nil, err
		}
	}
	if c.GetVariable().GetCompression().GetScheme() == enc21pb.Compression_NONE {
		switch c.GetVariable().GetOffsets().GetFlat().GetBits() {
		case 32:
			return variable[uint32]{symbols}, nil
		case 64:
			return variable[uint64]{symbols}, nil
		}
	}
	return nil, errors.New("variable-width values need flat offsets of 32 or 64 bits, and plain bytes")
}

func (variable[T]) Buffers() int { return 1 }

func (v variable[T]) Decode(out *collect.Builder, run Run) error {
	return appendVariable(out, v.symbols, collect.View[T](run.Buffers[0]), run.Buffers[0], run)
}

func appendVariable[T collect.Offset](out *collect.Builder, symbols *fsst.Table, offsets []T, data []byte, run Run) error {
	if len(offsets) <= run.Len {
		return errShort
	}
	for _, pick := range run.Picks {
		picked := offsets[pick.Start : pick.End+1]
		from, to := uint64(picked[0]), uint64(picked[len(picked)-1])
		if from > to || to > uint64(len(data)) {
			return fmt.Errorf("offsets %d to %d lie outside a buffer of %d bytes", from, to, len(data))
		}
		if symbols == nil {
			collect.AppendOffsets(out, picked)
			copy(out.Bytes().Extend(int(to-from), 1), data[from:])
		} else if err := appendFSST(out, symbols, picked, data, int(to-from)); err != nil {
			return err
		}
	}
	return nil
}

// fsstRoom is enough for any n codes, so that the decoder never grows its output.
func fsstRoom(n int) int { return 8*n + 8 }

func appendFSST[T collect.Offset](out *collect.Builder, symbols *fsst.Table, offsets []T, codes []byte, n int) error {
	scratch := out.Arena().Borrow()
	defer out.Arena().Return(scratch)
	ends := append(collect.View[int64](scratch.Extend(8*len(offsets), 1))[:0], 0)
	data, ends, err := fsst.Decode(symbols, out.Bytes().Spare(fsstRoom(n))[:0], ends, codes, offsets)
	if err != nil {
		return err
	}
	collect.AppendOffsets(out, ends)
	out.Bytes().Extend(len(data), 1)
	return nil
}

// ExpandFSST appends the values of codes, a builder of large binary, to out.
func ExpandFSST(out *collect.Builder, symbols *fsst.Table, codes *collect.Builder) error {
	run := Run{Len: codes.Len, Picks: []lancefile.Range{{End: int64(codes.Len)}}}
	return appendVariable(out, symbols, collect.View[int64](codes.Data()), codes.Bytes().Data(), run)
}

// variableBlock is a header, n+1 offsets from 0, and the bytes. The header is two
// words as wide as an offset: that width in bits, and where the bytes start. In
// early 2.1 files the width is one byte, and a word with n follows it.
type variableBlock struct{}

func (variableBlock) Buffers() int { return 1 }

func (variableBlock) Decode(out *collect.Builder, run Run) error {
	data := run.Buffers[0]
	if len(data) < 4 || data[0] != 32 && data[0] != 64 {
		return errors.New("a block of variable-width values has no valid header")
	}
	width := int(data[0] / 8)
	header := 2 * width
	if binary.LittleEndian.Uint32(data) > 64 {
		header++
	}
	start := header + collect.Times(run.Len+1, width)
	if start > len(data) || Uint(data[header-width:header]) != uint64(start) {
		return fmt.Errorf("a block of %d bytes does not hold %d variable-width values", len(data), run.Len)
	}
	if width == 4 {
		return appendVariable(out, nil, collect.View[uint32](data[header:start]), data[start:], run)
	}
	return appendVariable(out, nil, collect.View[uint64](data[header:start]), data[start:], run)
}
