package filter

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

var nanosecondsType = &arrow.TimestampType{Unit: arrow.Nanosecond}

// rescaled turns a number of one step into a number of another, cutting towards zero.
func rescaled(n int64, from, to time.Duration) (int64, error) {
	if from <= to {
		return n / int64(to/from), nil
	}
	if factor := int64(from / to); n <= math.MaxInt64/factor && n >= math.MinInt64/factor {
		return n * factor, nil
	}
	return 0, fmt.Errorf("%d times %s after 1970 is outside the range of the timestamp", n, from)
}

// clockReader returns a function that gives a date or timestamp in its zone. That fails
// for years in which Lance's calendar or its rules of the zone may differ from Go's.
func clockReader(t arrow.DataType) (func(ticks int64) (time.Time, error), error) {
	zone, err := zoneOf(t)
	if err != nil {
		return nil, err
	}
	first, last, step := 1, 9999, tick(t)
	if start, end := time.Unix(0, 0).In(zone).ZoneBounds(); !start.IsZero() || !end.IsZero() {
		first, last = 1969, 2099
	}
	return func(ticks int64) (time.Time, error) {
		seconds, err := rescaled(ticks, step, time.Second)
		var nanoseconds int64
		if step < time.Second {
			nanoseconds = ticks % int64(time.Second/step) * int64(step)
		}
		at := time.Unix(min(max(seconds, -1<<40), 1<<40), nanoseconds).In(zone)
		if err != nil || at.Year() < first || at.Year() > last {
			return at, fmt.Errorf("date_part and date_trunc support only the years %d to %d in %s", first, last, zone)
		}
		return at, nil
	}, nil
}

var dateParts = map[string]func(time.Time) int{
	"year": time.Time.Year, "day": time.Time.Day, "doy": time.Time.YearDay,
	"hour": time.Time.Hour, "minute": time.Time.Minute, "second": time.Time.Second,
	"quarter":     func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":       func(t time.Time) int { return int(t.Month()) },
	"week":        func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"isoyear":     func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"dow":         func(t time.Time) int { return int(t.Weekday()) },
	"isodow":      func(t time.Time) int { return daysSinceMonday(t) + 1 },
	"millisecond": func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 },
	"microsecond": func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 },
	"epoch":       nil,
}

func daysSinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func unitIn[T any](units map[string]T, name string) (T, error) {
	found, ok := units[strings.ToLower(name)]
	if !ok {
		return found, fmt.Errorf("the unit %.40q is not supported: the units are %s", name, strings.Join(slices.Sorted(maps.Keys(units)), ", "))
	}
	return found, nil
}

func datePart(in []*expr) (*expr, error) {
	part, err := unitIn(dateParts, in[0].constant.texts[0])
	if err != nil {
		return nil, err
	} else if part == nil {
		return epoch(in[1])
	}
	read, err := clockReader(in[1].typ)
	if err != nil {
		return nil, err
	}
	e, err := perRow(int32Type, func(out *vector, in []vector, i int) error {
		at, err := read(in[0].ints[i])
		out.ints[i] = int64(part(at))
		return err
	}, in[1])
	e.isNanosecondYear = strings.EqualFold(in[0].constant.texts[0], "year") && tick(in[1].typ) == time.Nanosecond && e.constant == nil
	return e, err
}

func epoch(e *expr) (*expr, error) {
	step := tick(e.typ)
	seconds, perSecond := float64(max(step/time.Second, 1)), float64(max(time.Second/step, 1))
	return simple(float64Type, []*expr{e}, func(out *vector, in []vector, i int) {
		out.floats[i] = float64(in[0].ints[i]) * seconds / perSecond
	})
}

// period is a unit of date_trunc: a number of months, or else a length on the clock.
type period struct {
	months int
	length time.Duration
}

var periods = map[string]period{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1}, "week": {length: 7 * day}, "day": {length: day},
	"hour": {length: time.Hour}, "minute": {length: time.Minute}, "second": {length: time.Second},
	"millisecond": {length: time.Millisecond}, "microsecond": {length: time.Microsecond},
}

// start returns the start of the period that a time lies in, in the time's zone.
func (p period) start(at time.Time) (time.Time, error) {
	if p.months == 0 && p.length <= time.Minute {
		return at.Truncate(p.length), nil
	}
	_, seconds := at.Zone()
	offset := time.Duration(seconds) * time.Second
	clock := at.UTC().Add(offset).Truncate(p.length) // Go counts from a Monday
	if p.months > 0 {
		clock = time.Date(at.Year(), at.Month()-(at.Month()-1)%time.Month(p.months), 1, 0, 0, 0, 0, time.UTC)
	}
	// Where clocks repeat the start, the one with the time's own offset counts.
	if _, then := clock.Add(-offset).In(at.Location()).Zone(); then == seconds {
		return clock.Add(-offset), nil
	}
	offset, err := offsetOnClock(clock, at.Location())
	return clock.Add(-offset), err
}

func dateTrunc(in []*expr) (*expr, error) {
	p, err := unitIn(periods, in[0].constant.texts[0])
	if err != nil {
		return nil, err
	}
	read, err := clockReader(in[1].typ)
	if err != nil {
		return nil, err
	}
	t := in[1].typ
	if in[1].class() == dateClass {
		t = nanosecondsType
	}
	step := tick(t)
	return perRow(t, func(out *vector, in []vector, i int) error {
		at, err := read(in[0].ints[i])
		if err == nil {
			at, err = p.start(at)
		}
		if err == nil {
			out.ints[i], err = rescaled(at.Unix(), time.Second, step)
			out.ints[i] += int64(at.Nanosecond()) / int64(step)
		}
		return err
	}, in[1])
}

// toTimestamp makes a function that gives a timestamp without a zone, and takes an
// integer as that many steps.
func toTimestamp(unit arrow.TimeUnit, step time.Duration) builder {
	return func(in []*expr) (_ *expr, err error) {
		e, from := in[0], step
		if e.class() == stringClass {
			if e, err = cast(e, nanosecondsType, false); err != nil {
				return nil, err
			}
		}
		if e.class() == timestampClass {
			from = tick(e.typ)
		} else if !anInteger.accepts(e) {
			return nil, errTypes
		}
		return rescale(&arrow.TimestampType{Unit: unit}, e, from, unit.Multiplier())
	}
}

func rescale(t arrow.DataType, e *expr, from, to time.Duration) (*expr, error) {
	return perRow(t, func(out *vector, in []vector, i int) (err error) {
		out.ints[i], err = rescaled(in[0].ints[i], from, to)
		return err
	}, e)
}

func toUnixTime(in []*expr) (*expr, error) {
	return rescale(int64Type, in[0], tick(in[0].typ), time.Second)
}

func toDate(in []*expr) (*expr, error) {
	if !ofClass(stringClass, dateClass, timestampClass)(in[0]) {
		return nil, errTypes
	}
	return cast(in[0], arrow.FixedWidthTypes.Date32, false)
}

func makeDate(in []*expr) (*expr, error) {
	return perRow(arrow.FixedWidthTypes.Date32, func(out *vector, in []vector, i int) error {
		year, month, date := in[0].ints[i], in[1].ints[i], in[2].ints[i]
		at := time.Date(int(year), time.Month(month), int(date), 0, 0, 0, 0, time.UTC)
		if year < 1 || year > 9999 || int64(at.Month()) != month || int64(at.Day()) != date {
			return fmt.Errorf("make_date(%d, %d, %d) is no date in the years 1 to 9999", year, month, date)
		}
		out.ints[i] = at.Unix() / int64(day/time.Second)
		return nil
	}, in...)
}
