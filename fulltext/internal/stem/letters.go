package stem

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// letters is a set of letters, such as a language's vowels.
type letters string

func (l letters) has(r rune) bool { return strings.ContainsRune(string(l), r) }

// start reports whether s starts with one of the letters.
func (l letters) start(s string) bool {
	r, size := utf8.DecodeRuneInString(s)
	return size > 0 && l.has(r)
}

// end reports whether s ends with one of the letters.
func (l letters) end(s string) bool {
	r, size := utf8.DecodeLastRuneInString(s)
	return size > 0 && l.has(r)
}

// otherEnds reports whether s ends with a character that is not one of the letters.
func (l letters) otherEnds(s string) bool { return s != "" && !l.end(s) }

// past returns the offset after the first of the letters from offset from on, or len(s).
func (l letters) past(s string, from int) int {
	for i, r := range s[from:] {
		if l.has(r) {
			return from + i + utf8.RuneLen(r)
		}
	}
	return len(s)
}

// pastOther is like past, for the first character that is not one of the letters.
func (l letters) pastOther(s string, from int) int {
	return len(s) - len(withoutFirst(strings.TrimLeft(s[from:], string(l))))
}

func withoutFirst(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[size:]
}

func withoutLast(s string) string {
	_, size := utf8.DecodeLastRuneInString(s)
	return s[:len(s)-size]
}

// pastCharacters returns the offset after the first n characters, or len(s).
func pastCharacters(s string, n int) int {
	for i := range s {
		if n == 0 {
			return i
		}
		n--
	}
	return len(s)
}

func endsWithAny(s string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}

// endsDoubled reports whether s ends with one of the ASCII letters, twice.
func endsDoubled(s string, l letters) bool {
	return len(s) >= 2 && s[len(s)-1] == s[len(s)-2] && l.end(s)
}

// markBetweenVowels puts the semivowels that stand between vowels into upper
// case, so that they count as consonants.
func markBetweenVowels(s string, semivowels, vowels letters) string {
	marked := []rune(s)
	for i := 1; i+1 < len(marked); i++ {
		if semivowels.has(marked[i]) && vowels.has(marked[i-1]) && vowels.has(marked[i+1]) {
			marked[i] = unicode.ToUpper(marked[i])
		}
	}
	return string(marked)
}
