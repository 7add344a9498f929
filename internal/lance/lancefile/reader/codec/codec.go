// Package codec decodes the values of Lance pages.
//
// A codec's bytes depend on where it stands. A [Chunk] holds a run of values in
// one or more buffers. A block, such as a dictionary or the levels of a chunk,
// always has one buffer, and otherwise works like a chunk. [Items] are encoded
// one by one, so that each can be read alone.
package codec

import (
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// Run is the stored form of some values, and the ones that are wanted.
type Run struct {
	// Buffers has as many entries as the codec says. It may replace them.
	Buffers [][]byte
	Len     int
	// Picks are ascending ranges within Len.
	Picks []lancefile.Range
}

// Chunk decodes runs of values. It is safe for concurrent use.
type Chunk interface {
	Buffers() int
	Decode(out *collect.Builder, run Run) error
}

var errShort = errors.New("a buffer is too short for its values")

// NewChunk returns the decoder for the values of a mini-block page.
func NewChunk(c *enc21pb.Codec) (Chunk, error) {
	switch kind := c.GetKind().(type) {
	case *enc21pb.Codec_Variable:
		return newVariable(c, nil)
	case *enc21pb.Codec_Fsst:
		return newVariable(kind.Fsst.GetValues(), kind.Fsst)
	case *enc21pb.Codec_RunLength:
		return newRuns(kind.RunLength, false)
	case *enc21pb.Codec_FixedList:
		return newFixedLists(kind.FixedList)
	case *enc21pb.Codec_Repeated:
		return newAllNull(kind.Repeated)
	case *enc21pb.Codec_Compressed:
		return newCompressed(kind.Compressed, NewChunk)
	}
	return newAnywhere(c)
}

// NewBlock returns the decoder for a dictionary or for levels.
func NewBlock(c *enc21pb.Codec) (Chunk, error) {
	switch kind := c.GetKind().(type) {
	case *enc21pb.Codec_Variable:
		return variableBlock{}, nil
	case *enc21pb.Codec_RunLength:
		return newRuns(kind.RunLength, true)
	case *enc21pb.Codec_FixedList:
		return newRowWise(c)
	case *enc21pb.Codec_Compressed:
		return newCompressed(kind.Compressed, NewBlock)
	}
	return newAnywhere(c)
}

// newAnywhere handles the codecs that are the same in chunks and blocks.
func newAnywhere(c *enc21pb.Codec) (Chunk, error) {
	switch kind := c.GetKind().(type) {
	case *enc21pb.Codec_Flat:
		bits, err := flatBits(c)
		return flat{bits}, err
	case *enc21pb.Codec_InlinePacking:
		return newInlinePacking(kind.InlinePacking)
	case *enc21pb.Codec_OutOfLinePacking:
		return newOutOfLinePacking(kind.OutOfLinePacking)
	case *enc21pb.Codec_ByteSplit:
		return newByteSplit(kind.ByteSplit)
	case *enc21pb.Codec_PackedStruct:
		return newRowWise(c)
	}
	return nil, unsupported(c)
}

func unsupported(c *enc21pb.Codec) error {
	m := c.ProtoReflect()
	if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
		return fmt.Errorf("the codec %s is not supported in this place", field.Name())
	}
	return errors.New("a codec is missing or unknown")
}

// maxValueBits bounds the width of one fixed-width value.
const maxValueBits = 1 << 34

// flatBits returns the width of a codec that must be flat.
func flatBits(c *enc21pb.Codec) (int, error) {
	f := c.GetFlat()
	switch {
	case f == nil:
		return 0, unsupported(c)
	case f.Compression.GetScheme() != enc21pb.Compression_NONE:
		return 0, errors.New("compression inside a flat codec is not supported")
	case f.Bits == 0 || f.Bits > maxValueBits || f.Bits != 1 && f.Bits%8 != 0:
		return 0, fmt.Errorf("flat values of %d bits are not supported", f.Bits)
	}
	return int(f.Bits), nil
}

// WordBits returns the width of the integers that a chunk codec yields, or 0.
func WordBits(c Chunk) int {
	switch c := c.(type) {
	case flat:
		return c.bits
	case words:
		return 8 * c.width
	case compressed:
		return WordBits(c.inner)
	}
	return 0
}

// flat is values as Arrow holds them.
type flat struct{ bits int }

func (flat) Buffers() int { return 1 }

func (f flat) Decode(out *collect.Builder, run Run) error {
	data := run.Buffers[0]
	if 8*len(data) < collect.Times(run.Len, f.bits) {
		return errShort
	}
	for _, pick := range run.Picks {
		if from, n := int(pick.Start), int(pick.Len()); f.bits == 1 {
			out.AppendBits(data, from, n)
		} else {
			copy(out.Extend(n, f.bits/8), data[from*f.bits/8:])
		}
	}
	return nil
}
