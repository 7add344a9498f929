// Package jsonb converts between JSON text and the binary form in which Lance
// stores a JSON column.
//
// All words are 32 bits and big-endian. A value starts with a header, whose top
// three bits give its kind and whose others count its members. An entry follows
// for each member, with a type in the top four bits and a size in the others, and
// then come the members' bytes. An object has all its keys, sorted, before its
// values. A lone scalar has one entry, and a count of 0.
package jsonb

import "encoding/binary"

// The kinds in a header.
const (
	scalarHeader = 1 << 29
	objectHeader = 2 << 29
	arrayHeader  = 4 << 29
	countMask    = 1<<29 - 1
)

// The types in an entry.
const (
	nullEntry = iota << 28
	stringEntry
	numberEntry
	falseEntry
	trueEntry
	containerEntry
	sizeMask = 1<<28 - 1
)

// The first byte of a number. An integer takes the least of 1, 2, 4 and 8 bytes,
// and a decimal is an integer followed by a byte of scale.
const (
	zeroNumber = iota << 4
	nanNumber
	infinityNumber
	minusInfinityNumber
	signedNumber
	unsignedNumber
	floatNumber
	decimalNumber
)

// IsBinary reports whether data starts as the binary form does. No JSON text does.
func IsBinary(data []byte) bool {
	if len(data) < 4 {
		return false
	}
	header := binary.BigEndian.Uint32(data)
	return header == scalarHeader || header&^sizeMask == objectHeader || header&^sizeMask == arrayHeader
}
