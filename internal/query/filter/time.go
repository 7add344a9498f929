package filter

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a worker's image may have no zones

	"github.com/apache/arrow-go/v18/arrow"
)

const day = 24 * time.Hour

// tick returns the step of a date or timestamp type.
func tick(t arrow.DataType) time.Duration {
	if stamp, ok := t.(*arrow.TimestampType); ok {
		return stamp.Unit.Multiplier()
	} else if t.ID() == arrow.DATE64 {
		return time.Millisecond
	}
	return day
}

func zoneOf(t arrow.DataType) (*time.Location, error) {
	if stamp, ok := t.(*arrow.TimestampType); ok {
		return stamp.GetZone()
	}
	return time.UTC, nil
}

func zoneName(t arrow.DataType) string {
	if stamp, ok := t.(*arrow.TimestampType); ok {
		return stamp.TimeZone
	}
	return ""
}

// onOneClock reports whether Lance compares two dates or timestamps as they are stored.
// It takes a timestamp without a zone for a time in the other's.
func onOneClock(a, b arrow.DataType) bool {
	isUTC := func(t arrow.DataType) bool { return slices.Contains([]string{"", "UTC", "+00:00"}, zoneName(t)) }
	return classOf(a) == dateClass || classOf(b) == dateClass || zoneName(a) != "" && zoneName(b) != "" || isUTC(a) && isUTC(b)
}

// compareInstants compares dates and timestamps of any steps.
func compareInstants(outcome [3]truth, coarse, fine *expr) (*expr, error) {
	if tick(coarse.typ) < tick(fine.typ) {
		coarse, fine, outcome[0], outcome[2] = fine, coarse, outcome[2], outcome[0]
	}
	ratio := int64(tick(coarse.typ) / tick(fine.typ))
	return simple(boolType, []*expr{coarse, fine}, func(out *vector, in []vector, i int) {
		whole, rest := in[1].ints[i]/ratio, in[1].ints[i]%ratio
		out.truths[i] = outcome[1+cmp.Or(cmp.Compare(in[0].ints[i], whole), cmp.Compare(0, rest))]
	})
}

// textsAsInstants reads the constant strings that the first operand is compared with,
// if that is a date or timestamp.
func textsAsInstants(operands []*expr) (read []*expr, err error) {
	t := operands[0].typ
	if classOf(t) == timestampClass {
		t = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: zoneName(t)}
	} else if t.ID() != arrow.DATE32 {
		return operands, nil
	}
	read = slices.Clone(operands)
	for i, e := range operands {
		if e.class() == stringClass && e.constant != nil {
			if read[i], err = cast(e, t, false); err != nil {
				return nil, err
			}
		}
	}
	return read, nil
}

// ticksFor returns a constant date or timestamp in the subject's steps.
//
// Lance cuts a timestamp to a column's unit, towards 1970, and takes it as a time
// on the clock of the column's zone, unless it is a literal with an offset. A date
// is midnight in UTC whatever the zone.
func ticksFor(subject, c *expr) (*big.Rat, error) {
	ticks := new(big.Rat).SetInt64(c.constant.ints[0])
	ticks.Mul(ticks, big.NewRat(int64(tick(c.typ)), int64(tick(subject.typ))))
	if subject.class() == dateClass || c.class() == dateClass {
		return ticks, nil
	}
	switch {
	case zoneName(c.typ) != "" && !onOneClock(subject.typ, c.typ), subject.constant != nil && !onOneClock(subject.typ, c.typ):
		return nil, fmt.Errorf("comparing %s with %s is not supported: give both a zone, or neither", subject.typ, c.typ)
	case subject.constant != nil:
		return ticks, nil
	case subject.isCast && !ticks.IsInt():
		return nil, fmt.Errorf("comparing a cast to %s with a finer %s is not supported: give both one precision", subject.typ, c.typ)
	}
	zone, err := zoneOf(subject.typ)
	if err != nil {
		return nil, err
	} else if c.hasOffset || zoneName(c.typ) != "" {
		zone = time.UTC
	}
	clock := arrow.Timestamp(c.constant.ints[0]).ToTime(c.typ.(*arrow.TimestampType).Unit)
	offset, err := offsetOnClock(clock, zone)
	onClock := new(big.Int).Quo(ticks.Num(), ticks.Denom())
	ticks.Sub(ticks, big.NewRat(int64(offset), int64(tick(subject.typ))))
	whole := new(big.Int).Quo(ticks.Num(), ticks.Denom())
	if !onClock.IsInt64() || !whole.IsInt64() { // Lance makes it null, and so silently keeps no row
		return nil, errOutside(clock, subject.typ)
	}
	return new(big.Rat).SetInt(whole), err
}

