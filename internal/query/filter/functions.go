package filter

import (
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/cases"
)

// function is something that a filter can call.
type function struct {
	// names are the usual one, and then any others.
	names string
	// takes lists keys of [parameters]. One in brackets may be left out, and "..." repeats the last.
	takes string
	gives string
	// build is nil for a function of the clock, which [syntax.fixClock] replaces.
	build builder
}

type builder func(in []*expr) (*expr, error)

// functions are all that a filter can call. After a change, run the tests with
// -update, which writes the list in docs/filters.md.
var functions = []struct {
	family  string
	members []function
}{
	{"Nulls and types", []function{
		{"arrow_cast", "value, type", "The value as an Arrow type, such as `'Int16'` or `'Timestamp(ms, \"UTC\")'`", arrowCast},
		{"coalesce", "value, ...", "The first that is not null", coalesce},
		{"greatest", "value, ...", "The greatest that is not null", extreme(1)},
		{"is_valid", "value", "Whether it is not null", isValid},
		{"least", "value, ...", "The least that is not null", extreme(-1)},
		{"nullif", "value, value", "The first, or null if the two are equal", nullIf},
		{"nvl ifnull", "value, value", "The first, or the second if that is null", ifNull},
	}},
	{"Numbers", []function{
		{"abs", "number", "The number without its sign", abs},
		{"ceil", "number", "The nearest whole number at or above it", rounder(math.Ceil, up)},
		{"floor", "number", "The nearest whole number at or below it", rounder(math.Floor, down)},
		{"isnan", "number", "Whether it is NaN", floatTest(math.IsNaN)},
		{"iszero", "number", "Whether it is zero", floatTest(func(x float64) bool { return x == 0 })},
		{"nanvl", "number, number", "The first, or the second if that is NaN", nanValue},
		{"pi", "", "π", pi},
		{"power pow", "integer, integer", "The power. One that is a fraction or above 2^53 is an error", power},
		{"round", "number, [digits]", "The number rounded to that many decimals, with halves away from zero", round},
		{"signum", "number", "-1, 0 or 1", floatFunction(signum)},
		{"sqrt", "number", "The square root. That of a negative number is an error", squareRoot},
		{"trunc", "number", "The number without its fraction", floatFunction(truncate)},
	}},
	{"Strings", []function{
		{"ascii", "text", "The code point of the first character", firstCodePoint},
		{"bit_length", "text", "The number of bits", measure(func(text string) int { return 8 * len(text) })},
		{"btrim", "text, [characters]", "The text without spaces, or those characters, at either end", trimmer(strings.Trim)},
		{"chr", "integer", "The character with that code point", character},
		{"concat", "value, ...", "The values joined, without the nulls", concat},
		{"concat_ws", "separator, value, ...", "The same, with a separator", concatWith},
		{"contains", "text, part", "Whether the text has the part", contains},
		{"contains_tokens", "text, words", "Whether the text has all the words, in the same letter case", textTest(hasWords)},
		{"ends_with", "text, part", "Whether the text ends with the part", endsWith},
		{"left", "text, count", "The first characters, or for a negative count all but the last", cutter(firstRunes)},
		{"length char_length character_length", "text", "The number of characters", measure(utf8.RuneCountInString)},
		{"lower", "text", "The text in lower case", recaser(strings.ToLower, cases.Lower)},
		{"lpad", "text, count, [characters]", "The text cut to that length, or filled up at the start", padder(true)},
		{"ltrim", "text, [characters]", "As `btrim`, at the start", trimmer(strings.TrimLeft)},
		{"octet_length", "text", "The number of bytes", measure(func(text string) int { return len(text) })},
		{"regexp_like", "text, pattern, [flags]", "Whether the regular expression matches", regexpLike},
		{"regexp_match", "text, pattern, [flags]", "The same, but false for null. It can only be a condition", onlyAsCondition},
		{"repeat", "text, count", "The text that many times", repeatText},
		{"replace", "text, part, replacement", "The text with the part replaced everywhere", replace},
		{"reverse", "text", "The characters in reverse order", reverse},
		{"right", "text, count", "The last characters, or for a negative count all but the first", cutter(lastRunes)},
		{"rpad", "text, count, [characters]", "As `lpad`, filled up at the end", padder(false)},
		{"rtrim", "text, [characters]", "As `btrim`, at the end", trimmer(strings.TrimRight)},
		{"split_part", "text, separator, position", "The piece at that position. -1 is the last", splitPart},
		{"starts_with", "text, part", "Whether the text starts with the part", startsWith},
		{"strpos instr", "text, part", "The position of the part, or 0", position},
		{"substr substring", "text, position, [count]", "The characters from that position. Also `substring(s FROM 2 FOR 3)`", substring},
		{"upper", "text", "The text in upper case", recaser(strings.ToUpper, cases.Upper)},
	}},
	{"Dates and times", []function{
		{"current_date today", "", "The date in UTC when the plan is made", nil},
		{"date_part datepart", "unit, time", "A field, such as `'year'` or `'dow'`, on the clock of the time's zone", datePart},
		{"date_trunc datetrunc", "unit, time", "The start of the `'year'`, `'week'`, `'hour'` and so on, in the time's zone", dateTrunc},
		{"from_unixtime", "integer", "The timestamp that many seconds after 1970", toTimestamp(arrow.Second, time.Second)},
		{"make_date", "integer, integer, integer", "The date with that year, month and day", makeDate},
		{"now current_timestamp", "", "The time in UTC when the plan is made, as a timestamp without a zone", nil},
		{"to_date", "value", "The date of a string or a timestamp", toDate},
		{"to_timestamp", "value", "A timestamp in nanoseconds, from a string, a timestamp or whole seconds", toTimestamp(arrow.Nanosecond, time.Second)},
		{"to_timestamp_micros", "value", "The same in and from microseconds", toTimestamp(arrow.Microsecond, time.Microsecond)},
		{"to_timestamp_millis", "value", "The same in and from milliseconds", toTimestamp(arrow.Millisecond, time.Millisecond)},
		{"to_timestamp_nanos", "value", "The same in and from nanoseconds", toTimestamp(arrow.Nanosecond, time.Nanosecond)},
		{"to_timestamp_seconds", "value", "The same in and from seconds", toTimestamp(arrow.Second, time.Second)},
		{"to_unixtime", "time", "The whole seconds since 1970", toUnixTime},
	}},
	{"Lists", []function{
		{"array_element list_element array_extract list_extract", "list, position", "The same as `list[position]`", element},
		{"array_has array_contains list_has list_contains", "list, value", "Whether the list has the value", listHas},
		{"array_has_all list_has_all", "list, list", "Whether the first has all of the second, which is written out", listHasAll},
		{"array_has_any list_has_any arrays_overlap", "list, list", "Whether they share a value. One is written out", listHasAny},
		{"array_length list_length", "list, [dimension]", "The number of elements. The dimension must be 1", listLength},
		{"cardinality", "list", "The same, for a list that holds no lists", cardinality},
		{"empty array_empty list_empty", "list", "Whether it has no elements", listIsEmpty},
		{"make_array make_list", "[value], ...", "The same as `[value, ...]`", makeList},
	}},
	{"JSON", []function{
		{"json_array_contains", "json, path, value", "Whether the array at the path has an element with that text", jsonArrayContains},
		{"json_array_length", "json, path", "The length of the array at the path", atPath(int64Type, jsonLength)},
		{"json_exists", "json, path", "Whether there is a value at the path, even `null`", atPath(boolType, jsonExists)},
		{"json_extract", "json, path", "The JSON text at the path, so a string keeps its quotes", atPath(stringType, jsonText)},
		{"json_get", "json, key", "The JSON under a key or at a place in an array, for another of these functions", jsonGet},
		{"json_get_bool", "json, key", "That value as a boolean, or null", atKey(boolType, jsonBool)},
		{"json_get_float", "json, key", "That value as a float, or null", atKey(float64Type, jsonFloat)},
		{"json_get_int", "json, key", "That value rounded to an integer, or null", atKey(int64Type, jsonInt)},
		{"json_get_string", "json, key", "That value as a string, or null", atKey(stringType, jsonString)},
	}},
}
