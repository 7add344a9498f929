package posting

import (
	"bytes"
	"errors"
	"math"
	"slices"
)

var errDamaged = errors.New("the posting list is damaged")

// Decoder reads the posting lists of one partition.
type Decoder struct {
	// DocLengths is the number of tokens in each document.
	DocLengths    []uint32
	WithPositions bool

	docs, frequencies [BlockSize]uint32
	gaps              []uint32
}

// Each visits the blocks of one row, each good only during the call. Their documents
// exist and ascend, and no frequency is zero or more than its document's length.
func (d *Decoder) Each(rows *Rows, row int, visit func(Block)) error {
	first, end, left := int(rows.BlockBounds[row]), int(rows.BlockBounds[row+1]), int(rows.Lengths[row])
	if end-first != (left+BlockSize-1)/BlockSize {
		return errDamaged
	}
	next := uint32(0)
	for i := first; i < end; i, left = i+1, left-BlockSize {
		block, ok := d.block(rows.Blocks.At(i), min(left, BlockSize))
		occurrences := 0
		for j, doc := range block.Docs {
			if !ok || doc < next || int(doc) >= len(d.DocLengths) || block.Frequencies[j]-1 >= d.DocLengths[doc] {
				return errDamaged
			}
			next, occurrences = doc+1, occurrences+int(block.Frequencies[j])
		}
		if d.WithPositions {
			data := rows.Positions.At(row)
			start, stop := int(rows.BlockOffsets[i]), len(data)
			if i+1 < end {
				stop = int(rows.BlockOffsets[i+1])
			}
			if start > stop || stop > len(data) || !d.readGaps(data[start:stop], occurrences) {
				return errDamaged
			}
			block.Gaps = d.gaps
		}
		visit(block)
	}
	return nil
}

func (d *Decoder) block(data []byte, n int) (Block, bool) {
	s := source{data: data}
	s.take(4)
	if n == BlockSize {
		first := le.Uint32(s.take(4))
		s.group(&d.docs)
		s.group(&d.frequencies)
		d.docs[0] += first
	} else {
		s.varints(d.docs[:n])
		s.varints(d.frequencies[:n])
	}
	for i := 1; i < n; i++ {
		d.docs[i] += d.docs[i-1]
	}
	return Block{Docs: d.docs[:n], Frequencies: d.frequencies[:n]}, s.usedUp()
}

func (d *Decoder) readGaps(data []byte, n int) bool {
	if n > BlockSize*len(data) {
		return false
	}
	s := source{data: data}
	d.gaps = slices.Grow(d.gaps[:0], n)[:n]
	rest := d.gaps
	for ; len(rest) >= BlockSize && !s.bad; rest = rest[BlockSize:] {
		s.group((*[BlockSize]uint32)(rest))
	}
	s.varints(rest)
	return s.usedUp()
}

// CheckBounds compares the scores and any impacts of a stored row with those of the only
// row of want. A search trusts them to skip documents, so one that is too low loses rows.
func CheckBounds(rows *Rows, row int, want *Rows) error {
	// Machines round logarithms differently.
	low := func(stored, right float32) bool { return !(stored >= right*0.9999-1e-6) }
	score := func(block []byte) float32 { return math.Float32frombits(le.Uint32(block)) }
	wrong := low(rows.MaxScores[row], want.MaxScores[0])
	for i := range want.Blocks.Len() {
		wrong = wrong || low(score(rows.Blocks.At(int(rows.BlockBounds[row])+i)), score(want.Blocks.At(i)))
	}
	if rows.ImpactBounds != nil {
		first := int(rows.ImpactBounds[row])
		wrong = wrong || int(rows.ImpactBounds[row+1])-first != want.Impacts.Len()
		for i := range want.Impacts.Len() {
			wrong = wrong || !bytes.Equal(rows.Impacts.At(first+i), want.Impacts.At(i))
		}
	}
	if wrong {
		return errors.New("its stored score bounds do not fit its documents")
	}
	return nil
}
