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

	// stretchBytes of text are tokenised at once, so that their tokens stay in the cache.
	stretchBytes = 1024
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
	trigrams      [stretchBytes + 4]uint32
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
	// A trigram that two stretches share is in the second.
	for ; len(text) > 2; text = text[min(stretchBytes, len(text)):] {
		all := trigrams(&t.trigrams, text[:min(stretchBytes+2, len(text))], digits)
		dst = slices.Grow(dst, len(all))
		dst = dst[:len(dst)+t.keepNew(dst[len(dst):][:len(all)], all)]
	}
	return dst
}

// trigrams returns the token at each place in text, padded to a multiple of four.
func trigrams(out *[stretchBytes + 4]uint32, text []byte, digits *[256]uint32) []uint32 {
	last := digits[text[1]]
	lastTwo, text := digits[text[0]]*base+last, text[2:]
	tokens := out[:len(text)]
	for i, b := range text {
		digit := digits[b]
		tokens[i] = min(lastTwo*base+digit, noToken)
		last, lastTwo = digit, last*base+digit
	}
	*(*[3]uint32)(out[len(text):]) = [3]uint32{noToken, noToken, noToken}
	return out[:(len(text)+3)&^3]
}

// keepNew copies the tokens that the row has not had yet, and counts them. It writes
// every token and moves on only past a new one, since a branch would be a coin toss.
// Taking four at a time lets their loads overlap.
func (t *tokenizer) keepNew(out, tokens []uint32) (n int) {
	row := t.row
	isNew := func(token uint32) int {
		before := t.seenIn[token]
		t.seenIn[token] = row
		return int((uint64(before) - uint64(row)) >> 63)
	}
	for ; len(tokens) >= 4; tokens = tokens[4:] {
		a, b, c, d := tokens[0], tokens[1], tokens[2], tokens[3]
		afterA := n + isNew(a)
		afterB := afterA + isNew(b)
		afterC := afterB + isNew(c)
		afterD := afterC + isNew(d)
		out[n], out[afterA], out[afterB], out[afterC], n = a, b, c, d, afterD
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
