package ngram

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/chars"
)

// Text is put in lower case and folded to ASCII. Three letters or digits in a row
// then make a token, in base 37: 0 to 9 count from 1, and a to z from 11.
//
// Folding can bring capitals back: ™ becomes TM. Stock Lance counts those from a
// too, in a byte that wraps around, so A is 235 and V is 0. Its queries look for
// such tokens, so ours are the same.
const (
	base      = 37
	nullToken = 0
	// noToken is past the last token, and stands for three characters that make none.
	noToken = 255*(base*base+base+1) + 1
	// noDigit takes any trigram that has it past noToken, and not past 32 bits.
	noDigit = 1 << 20
)

// asciiDigits are for text that is all ASCII, and foldedDigits for text that was converted.
var asciiDigits, foldedDigits = digitTables()

func digitTables() (ascii, folded [256]uint32) {
	for b := range folded {
		switch {
		case '0' <= b && b <= '9':
			folded[b] = uint32(b - '0' + 1)
		case 'a' <= b|0x20 && b|0x20 <= 'z':
			folded[b] = uint32(byte(b - 'a' + 11))
		default:
			folded[b] = noDigit
		}
	}
	ascii = folded
	copy(ascii['A':'Z'+1], folded['a':])
	return ascii, folded
}

// tokenizer finds the distinct tokens of one row after another.
type tokenizer struct {
	// seenIn has, for each token, the last row that had it. Rows count from 1.
	seenIn [noToken + 1]uint32
	row    uint32

	lower, folded []byte
}

// appendRow appends the distinct tokens of a row of strings.
func (t *tokenizer) appendRow(dst []uint32, values texts, i int) []uint32 {
	if values.IsNull(i) {
		return append(dst, nullToken)
	}
	return t.appendText(dst, values.bytes(i))
}

func (t *tokenizer) appendText(dst []uint32, text []byte) []uint32 {
	digits := &asciiDigits
	if !isASCII(text) {
		t.lower = chars.AppendLower(t.lower[:0], text)
		t.folded = chars.AppendFolded(t.folded[:0], t.lower)
		text, digits = t.folded, &foldedDigits
	}
	if t.row++; t.row == 0 {
		clear(t.seenIn[:])
		t.row++
	}
	t.seenIn[noToken] = t.row
	dst = slices.Grow(dst, min(len(text), noToken+1))
	return dst[:len(dst)+t.scan(dst[len(dst):cap(dst)], text, digits)]
}

// scan writes every trigram to out, and moves on only past a new token. A branch
// on that would be a coin toss.
func (t *tokenizer) scan(out []uint32, text []byte, digits *[256]uint32) (n int) {
	row, last, lastTwo := t.row, uint32(noDigit), uint32(noDigit)
	for _, b := range text {
		digit := digits[b]
		token := min(lastTwo*base+digit, noToken)
		last, lastTwo = digit, last*base+digit
		out[n] = token
		n += int((uint64(t.seenIn[token]) - uint64(row)) >> 63)
		t.seenIn[token] = row
	}
	return n
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&(utf8.RuneSelf*0x0101_0101_0101_0101) == 0
}

// texts gives the values of a string or large string array as bytes.
type texts struct {
	arrow.Array
	offsets      []int32
	largeOffsets []int64
	data         []byte
}

func textsOf(values arrow.Array) texts {
	t := texts{Array: values}
	if data := values.Data().Buffers()[2]; data != nil {
		t.data = data.Bytes()
	}
	if values.DataType().ID() == arrow.LARGE_STRING {
		t.largeOffsets = arrow.GetOffsets[int64](values.Data(), 1)
	} else {
		t.offsets = arrow.GetOffsets[int32](values.Data(), 1)
	}
	return t
}

func (t texts) bytes(i int) []byte {
	if t.offsets != nil {
		return t.data[t.offsets[i]:t.offsets[i+1]]
	}
	return t.data[t.largeOffsets[i]:t.largeOffsets[i+1]]
}
