package filter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/query/filter"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	{Name: "x", Type: arrow.PrimitiveTypes.Float32, Nullable: true},
	{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "t", Type: &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Europe/Oslo"}, Nullable: true},
	{Name: "ns", Type: arrow.FixedWidthTypes.Timestamp_ns, Nullable: true},
	{Name: "l", Type: arrow.ListOf(arrow.PrimitiveTypes.Int8), Nullable: true},
	{Name: "z", Type: arrow.Null, Nullable: true},
}, nil)

// keep runs a filter on three rows, in which n is 0, 5 and null.
func keep(t *testing.T, f *filter.Filter) (rows []int, err error) {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"n": 0, "x": 1, "s": "a"}, {"n": 5, "l": [1]}, {}]`))
	require.NoError(t, err)
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range f.Columns() {
		if !schema.HasField(name) {
			return nil, nil
		}
		i := schema.FieldIndices(name)[0]
		fields, columns = append(fields, schema.Field(i)), append(columns, batch.Column(i))
	}
	err = f.Keep(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 3), func(start, end int) {
		rows = append(rows, []int{0, 1, 2}[start:end]...)
	})
	return rows, err
}

var refusals = map[string]string{
	"n >":                                      "character 4: the filter ends too soon",
	"n = 1 garbage":                            `character 7: unexpected "garbage"`,
	"s = 'a":                                   "character 5: this quote is never closed",
	"'é' = s AND m = 1":                        "character 13: there is no column \"m\"",
	"md5(s) = ''":                              `function "md5" is not supported`,
	"n = 'a'":                                  "character 5: a literal of type utf8 does not suit",
	"n = 3000000000 + 1":                       "does not fit type int32",
	"t > '2024-01-31'":                         "timestamp '2024-01-31 12:00:00'",
	"t > timestamp '2024-03-31 02:30:00'":      "skip or repeat",
	"TRY_CAST('2024-1-31' AS date) IS NULL":    "a spelling that is not supported",
	"t > timestamp '2024-01-31 12:00:00,5'":    "a spelling that is not supported",
	"ns < timestamp '9999-12-31 00:00:00'":     "outside the range of timestamp[ns",
	"(_rowid IN (1, 0.5)) IS NULL":             "mixing uint64",
	"TRY_CAST(s AS int) IS DISTINCT FROM NULL": "TRY_CAST is not supported beside",
	"n IN (1, 2) AND n NOT IN (3, NULL)":       "two IN lists",
	"n + 1":                                    "a condition is needed",
	"l = 1":                                    "comparing a column of type list",
	"extract(year FROM t) = 2024":              `function "extract" is not supported; did you mean "date_part"`,
	"n = 1 AND count(*) > 1":                   `character 11: function "count" is not supported`,
	"array_filter(l, x -> x > 1) IS NULL":      `function "array_filter" is not supported`,
	"lower(f(a => {'b': $1})) = ''":            `function "f" is not supported`,
	"trim(BOTH 'x' FROM s) = ''":               `function "trim" is not supported`,
	"ln(x) > 0":                                `function "ln" is not supported`,
	"CASE WHEN n > 0 THEN true END":            "CASE WHEN is not supported",
	"t > now() - interval '1 day'":             "INTERVAL is not supported",
	"t > now() - INTERVAL 1 DAY":               "INTERVAL is not supported",
	"t > now(1)":                               "takes no arguments",
	"date_part('year', ns) < 9999":             "1678 to 2261",
	`s ~ 'a\\'`:                                "with a backslash",
	"nvl(t, t) IS NULL":                        "nvl of timestamp",
	"t IN (ns, NULL)":                          "mixing timestamp",
	"x IN (n, decimal(9,2) '1.5', 2)":          "mixing floats and decimals",
	"n IN (CAST(1 AS float), n + 1)":           "a cast to a float",
	"n = $1":                                   `unexpected "$"`,
	"lower(s, s) = ''":                         "write lower(text)",
	"left(s FROM 1) = ''":                      "takes commas",
	"date_part(s, t) = 1":                      "the unit of date_part must be a constant",
	"date_part('eon', t) = 1":                  `the unit "eon" is not supported`,
	"json_exists(s, '$')":                      "does not take utf8 as its json",
	"array_has_any(l, [1, NULL])":              "no NULL",
	"array_has_any(l, l)":                      "two stored lists",
	"array_has([1], n)":                        "use IN",
	"array_has(l, 'a')":                        "array_has of list<",
	"arrow_cast(n, 'Utf9') = ''":               `type "Utf9" is not supported`,
	"CAST(ns AS timestamp(0)) IS NULL":         "a cast from timestamp[ns",
	"repeat('a', 100000) = s":                  "longer by more than the limit",
	"power(3, 40) > n":                         "at most 2^53",
	"s LIKE 'a' ESCAPE '!'":                    "only with a backslash",
	`regexp_like(s, '\bx')`:                    `\b is not supported`,
	`s ~ '[a\W]'`:                              `\W is not supported between`,
	`s ~ '[\w&&a]'`:                            `[\w&& is not supported`,
	`s ~ '[a[b]]'`:                             `[a[b is not supported`,
	"n = 1 -- one\rOR n = 2":                   "a carriage return alone",
	"-- one\rn = 1":                            "a carriage return alone",
	";":                                        "ends too soon",
	"n = 1; OR n = 2":                          `unexpected ";"`,
	"current_date * 2 > 1":                     "add or subtract days",
	"current_date + 9999999 IS NULL":           "10,000 years",
	"now() - ns > 5":                           "count in seconds",
	"s = '\xff'":                               "not UTF-8",
}

func TestRefusals(t *testing.T) {
	for text, message := range refusals {
		_, err := filter.Compile(text, schema)
		require.ErrorContains(t, err, message, text)
	}
}

func TestLimits(t *testing.T) {
	for _, piece := range []string{"(", "NOT ", "- ", "1 + ", "abs(", "l[", "n IS DISTINCT FROM "} {
		_, err := filter.Compile(strings.Repeat(piece, 1000)+"n", schema)
		require.ErrorContains(t, err, "nests deeper", piece)
	}
	_, err := filter.Compile(strings.Repeat("n", filter.MaxLength+1), schema)
	require.ErrorContains(t, err, "longer than the limit")

	_, err = filter.Compile("isnan(x)"+strings.Repeat(" BETWEEN false AND true", 60), schema)
	require.ErrorContains(t, err, "operations for each row")

	// Backtracking would never finish these.
	_, err = filter.Compile(strings.Repeat("(n IN (", 90)+"1 +", schema)
	require.ErrorContains(t, err, "unexpected")
	_, err = filter.Compile(strings.Repeat("(", 190)+"n = 1"+strings.Repeat(")", 190), schema)
	require.NoError(t, err)
}

func TestLongListIsOneQuery(t *testing.T) {
	var items []string
	for i := range 20_000 {
		items = append(items, fmt.Sprint(5*i))
	}
	f, err := filter.Compile("n IN ("+strings.Join(items, ", ")+") AND s < 'b' AND n > 0", schema)
	require.NoError(t, err)
	clause := f.Clauses()[0]
	require.Equal(t, []int{0, 2}, clause.Terms)
	require.Len(t, clause.Predicate.(indexkind.Ranges).Intervals, len(items)-1)
}

func TestDivisionFailsOnlyWhereItIsNeeded(t *testing.T) {
	f, err := filter.Compile("n != 0 AND 10 / n = 2", schema)
	require.NoError(t, err)
	rows, err := keep(t, f)
	require.NoError(t, err)
	require.Equal(t, []int{1}, rows)

	f, err = filter.Compile("n != 0 AND decimal(3,1) '7.5' / n * 2 = 3", schema)
	require.NoError(t, err)
	rows, err = keep(t, f)
	require.NoError(t, err)
	require.Equal(t, []int{1}, rows)

	f, err = filter.Compile("10 / n = 2", schema)
	require.NoError(t, err)
	_, err = keep(t, f)
	require.ErrorContains(t, err, "divides by zero")
}

func TestTheClockIsReadOnce(t *testing.T) {
	before := time.Now()
	f, err := filter.Compile("ns < NOW( /* c */ ) AND (n = 1 OR ns > current_timestamp -- c\n) AND to_date(ns) = current_date AND s != 'now()'", schema)
	require.NoError(t, err)
	text, _ := f.Part([]int{0, 1, 2, 3})
	stamp := strings.Split(text, "'")[1]
	at, err := time.Parse(time.DateTime, stamp)
	require.NoError(t, err)
	require.WithinRange(t, at, before, time.Now())
	const want = "ns < to_timestamp('%s') AND (n = 1 OR ns > to_timestamp('%[1]s')\n) AND to_date(ns) = to_date('%.10[1]s') AND s != 'now()'"
	require.Equal(t, fmt.Sprintf(want, stamp), text)
}

// FuzzFilter also checks that a filter put together from its terms means the same.
func FuzzFilter(f *testing.F) {
	for text := range refusals {
		f.Add(text)
	}
	f.Add("(n = 0 OR x > 1) AND lower(s) LIKE 'a%' -- end")
	f.Add("z IS NULL AND coalesce(z, n) IN (1, NULL) AND concat(z, s) = upper(z) AND z = 1 AND NULL = NULL")
	f.Add("l[n] + 1 > round(x, 1) AND array_has_any(l, [1, 2]) AND substring(s FROM n) ~ 'a' AND date_part('dow', t) < n << 1")
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := filter.Compile(text, schema)
		if err != nil {
			require.NotEmpty(t, err.Error())
			return
		}
		var terms []int
		for _, clause := range whole.Clauses() {
			terms = append(terms, clause.Terms...)
		}
		slices.Sort(terms)
		text, _ = whole.Part(terms)
		rejoined, err := filter.Compile(text, schema)
		require.NoError(t, err)
		want, _ := keep(t, whole)
		got, _ := keep(t, rejoined)
		require.Equal(t, want, got)
	})
}
