package jsonb

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxWrittenDepth is well within what Lance, which recurses, can read back.
const maxWrittenDepth = 500

// Encoder makes the binary form. It reuses its memory, so it is not safe for
// concurrent use.
type Encoder struct {
	// rest is the text to come. It is known to be valid.
	rest []byte
	out  []byte
	// members are those of all open containers.
	members []member
	err     error
}

// member has its key at out[key:value], and its value right after.
type member struct {
	key, value int
	entry      uint32
}

// Encode returns the bytes that Lance stores for a JSON text. They are valid until
// the next call. Like Lance, it refuses an object that has a key twice.
func (e *Encoder) Encode(text []byte) ([]byte, error) {
	switch {
	case !utf8.Valid(text):
		return nil, errors.New("it is not UTF-8")
	case !json.Valid(text):
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	// The first two words are needed only if the value is a scalar.
	e.rest, e.members, e.err = text, e.members[:0], nil
	e.out = append(e.out[:0], make([]byte, 8)...)
	entry := e.value(0)
	if e.err != nil || entry&^sizeMask == containerEntry {
		return e.out[8:], e.err
	}
	binary.BigEndian.PutUint64(e.out, scalarHeader<<32|uint64(entry))
	return e.out, nil
}

// peek skips white space and separators, and returns the byte after them.
func (e *Encoder) peek() byte {
	for e.rest[0] <= ' ' || e.rest[0] == ',' || e.rest[0] == ':' {
		e.rest = e.rest[1:]
	}
	return e.rest[0]
}

// value appends the next value's bytes, and returns its entry.
func (e *Encoder) value(depth int) (entry uint32) {
	start := len(e.out)
	switch e.peek() {
	case 'n':
		entry, e.rest = nullEntry, e.rest[len("null"):]
	case 't':
		entry, e.rest = trueEntry, e.rest[len("true"):]
	case 'f':
		entry, e.rest = falseEntry, e.rest[len("false"):]
	case '"':
		entry = stringEntry
		e.text()
	case '[', '{':
		entry = containerEntry
		e.container(depth + 1)
	default:
		entry = numberEntry
		e.number()
	}
	if len(e.out)-start > sizeMask {
		e.err = errors.New("it is larger than the 256 MiB that Lance allows")
	}
	return entry | uint32(len(e.out)-start)
}

func (e *Encoder) container(depth int) {
	if depth > maxWrittenDepth {
		e.err = fmt.Errorf("it nests more than %d deep", maxWrittenDepth)
	}
	isObject, start, first := e.rest[0] == '{', len(e.out), len(e.members)
	for e.rest = e.rest[1:]; e.err == nil && e.peek() != ']' && e.peek() != '}'; {
		m := member{key: len(e.out)}
		if isObject {
			e.text()
		}
		m.value = len(e.out)
		m.entry = e.value(depth)
		e.members = append(e.members, m)
	}
	if e.err != nil {
		return
	}
	end := len(e.out)
	e.arrange(e.members[first:], isObject)
	e.out = append(e.out[:start], e.out[end:]...)
	e.rest, e.members = e.rest[1:], e.members[:first]
}

// arrange appends the container whose members are in out in the text's order.
func (e *Encoder) arrange(members []member, isObject bool) {
	key := func(m member) []byte { return e.out[m.key:m.value] }
	if isObject {
		slices.SortFunc(members, func(a, b member) int { return bytes.Compare(key(a), key(b)) })
		e.out = binary.BigEndian.AppendUint32(e.out, objectHeader|uint32(len(members)))
		for i, m := range members {
			if i > 0 && bytes.Equal(key(m), key(members[i-1])) {
				e.err = fmt.Errorf("an object has the key %.40q twice", key(m))
			}
			e.out = binary.BigEndian.AppendUint32(e.out, stringEntry|uint32(m.value-m.key))
		}
	} else {
		e.out = binary.BigEndian.AppendUint32(e.out, arrayHeader|uint32(len(members)))
	}
	for _, m := range members {
		e.out = binary.BigEndian.AppendUint32(e.out, m.entry)
	}
	for _, m := range members {
		e.out = append(e.out, key(m)...)
	}
	for _, m := range members {
		e.out = append(e.out, e.out[m.value:][:m.entry&sizeMask]...)
	}
}

// The letters that may follow a backslash, and what they stand for.
const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

func (e *Encoder) text() {
	for e.rest = e.rest[1:]; ; {
		plain := 0
		for e.rest[plain] != '"' && e.rest[plain] != '\\' {
			plain++
		}
		e.out, e.rest = append(e.out, e.rest[:plain]...), e.rest[plain:]
		switch {
		case e.rest[0] == '"':
			e.rest = e.rest[1:]
			return
		case e.rest[1] == 'u':
			e.codePoint()
		default:
			e.out, e.rest = append(e.out, escapedBytes[strings.IndexByte(escapeLetters, e.rest[1])]), e.rest[2:]
		}
	}
}

// codePoint reads \uXXXX, or two of them. Surrogates that make no character stay
// spelled as they are, as in Lance.
func (e *Encoder) codePoint() {
	unit := func(at int) rune {
		n, _ := strconv.ParseUint(string(e.rest[at+2:at+6]), 16, 16)
		return rune(n)
	}
	r, size := unit(0), 6
	if r&^0x3FF == 0xD800 && bytes.HasPrefix(e.rest[6:], []byte(`\u`)) {
		if size = 12; unit(6)&^0x3FF == 0xDC00 {
			r = utf16.DecodeRune(r, unit(6))
		}
	}
	if utf16.IsSurrogate(r) {
		e.out = append(e.out, e.rest[:size]...)
	} else {
		e.out = utf8.AppendRune(e.out, r)
	}
	e.rest = e.rest[size:]
}

func (e *Encoder) number() {
	size, whole := 1, true
	for ; size < len(e.rest); size++ {
		if c := e.rest[size]; c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-' {
			whole = false
		} else if c < '0' || c > '9' {
			break
		}
	}
	text := string(e.rest[:size])
	if e.rest = e.rest[size:]; whole && e.integer(text) {
		return
	}
	switch x, _ := strconv.ParseFloat(text, 64); {
	case math.IsInf(x, 1):
		e.out = append(e.out, infinityNumber)
	case math.IsInf(x, -1):
		e.out = append(e.out, minusInfinityNumber)
	default:
		e.out = binary.BigEndian.AppendUint64(append(e.out, floatNumber), math.Float64bits(x))
	}
}

// integer appends a whole number if it fits 64 bits.
func (e *Encoder) integer(text string) (fits bool) {
	digits, negative := strings.CutPrefix(text, "-")
	n, err := strconv.ParseUint(digits, 10, 64)
	tag, significant := byte(unsignedNumber), n
	switch {
	case err != nil || negative && n > 1<<63:
		return false
	case n == 0:
		e.out = append(e.out, zeroNumber)
		return true
	case negative:
		tag, significant, n = signedNumber, (n-1)<<1, -n
	}
	size := 1
	for significant>>(8*size) != 0 {
		size *= 2
	}
	e.out = append(e.out, tag)
	for i := size - 1; i >= 0; i-- {
		e.out = append(e.out, byte(n>>(8*i)))
	}
	return true
}
