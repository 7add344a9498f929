package jsonb

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Path leads from a document to at most one value.
type Path []step

// step is a key of an object, or if index is not negative a place in an array.
type step struct {
	key   string
	index int
}

// bareKey is a key that needs no quotes in Lance's JSONPath.
const bareKey = `[^ ,.:{}\[\]()?@$|<>!=+\-*/%"'\\]+`

var (
	firstStep = regexp.MustCompile(`^(?:\$|(` + bareKey + `))?`)
	nextStep  = regexp.MustCompile(`^(?:[.:](` + bareKey + `)|[.:]"([^"\\]+)"|\["([^"\\]+)"\]|\[(\d{1,9})\])`)
)

// ParsePath takes the part of JSONPath that names one value, as in n, a.b and $.a[0]["b c"].
func ParsePath(text string) (Path, error) {
	path, first := Path{}, firstStep.FindStringSubmatch(text)
	if first[1] != "" {
		path = append(path, step{first[1], -1})
	}
	rest := text[len(first[0]):]
	for match := nextStep.FindStringSubmatch(rest); match != nil; match = nextStep.FindStringSubmatch(rest) {
		next := step{match[1] + match[2] + match[3], -1}
		if match[4] != "" {
			next.index, _ = strconv.Atoi(match[4])
		}
		path, rest = append(path, next), rest[len(match[0]):]
	}
	if rest != "" || text == "" || text != strings.TrimSpace(text) || !utf8.ValidString(text) {
		return nil, fmt.Errorf(`the path %q is not supported: it takes keys and array indexes, as in n, a.b or $.a[0]["b-c"]`, text)
	}
	return path, nil
}

// TopKey returns the key that is the whole path, or "" if it is any other.
func (p Path) TopKey() string {
	if len(p) != 1 {
		return ""
	}
	return p[0].key
}

// Type is that of a [Value].
type Type uint8

// The types. An integer that does not fit in an int64 is a Float.
const (
	Null Type = iota
	Boolean
	Integer
	Float
	String
	Decimal
	Container
)

func (t Type) String() string {
	return [...]string{"null", "a boolean", "an integer", "a float", "a string", "a decimal", "an array or an object"}[t]
}

// Value is what a path leads to. A missing one is Null.
type Value struct {
	Type Type
	// Int is an Integer, or 1 for true. Float is either kind of number.
	Int   int64
	Float float64
	// Text is a String, and part of the document.
	Text []byte
}

// Find returns the value at the path in a stored document. It reads, and so
// checks, only what is on the way.
func (p Path) Find(data []byte) (Value, error) { return Root(data).At(p).Value() }

func valueOf(kind uint32, data []byte) (_ Value, ok bool) {
	switch kind {
	case nullEntry:
		return Value{}, true
	case falseEntry:
		return Value{Type: Boolean}, true
	case trueEntry:
		return Value{Type: Boolean, Int: 1}, true
	case stringEntry:
		return Value{Type: String, Text: data}, utf8.Valid(data)
	case numberEntry:
		if len(data) > 0 {
			return numberOf(data[0], data[1:])
		}
	}
	return Value{Type: Container}, kind == containerEntry
}

func numberOf(tag byte, data []byte) (_ Value, ok bool) {
	var word uint64
	for _, b := range data {
		word = word<<8 | uint64(b)
	}
	size := len(data)
	isInteger := size == 1 || size == 2 || size == 4 || size == 8
	switch {
	case tag == zeroNumber:
		return Value{Type: Integer}, true
	case tag == unsignedNumber && isInteger && word > math.MaxInt64:
		return Value{Type: Float, Float: float64(word)}, true
	case tag == unsignedNumber && isInteger:
		return Value{Type: Integer, Int: int64(word), Float: float64(word)}, true
	case tag == signedNumber && isInteger:
		n := int64(word) << (64 - 8*size) >> (64 - 8*size)
		return Value{Type: Integer, Int: n, Float: float64(n)}, true
	case tag == floatNumber && size == 8:
		return Value{Type: Float, Float: math.Float64frombits(word)}, true
	case tag == nanNumber:
		return Value{Type: Float, Float: math.Float64frombits(0x7ff8 << 48)}, true // Lance's, which math.NaN is not
	case tag == infinityNumber:
		return Value{Type: Float, Float: math.Inf(1)}, true
	case tag == minusInfinityNumber:
		return Value{Type: Float, Float: math.Inf(-1)}, true
	}
	return Value{Type: Decimal}, tag == decimalNumber
}
