package cli

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// listPlaceholder stands in the help for a flag's list of names.
const listPlaceholder = "A,B"

// Lists is a flag that repeats, and takes a list of names each time.
type Lists []string

// Set skips an empty list, which is how a template launcher passes none.
func (l *Lists) Set(list string) error {
	if list != "" {
		*l = append(*l, list)
	}
	return nil
}

func (l *Lists) String() string { return strings.Join(*l, ",") }

// Type names the value in the help.
func (*Lists) Type() string { return listPlaceholder }

// Names divides each list at the commas that are not between backquotes, and trims
// the names. A list or a name that exists is taken as it is.
func (l *Lists) Names(exists func(name string) bool) (names []string) {
	for _, list := range *l {
		whole, quoted := exists(list), false
		for name := range strings.FieldsFuncSeq(list, func(r rune) bool {
			quoted = quoted != (r == '`')
			return r == ',' && !quoted && !whole
		}) {
			if !exists(name) {
				name = strings.TrimSpace(name)
			}
			names = append(names, name)
		}
	}
	return names
}

// ColumnsFlag defines --columns, and returns its [Lists.Names].
func (c *Call) ColumnsFlag(usage string) func(exists func(name string) bool) []string {
	lists := new(Lists)
	c.Flags.Var(lists, "columns", "as `"+listPlaceholder+"`: "+usage)
	return lists.Names
}

// positive is a flag whose zero value means that it was not given.
type positive[T int | int64] struct {
	value    *T
	typeName string
	parse    func(string) (uint64, error)
	wanted   string
}

// Count is a flag that takes a whole number from 1 on.
func Count[T int | int64](value *T) pflag.Value {
	parse := func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }
	return positive[T]{value, "N", parse, "a whole number, 1 or more"}
}

// Size is a flag that takes a number of bytes, such as 512MiB.
func Size(value *int64) pflag.Value {
	return positive[int64]{value, "SIZE", humanize.ParseBytes, "a size above zero, such as 512MiB or 2GB"}
}

func (p positive[T]) Set(text string) error {
	if text == "" { // how a template launcher passes a parameter that was left out
		*p.value = 0
		return nil
	}
	n, err := p.parse(text)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return fmt.Errorf("%q is not %s", text, p.wanted)
	}
	*p.value = T(n)
	return nil
}

func (p positive[T]) String() string { return strconv.FormatInt(int64(*p.value), 10) }
func (p positive[T]) Type() string   { return p.typeName }

type text struct {
	value       *string
	placeholder string
}

// Text is a flag that takes any text, for which the help shows a placeholder.
func Text(value *string, placeholder string) pflag.Value { return text{value, placeholder} }

func (t text) Set(value string) error {
	*t.value = value
	return nil
}

func (t text) String() string { return *t.value }
func (t text) Type() string   { return t.placeholder }

type number struct{ value *uint64 }

// Number is a flag that takes a whole number from 0 on.
func Number(value *uint64) pflag.Value { return number{value} }

func (n number) Set(text string) (err error) {
	if *n.value, err = strconv.ParseUint(cmp.Or(text, "0"), 0, 64); err != nil {
		return fmt.Errorf("%q is not a whole number, 0 or more", text)
	}
	return nil
}

func (n number) String() string { return strconv.FormatUint(*n.value, 10) }
func (number) Type() string     { return "N" }

type positiveFloat struct{ value *float64 }

// Positive is a flag that takes a finite number above zero.
func Positive(value *float64) pflag.Value { return positiveFloat{value} }

func (p positiveFloat) Set(text string) (err error) {
	if *p.value = 0; text == "" {
		return nil
	}
	if *p.value, err = strconv.ParseFloat(text, 64); err != nil || !(*p.value > 0) || math.IsInf(*p.value, 0) {
		return fmt.Errorf("%q is not a number above zero", text)
	}
	return nil
}

func (positiveFloat) String() string { return "" }
func (positiveFloat) Type() string   { return "NUMBER" }

type limit struct{ value **int }

// Limit is a flag that takes a whole number from 1 on, or none, which gives 0. It leaves nil unless it is given.
func Limit(value **int) pflag.Value { return limit{value} }

func (l limit) Set(text string) error {
	if *l.value = nil; text == "" {
		return nil
	}
	if *l.value = new(0); text == "0" || strings.EqualFold(text, "none") {
		return nil
	}
	return Count(*l.value).Set(text)
}

func (limit) String() string { return "" }
func (limit) Type() string   { return "N" }

type words struct {
	value       *[]string
	placeholder string
}

// Words is a flag that takes texts between commas, and adds up when it is repeated.
func Words(value *[]string, placeholder string) pflag.Value { return words{value, placeholder} }

func (w words) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != "" {
			*w.value = append(*w.value, word)
		}
	}
	return nil
}

func (w words) String() string { return strings.Join(*w.value, ",") }
func (w words) Type() string   { return w.placeholder }

type age struct{ value **time.Duration }

// Age is a flag that takes a length of time, such as 90m or 7d. It leaves nil unless it is given.
func Age(value **time.Duration) pflag.Value { return age{value} }

func (a age) Set(text string) error {
	number, inDays := strings.CutSuffix(text, "d")
	if inDays {
		number += "h"
	}
	d, err := time.ParseDuration(number)
	switch {
	case text == "":
		*a.value = nil
	case err != nil || d < 0 || inDays && (d > math.MaxInt64/24 || strings.ContainsAny(number[:len(number)-1], "hms")):
		return fmt.Errorf("%q is not a length of time, such as 0s, 90m, 12h or 7d", text)
	case inDays:
		*a.value = new(24 * d)
	default:
		*a.value = &d
	}
	return nil
}

func (a age) String() string {
	if *a.value == nil {
		return ""
	}
	return (*a.value).String()
}

func (age) Type() string { return "AGE" }
