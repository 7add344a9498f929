package jsonb

import (
	"encoding/binary"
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
func (p Path) Find(data []byte) (Value, error) {
	kind, ok := uint32(containerEntry), IsBinary(data)
	switch {
	case len(data) == 0:
		return Value{}, nil
	case ok && binary.BigEndian.Uint32(data) == scalarHeader:
		if ok = len(data) >= 8; ok {
			kind, data, ok = (&members{data[4:8], data[8:]}).next()
		}
	}
	for i := 0; i < len(p) && ok; i++ {
		if kind != containerEntry {
			return Value{}, nil
		}
		kind, data, ok = p[i].find(data)
	}
	if ok {
		if value, ok := valueOf(kind, data); ok {
			return value, nil
		}
	}
	return Value{}, errDamaged
}

// find returns a null if the container has no such member.
func (s step) find(container []byte) (kind uint32, value []byte, ok bool) {
	if len(container) < 4 {
		return 0, nil, false
	}
	header, data := binary.BigEndian.Uint32(container), container[4:]
	count, keyCount := int(header&countMask), 0
	isObject := header&^countMask == objectHeader
	if isObject {
		keyCount = count
	}
	size := 4 * (keyCount + count)
	if size > len(data) || !isObject && header&^countMask != arrayHeader {
		return 0, nil, false
	}
	m, at := members{data[:size], data[size:]}, s.index
	if isObject != (at < 0) {
		return nullEntry, nil, true
	}
	for i := range keyCount {
		if kind, key, ok := m.next(); !ok || kind != stringEntry {
			return 0, nil, false
		} else if at < 0 && string(key) == s.key {
			at = i
		}
	}
	if at < 0 || at >= count {
		return nullEntry, nil, true
	}
	for ok = true; at >= 0 && ok; at-- {
		kind, value, ok = m.next()
	}
	return kind, value, ok
}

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
