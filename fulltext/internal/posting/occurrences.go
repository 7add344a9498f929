package posting

import (
	"encoding/binary"
	"errors"
)

// An occurrence list has a varint for each time that a token appears: the gap to the
// document before, counting from -1, and so 0 within a document. With positions, each
// is followed by another for the position's gap.

// MaxOccurrenceSize is the most bytes that one occurrence takes.
const MaxOccurrenceSize = 2 * binary.MaxVarintLen32

var errOccurrences = errors.New("a temporary list of occurrences is damaged")

// AppendOccurrences adds a block to an occurrence list, with each document under the
// number that renumber has for it. Numbers count from 1, and 0 leaves a document out.
// last is the number before the block. It returns the new last, and the documents added.
func AppendOccurrences(dst []byte, block Block, renumber []uint32, last uint32) (_ []byte, _ uint32, added int) {
	gaps := block.Gaps
	for i, doc := range block.Docs {
		number, frequency := renumber[doc], int(block.Frequencies[i])
		if number != 0 {
			for j := range frequency {
				if dst, last = binary.AppendUvarint(dst, uint64(number-last)), number; len(gaps) > 0 {
					dst = binary.AppendUvarint(dst, uint64(gaps[j]))
				}
			}
			added++
		}
		gaps = gaps[min(frequency, len(gaps)):]
	}
	return dst, last, added
}

// pending is a block that occurrences are filling.
type pending struct {
	docs, frequencies [BlockSize]uint32
	n                 int
	gaps              []uint32
}

// AddOccurrences extends the list under way with an occurrence list, whose first
// document is the partition's number base.
func (e *Encoder) AddOccurrences(list []byte, base uint32) error {
	if len(list) == 0 || list[len(list)-1] >= 0x80 {
		return errOccurrences
	}
	if first, _ := nextVarint(list, 0); first == 0 {
		return errOccurrences
	}
	p, doc := &e.pending, uint64(base)-1
	for at := 0; at < len(list); {
		var gap uint32
		if gap, at = nextVarint(list, at); gap != 0 {
			if doc += uint64(gap); doc >= uint64(len(e.docLengths)) {
				return errOccurrences
			}
			if p.n == BlockSize {
				e.flushPending()
			}
			p.docs[p.n], p.frequencies[p.n] = uint32(doc), 1
			p.n++
		} else {
			p.frequencies[uint(p.n-1)%BlockSize]++
		}
		if e.withPositions {
			if at == len(list) {
				return errOccurrences
			}
			gap, at = nextVarint(list, at)
			p.gaps = append(p.gaps, gap)
		}
	}
	return nil
}

// nextVarint is small enough to be inlined, unlike binary.Uvarint. The list ends with a whole varint.
func nextVarint(list []byte, at int) (value uint32, next int) {
	for shift := uint(0); ; shift += 7 {
		b := list[at]
		at++
		if value |= uint32(b&0x7f) << (shift & 31); b < 0x80 {
			return value, at
		}
	}
}

func (e *Encoder) flushPending() {
	if p := &e.pending; p.n > 0 {
		e.AddBlock(Block{p.docs[:p.n], p.frequencies[:p.n], p.gaps})
		p.n, p.gaps = 0, p.gaps[:0]
	}
}
