package input

import (
	"fmt"
	"net/netip"
	"strings"
	"unicode/utf8"
)

// Telephone numbers, versions, IP addresses and lists look like numbers with
// thousands marks. So a mark is dropped only where its column proves it.

const thousandsMarks = " \u00a0\u202f'’.,"

// thousandsMark returns the mark that was dropped from text to make it plain, or 0.
func thousandsMark(text, plain string) rune {
	whole, _, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	text = strings.TrimLeft(text, "+-−")
	rest := strings.TrimLeft(text, digits)
	if len(text)-len(rest) == len(whole)-len(strings.TrimLeft(whole, digits)) {
		return 0
	}
	mark, _ := utf8.DecodeRuneInString(rest)
	return mark
}

func isAddress(c cell) bool {
	_, err := netip.ParseAddr(strings.TrimSpace(c.text))
	return err == nil
}

func groupsOf(plain string) (count int, shortFirst bool) {
	length := len(strings.TrimPrefix(plain, "-"))
	return (length + 2) / 3, length%3 != 0
}

// provesItself reports whether a value with a mark can only be an amount, as 1,234,567 and 1 234.5.
func (s style) provesItself(c cell, plain string, mark rune) bool {
	_, short := groupsOf(plain)
	return strings.Contains(plain, ".") || short && !isAddress(c) && (mark == ',' || mark == '.' && s.Semicolons)
}

// unprovenMarks returns those of the doubtful marks that nothing in the sample proves.
func (s style) unprovenMarks(doubtful string, cells []cell, decimalStated bool) string {
	return strings.Map(func(mark rune) rune {
		if s.proves(mark, cells, decimalStated) {
			return -1
		}
		return mark
	}, doubtful)
}

func (s style) proves(mark rune, cells []cell, decimalStated bool) bool {
	// Codes and lists have groups of one width, or always as many of them.
	var shortFirst, hasAddress bool
	groupCounts, decimalKnown := map[int]bool{}, decimalStated
	for _, c := range cells {
		c.text = strings.TrimSpace(c.text)
		plain, err := s.number(c)
		if err != nil {
			continue
		}
		count, short := groupsOf(plain)
		switch own := thousandsMark(c.text, plain); {
		case own == mark && s.provesItself(c, plain, mark):
			return true
		case strings.Contains(plain, "."):
			decimalKnown = true
		case own == mark:
			shortFirst, hasAddress, groupCounts[count] = shortFirst || short, hasAddress || isAddress(c), true
		case own == 0 && mark == ' ':
			groupCounts[count] = true
		}
	}
	if decimalKnown {
		return mark != ' ' || shortFirst
	}
	return shortFirst && len(groupCounts) > 1 && !hasAddress
}

// checkMark refuses a value whose thousands mark is not proven.
func (s style) checkMark(c cell, plain string) error {
	mark := thousandsMark(c.text, plain)
	switch {
	case mark == 0 || !strings.ContainsRune(s.Unproven, mark) || s.provesItself(c, plain, mark):
		return nil
	case !s.Inferred:
		return fmt.Errorf("%q may not be a number: if the dots are thousands marks, give --decimal ,", c.text) //nolint:staticcheck // the comma is the value
	}
	return fmt.Errorf("%q may be a number with thousands marks, or text: state the type with --column_type NAME=TYPE", c.text)
}
