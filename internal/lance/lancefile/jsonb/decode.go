package jsonb

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const maxReadDepth = 10_000

var errDamaged = errors.New("a JSON value is damaged")

// AppendText appends the text that Lance gives for a stored value: without white
// space, with sorted keys, and with null for a number that is not finite.
func AppendText(out, data []byte) ([]byte, error) {
	ok := true
	switch {
	case len(data) == 0:
		out = append(out, "null"...)
	case !IsBinary(data): // Lance hands on text that a writer stored unconverted
		out, ok = append(out, data...), utf8.Valid(data) && json.Valid(data)
	case binary.BigEndian.Uint32(data) != scalarHeader:
		out, ok = appendContainer(out, data, 1)
	default:
		var m members
		if ok = len(data) >= 8; ok {
			m = members{entries: data[4:8], data: data[8:]}
			out, ok = m.appendNext(out, 0)
		}
		ok = ok && len(m.data) == 0
	}
	if !ok {
		return nil, errDamaged
	}
	return out, nil
}

// members is the entries that are still to be read, and their bytes.
type members struct{ entries, data []byte }

func (m *members) next() (kind uint32, value []byte, ok bool) {
	entry := binary.BigEndian.Uint32(m.entries)
	size := int(entry & sizeMask)
	if size > len(m.data) {
		return 0, nil, false
	}
	value, m.entries, m.data = m.data[:size], m.entries[4:], m.data[size:]
	return entry &^ sizeMask, value, true
}

func (m *members) appendNext(out []byte, depth int) (_ []byte, ok bool) {
	switch kind, value, ok := m.next(); {
	case !ok:
	case kind == nullEntry:
		return append(out, "null"...), true
	case kind == trueEntry:
		return append(out, "true"...), true
	case kind == falseEntry:
		return append(out, "false"...), true
	case kind == stringEntry:
		out, err := jsontext.AppendQuote(out, value) // which, like Lance, escapes only what JSON demands
		return out, err == nil
	case kind == numberEntry && len(value) > 0:
		return appendNumber(out, value[0], value[1:])
	case kind == containerEntry && len(value) >= 4 && depth < maxReadDepth:
		return appendContainer(out, value, depth+1)
	}
	return nil, false
}

func appendContainer(out, data []byte, depth int) (_ []byte, ok bool) {
	header, data := binary.BigEndian.Uint32(data), data[4:]
	count, keyCount, brackets := int(header&countMask), 0, "[]"
	if header&^countMask == objectHeader {
		keyCount, brackets = count, "{}"
	} else if header&^countMask != arrayHeader {
		return nil, false
	}
	size := 4 * (keyCount + count)
	if size > len(data) {
		return nil, false
	}
	keys := members{data[:size], data[size:]}
	values := keys
	for range keyCount {
		if kind, _, ok := values.next(); !ok || kind != stringEntry {
			return nil, false
		}
	}
	out = append(out, brackets[0])
	for i := range count {
		if i > 0 {
			out = append(out, ',')
		}
		if keyCount > 0 {
			if out, ok = keys.appendNext(out, depth); !ok {
				return nil, false
			}
			out = append(out, ':')
		}
		if out, ok = values.appendNext(out, depth); !ok {
			return nil, false
		}
	}
	return append(out, brackets[1]), len(values.data) == 0
}

func appendNumber(out []byte, tag byte, value []byte) (_ []byte, ok bool) {
	var word uint64
	for _, b := range value {
		word = word<<8 | uint64(b)
	}
	size := len(value)
	isInteger := size == 1 || size == 2 || size == 4 || size == 8
	switch {
	case tag == zeroNumber:
		return append(out, '0'), true
	case tag == nanNumber || tag == infinityNumber || tag == minusInfinityNumber:
		return append(out, "null"...), true
	case tag == unsignedNumber && isInteger:
		return strconv.AppendUint(out, word, 10), true
	case tag == signedNumber && isInteger:
		return strconv.AppendInt(out, int64(word)<<(64-8*size)>>(64-8*size), 10), true
	case tag == floatNumber && size == 8:
		return appendFloat(out, math.Float64frombits(word)), true
	case tag == decimalNumber && (size == 9 || size == 17 || size == 18 || size == 33 || size == 34):
		digits := value[:size&^7] // an older form has a byte of precision before the scale
		n := new(big.Int).SetBytes(digits)
		if digits[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		x, _ := n.Float64()
		return appendFloat(out, x/math.Pow10(int(value[size-1]))), true
	}
	return nil, false
}

func appendFloat(out []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return append(out, "null"...)
	case size >= 1e16 || size > 0 && size < 1e-5:
		out = strconv.AppendFloat(out, x, 'e', -1, 64)
		if end := len(out); string(out[end-3:end-1]) == "-0" { // Go pads an exponent to two digits
			out = append(out[:end-2], out[end-1])
		}
		return out
	case x == math.Trunc(x):
		return append(strconv.AppendFloat(out, x, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}
