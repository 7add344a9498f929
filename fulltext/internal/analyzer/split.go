package analyzer

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/lancebeam/lancebeam/internal/lance/chars"
)

// boundsAtOnce keeps the words of a long text from piling up.
const boundsAtOnce = 4096

var le = binary.LittleEndian

// split passes the words of a text to visit, some at a time, as a start and an end for each.
func (a *Analyzer) split(text []byte, visit func(bounds []uint32) error) error {
	switch a.BaseTokenizer {
	case "raw":
		return visit(append(a.bounds[:0], 0, uint32(len(text))))
	case "ngram":
		return a.splitNgrams(text, visit)
	}
	return a.splitRuns(text, visit)
}

// splitRuns finds runs of letters and digits, or of anything but white space. It makes
// a bit for each byte, since a branch at each end of a word would be mispredicted.
func (a *Analyzer) splitRuns(text []byte, visit func(bounds []uint32) error) error {
	bounds, simple := a.bounds[:0], a.BaseTokenizer == "simple"
	var before uint64
	var padded [64]byte
	for base := 0; base <= len(text); base += 64 {
		chunk, valid := &padded, ^uint64(0)
		if rest := text[base:]; len(rest) >= 64 {
			chunk = (*[64]byte)(rest)
		} else {
			valid = 1<<copy(padded[:], rest) - 1
		}
		var inWord uint64
		if simple {
			inWord = alphanumerics(chunk, text[base:], before)
		} else {
			inWord = ^spaces(chunk) & valid
		}
		for flips := inWord ^ (inWord<<1 | before); flips != 0; flips &= flips - 1 {
			bounds = append(bounds, uint32(base+bits.TrailingZeros64(flips)))
		}
		if before = inWord >> 63; len(bounds) >= boundsAtOnce {
			whole := len(bounds) &^ 1
			if err := visit(bounds[:whole]); err != nil {
				return err
			}
			bounds = append(bounds[:0], bounds[whole:]...)
		}
	}
	a.bounds = bounds
	return visit(bounds)
}

const (
	ones = 0x0101010101010101
	tops = 0x80 * ones
)

// between sets the top bit of each byte from low through high. No top bit of word is set.
func between(word, low, high uint64) uint64 {
	return (word + (0x80-low)*ones) &^ (word + (0x7f-high)*ones)
}

// gather packs the top bits of eight bytes.
func gather(word uint64) uint64 { return word & tops * 0x0002040810204081 >> 56 }

// alphanumerics has a bit for each byte of a chunk that is part of a letter or digit.
// text starts with the chunk, and before is the bit of the byte ahead of it.
func alphanumerics(chunk *[64]byte, text []byte, before uint64) (mask uint64) {
	var all uint64
	for i := 56; i >= 0; i -= 8 {
		word := le.Uint64(chunk[i:])
		low := word &^ tops
		mask, all = mask<<8|gather((between(low|0x20*ones, 'a', 'z')|between(low, '0', '9'))&^word), all|word
	}
	if all&tops == 0 {
		return mask
	}
	for i, b := range chunk {
		if b < utf8.RuneSelf {
			continue
		}
		if utf8.RuneStart(b) {
			before = 0
			if r, _ := utf8.DecodeRune(text[i:]); chars.IsAlphanumeric(r) {
				before = 1
			}
		}
		mask |= before << i
	}
	return mask
}

// spaces has a bit for each byte of ASCII white space, of which a vertical tab is none.
func spaces(chunk *[64]byte) (mask uint64) {
	for i := 56; i >= 0; i -= 8 {
		word := le.Uint64(chunk[i:])
		low := word &^ tops
		mask = mask<<8 | gather((between(low, ' ', ' ')|between(low, '\t', '\n')|between(low, '\f', '\r'))&^word)
	}
	return mask
}

func (a *Analyzer) splitNgrams(text []byte, visit func(bounds []uint32) error) error {
	next := func(at int) int {
		_, size := utf8.DecodeRune(text[at:])
		return at + size
	}
	a.bounds = a.bounds[:0]
	for start := 0; start < len(text) && (start == 0 || !a.PrefixOnly); start = next(start) {
		for end, length := start, 1; end < len(text) && length <= a.MaxNgramLength; length++ {
			if end = next(end); length >= a.MinNgramLength {
				a.bounds = append(a.bounds, uint32(start), uint32(end))
			}
		}
		if len(a.bounds) >= boundsAtOnce {
			if err := visit(a.bounds); err != nil {
				return err
			}
			a.bounds = a.bounds[:0]
		}
	}
	return visit(a.bounds)
}
