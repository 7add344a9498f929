package input

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	decimalPoint = "."
	decimalComma = ","
	dayFirst     = "dmy"
	monthFirst   = "mdy"
)

var (
	errMisfit    = errors.New("misfit")
	errAmbiguous = errors.New("can be read in two ways")
)

// style is how a column of text spells its values. Where Decimal or DateOrder is
// empty, a value must leave no doubt by itself.
type style struct {
	Decimal   string `json:",omitempty"`
	DateOrder string `json:",omitempty"`
	// Usual is the mark that is taken for the decimal mark where Decimal is empty.
	// It never makes a thousands mark of the other.
	Usual string `json:",omitempty"`
	// Unproven has the marks that this column has not shown to be thousands marks.
	Unproven string `json:",omitempty"`
	// Semicolons says that they divide the fields, as where a dot marks thousands.
	Semicolons bool `json:",omitempty"`
	// Recoded says that U+FFFD stands for bytes that were not in the encoding.
	Recoded bool `json:",omitempty"`
	// Inferred says that the type is a guess, so a value must fit it without loss.
	Inferred bool `json:",omitempty"`
}

// either reads text in the chosen way, or else in the only one that works.
func either[T comparable](text, chosen string, ways [2]string, flag string, read func(text, way string) (T, bool)) (T, error) {
	if chosen != "" {
		ways = [2]string{chosen, chosen}
	}
	first, firstOK := read(text, ways[0])
	second, secondOK := first, firstOK
	if chosen == "" {
		second, secondOK = read(text, ways[1])
	}
	switch {
	case firstOK && secondOK && first != second:
		return first, fmt.Errorf("%q %w: give %s %s or %[3]s %[5]s", text, errAmbiguous, flag, ways[0], ways[1])
	case firstOK:
		return first, nil
	case secondOK:
		return second, nil
	}
	return first, errMisfit
}

var (
	decimalMarks = [2]string{decimalPoint, decimalComma}
	dateOrders   = [2]string{dayFirst, monthFirst}
)

// number returns a number as strconv spells it.
func (s style) number(c cell) (string, error) {
	if c.kind == literal {
		s.Decimal = decimalPoint
	}
	if s.Decimal == "" && s.Usual != "" {
		text, ok := plainNumber(c.text, s.Usual)
		if !ok && s.Inferred {
			return "", errMisfit
		} else if ok && (len(text) == len(c.text) || thousandsMark(c.text, text) == 0) {
			return text, nil
		}
	}
	plain, err := either(c.text, s.Decimal, decimalMarks, "--decimal", plainNumber)
	if err == nil && s.Unproven != "" && len(plain) != len(c.text) {
		err = s.checkMark(c, plain)
	}
	return plain, err
}

const digits = "0123456789"

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// plainNumber drops the marks between thousands, and makes the decimal mark a point.
func plainNumber(text, mark string) (string, bool) {
	if isDigits(text) {
		return text, true
	}
	sign := ""
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		sign, text = "-", rest
	} else if rest, ok := strings.CutPrefix(text, "−"); ok {
		sign, text = "-", rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	if strings.EqualFold(text, "nan") {
		return "NaN", true
	} else if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") {
		return sign + "Inf", true
	}
	exponent := ""
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		text, exponent = text[:at], text[at:]
		if _, err := strconv.ParseInt(exponent[1:], 10, 16); err != nil {
			return "", false
		}
	}
	whole, fraction, _ := strings.Cut(text, mark)
	if whole != "" && !isDigits(whole) {
		between, _ := utf8.DecodeRuneInString(strings.TrimLeft(whole, digits))
		groups := strings.Split(whole, string(between))
		if !strings.ContainsRune(thousandsMarks, between) || len(groups[0]) > 3 || !isDigits(groups[0]) || groups[0][0] == '0' ||
			slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 || !isDigits(group) }) {
			return "", false
		}
		whole = strings.Join(groups, "")
	}
	if fraction == "" {
		return sign + whole + exponent, whole != ""
	}
	return sign + whole + "." + fraction + exponent, isDigits(fraction)
}

// isCode tells digits that are a name rather than an amount, such as a postcode
// or a telephone number.
func isCode(text string) bool {
	if len(text) > 8 && text[0] == '+' && isDigits(text[1:]) {
		return true
	}
	text = strings.TrimLeft(text, "+-")
	return len(text) > 1 && text[0] == '0' && isDigits(text[1:2])
}

func isMissing(text string) bool {
	switch text {
	case "", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "Null", "None", "<NA>", "NaT", `\N`:
		return true
	}
	return false
}

func boolean(text string, inferred bool) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true":
		return true, true
	case "false":
		return false, true
	case "1", "t", "yes", "y":
		return true, !inferred
	case "0", "f", "no", "n":
		return false, !inferred
	}
	return false, false
}

// moment is a date, perhaps with a time of day and a zone.
type moment struct {
	// at is in UTC, as is a time without a zone.
	at           time.Time
	timed, zoned bool
}

func (s style) moment(text string) (moment, error) {
	return either(text, s.DateOrder, dateOrders, "--date_order", readMoment)
}

var (
	clockPattern = regexp.MustCompile(`(?i)(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	datePattern  = regexp.MustCompile(`^(?:[A-Za-z]+day, |[A-Za-z]{3}, )?(\w{1,9})([-/. ]) ?(\w{1,9})[-/., ] ?(\d{1,4})$`)
)

func readMoment(text, order string) (m moment, ok bool) {
	var clock time.Duration
	if strings.Contains(text, ":") {
		parts := clockPattern.FindStringSubmatch(text)
		if parts == nil {
			return m, false
		}
		if clock, ok = readClock(parts[1:]); !ok {
			return m, false
		}
		text, m.timed, m.zoned = text[:len(text)-len(parts[0])], true, parts[6] != ""
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		if day, ok = readDate(text, order); !ok {
			return m, false
		}
	}
	m.at = day.Add(clock)
	return m, true
}

// readClock returns the time since midnight in UTC.
func readClock(parts []string) (time.Duration, bool) {
	hour, minute, second := atoi(parts[0]), atoi(parts[1]), atoi(parts[2])
	ok := hour < 24 && minute < 60 && second < 60
	if half := strings.ToUpper(parts[4]); half != "" {
		if ok, hour = ok && hour <= 12, hour%12; half == "PM" {
			hour += 12
		}
	}
	if zone := strings.ReplaceAll(parts[5], ":", ""); strings.IndexAny(zone, "+-") == 0 {
		minute -= atoi(zone[:3])*60 + atoi(zone[:1]+zone[3:])
		ok = ok && atoi(zone[1:3]) < 24 && atoi(zone[3:]) < 60
	}
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(atoi((parts[3] + "000000000")[:9])), ok
}

// readDate takes no two-digit year, whose century nobody knows.
func readDate(text, order string) (time.Time, bool) {
	parts := datePattern.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	day, month, year := parts[1], parts[3], parts[4]
	switch {
	case len(day) == 4 && isDigits(day):
		day, year = year, day
	case !isDigits(day[:1]) || (order == monthFirst && isDigits(month) && parts[2] != "."):
		day, month = month, day
	}
	if suffix := strings.TrimLeft(day, digits); slices.Contains([]string{"st", "nd", "rd", "th"}, suffix) {
		day = strings.TrimSuffix(day, suffix)
	}
	for _, layout := range []string{"2006 1 2", "2006 Jan 2", "2006 January 2"} {
		if date, err := time.Parse(layout, year+" "+month+" "+day); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}

// atoi gives 0 for a part that is not there.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
