package posting

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// blocksPerGroup is how many blocks an impact entry of the second level sums up.
const blocksPerGroup = 32

// impact is what a document's score depends on: how often it has the token, and its length.
type impact struct{ frequency, length uint32 }

// frontier holds the impacts that no other beats in both respects. Both fields ascend.
type frontier []impact

func (f *frontier) add(next impact) {
	all := *f
	end := 0
	for end < len(all) && all[end].frequency < next.frequency {
		end++
	}
	if end < len(all) && all[end].length <= next.length {
		return
	}
	start := end
	for start > 0 && all[start-1].length >= next.length {
		start--
	}
	if end < len(all) && all[end].frequency == next.frequency {
		end++
	}
	*f = slices.Replace(all, start, end, next)
}

// set makes f the frontier of a block.
func (f *frontier) set(docs, frequencies, lengths []uint32) {
	// Nearly all frequencies are small, and for those a table is quicker.
	const small = 16
	var inverted [small]uint32
	*f = (*f)[:0]
	for i, doc := range docs {
		if frequency := frequencies[i]; frequency < small {
			inverted[frequency] = max(inverted[frequency], ^lengths[doc])
		} else {
			f.add(impact{frequency, lengths[doc]})
		}
	}
	for frequency, length := range &inverted {
		if length != 0 {
			f.add(impact{uint32(frequency), ^length})
		}
	}
}

// appendEntry adds the impact entry for documents up to last.
func (f frontier) appendEntry(dst []byte, last uint32) []byte {
	// Of impacts with one length code only the most frequent counts.
	counts := func(i int) bool { return i == len(f)-1 || lengthCode(f[i].length) != lengthCode(f[i+1].length) }
	var n uint64
	for i := range f {
		if counts(i) {
			n++
		}
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(last)), n)
	var frequency uint32
	var code byte
	for i, next := range f {
		if !counts(i) {
			continue
		}
		step, codeGap := uint64(next.frequency-frequency-1)<<1, lengthCode(next.length)-code
		if codeGap == 1 {
			dst = binary.AppendUvarint(dst, step)
		} else {
			dst = append(binary.AppendUvarint(dst, step|1), codeGap)
		}
		frequency, code = next.frequency, code+codeGap
	}
	return dst
}

// lengthCode keeps a length's number of bits, and the three after its leading one.
func lengthCode(length uint32) byte {
	if length < 8 {
		return byte(length)
	}
	shift := bits.Len32(length) - 4
	return byte(shift+1)<<3 | byte(length>>shift)&7
}