// offsetOnClock returns a zone's offset when its clocks show the given time.
// [time.Date] would pick one silently where clocks skip or repeat it.
func offsetOnClock(clock time.Time, zone *time.Location) (time.Duration, error) {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	earlier, later := offsetAt(clock.Add(-day)), offsetAt(clock.Add(day))
	earlierFits, laterFits := offsetAt(clock.Add(-earlier)) == earlier, offsetAt(clock.Add(-later)) == later
	switch {
	case earlierFits && (earlier == later || !laterFits):
		return earlier, nil
	case laterFits && !earlierFits:
		return later, nil
	}
	return 0, fmt.Errorf("clocks in %s skip or repeat %s", zone, clock.Format(time.DateTime))
}

var (
	instantText = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:[0-5]\d(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?)?$`)
	offsetText  = regexp.MustCompile(`:\d\d(?:\.\d+)?[Z+-]`)
	// instantLike covers all else that Lance may read, such as 2024-1-31 and 20240131.
	instantLike = regexp.MustCompile(`^(?:[+-]\d{4,}-\d|\d{4}-\d\d?-\d|\d{8}$)`)
	// errSpelling stops TRY_CAST too, since a null would silently differ from Lance's value.
	errSpelling = errors.New("is in a spelling that is not supported")
)

// isPlainClock rules out what only Go reads: an hour of one digit, and a decimal comma.
func isPlainClock(text string) bool {
	return text[len("2006-01-02 15")] == ':' && !strings.Contains(text, ",")
}

// parseInstant reads a date or timestamp as a number of the type's steps.
func parseInstant(text string, t arrow.DataType) (int64, error) {
	layouts := []string{time.DateOnly}
	if len(text) > len(time.DateOnly) {
		clock := time.DateOnly + " " + time.TimeOnly
		if text[len(time.DateOnly)] == 'T' {
			clock = time.DateOnly + "T" + time.TimeOnly
		}
		layouts = []string{clock, clock + "Z07:00", clock + "Z0700", clock + "Z07"}
	}
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil && (len(text) <= len(time.DateOnly) || isPlainClock(text)) {
			if at, err = inZoneOf(t, at, offsetText.MatchString(text)); err != nil {
				return 0, err
			}
			return ticksAt(at, t)
		}
	}
	if instantLike.MatchString(text) && !instantText.MatchString(text) {
		return 0, fmt.Errorf("%.60q %w%s", text, errSpelling, literalHint(t))
	}
	return 0, fmt.Errorf("%.60q is not a %s%s", text, t, literalHint(t))
}

// inZoneOf takes a time without an offset for one on the clock of the type's zone.
func inZoneOf(t arrow.DataType, at time.Time, hasOffset bool) (time.Time, error) {
	if hasOffset || zoneName(t) == "" {
		return at, nil
	}
	zone, err := zoneOf(t)
	if err != nil {
		return at, err
	}
	offset, err := offsetOnClock(at, zone)
	return at.Add(-offset), err
}

func errOutside(at time.Time, t arrow.DataType) error {
	return fmt.Errorf("%s is outside the range of %s", at.Format(time.DateTime), t)
}

func ticksAt(at time.Time, t arrow.DataType) (int64, error) {
	ticks := big.NewInt(at.Unix())
	ticks.Mul(ticks, big.NewInt(int64(time.Second))).Add(ticks, big.NewInt(int64(at.Nanosecond())))
	if ticks.Div(ticks, big.NewInt(int64(tick(t)))); !ticks.IsInt64() {
		return 0, errOutside(at, t)
	}
	return ticks.Int64(), nil
}

// dayOf returns the date that a timestamp has in its zone.
func dayOf(ticks int64, unit arrow.TimeUnit, zone *time.Location) int64 {
	year, month, date := arrow.Timestamp(ticks).ToTime(unit).In(zone).Date()
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix() / int64(day/time.Second)
}
