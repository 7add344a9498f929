// Package chars classifies and converts characters as stock Lance's tokenizers do.
//
// Lance tokenises the queries, so an index must agree with it on every character.
// Go's own tables follow another version of Unicode, and have other classes.
package chars

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// IsAlphanumeric reports whether the simple tokenizer takes r as part of a word:
// a number, or alphabetic, which many combining marks are too.
func IsAlphanumeric(r rune) bool {
	if uint32(r) < utf8.RuneSelf {
		return uint32(r|0x20-'a') < 26 || uint32(r-'0') < 10
	}
	return uint32(r) <= unicode.MaxRune && alphanumericBits()[r/64]>>(r%64)&1 != 0
}

// AppendLower appends text in lower case. It looks at one character at a time, so
// there is no final sigma, and İ becomes two characters. Bytes that are not UTF-8
// are copied.
func AppendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		size := 1
		switch b := text[0]; {
		case b >= utf8.RuneSelf:
			dst, size = lowerIndex().appendFirst(dst, text)
		case b-'A' < 26:
			dst = append(dst, b|0x20)
		default:
			dst = append(dst, b)
		}
		text = text[size:]
	}
	return dst
}

// AppendFolded appends text with each character replaced by its ASCII form, if it
// has one: é by e, ß by ss, and ™ by TM, in capitals. Bytes that are not UTF-8 are
// copied.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		size := 1
		if b := text[0]; b < utf8.RuneSelf {
			dst = append(dst, b)
		} else {
			dst, size = foldedIndex().appendFirst(dst, text)
		}
		text = text[size:]
	}
	return dst
}

var (
	alphanumericBits = sync.OnceValue(func() []uint64 {
		bits := make([]uint64, unicode.MaxRune/64+1)
		for _, span := range alphanumeric {
			for r := span.first; r <= span.last; r++ {
				bits[r/64] |= 1 << (r % 64)
			}
		}
		return bits
	})
	lowerIndex  = sync.OnceValue(func() *index { return newIndex(lower) })
	foldedIndex = sync.OnceValue(func() *index { return newIndex(folded) })
)

type span struct{ first, last rune }

type replacement struct {
	from rune
	to   string
}

const pageSize = 256

// index finds a character's replacement. Most of its pages are nil.
type index [unicode.MaxRune/pageSize + 1]*[pageSize]string

func newIndex(table []replacement) *index {
	x := new(index)
	for _, entry := range table {
		page := &x[entry.from/pageSize]
		if *page == nil {
			*page = new([pageSize]string)
		}
		(*page)[entry.from%pageSize] = entry.to
	}
	return x
}

// appendFirst appends the first character of text or its replacement, and returns
// how many bytes it read.
func (x *index) appendFirst(dst, text []byte) (_ []byte, size int) {
	r, size := utf8.DecodeRune(text)
	if page := x[r/pageSize]; page != nil && page[r%pageSize] != "" {
		return append(dst, page[r%pageSize]...), size
	}
	return append(dst, text[:size]...), size
}
