package rowstruct

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// timeAdder drops what is finer than the column's unit, and refuses a time beyond its range.
func timeAdder(hint arrow.DataType) (arrow.DataType, adder) {
	if hint != nil && (hint.ID() == arrow.DATE32 || hint.ID() == arrow.DATE64) {
		return fixed(arrow.FixedWidthTypes.Date32, func(v reflect.Value) arrow.Date32 {
			year, month, day := v.Interface().(time.Time).Date()
			return arrow.Date32(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60))
		})
	}
	as, ok := hint.(*arrow.TimestampType)
	if !ok {
		as = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	}
	return as, func(to array.Builder, value reflect.Value) (int, error) {
		moment := value.Interface().(time.Time)
		ticks, err := arrow.TimestampFromTime(moment, as.Unit)
		if err != nil || !ticks.ToTime(as.Unit).Equal(moment.Truncate(as.Unit.Multiplier())) {
			return 0, fmt.Errorf("%v does not fit type %s", moment, as)
		}
		to.(*array.TimestampBuilder).Append(ticks)
		return 8, nil
	}
}

// addDecimal refuses digits that would be lost, which Arrow's own parser rounds.
func addDecimal(to array.Builder, value reflect.Value) (int, error) {
	as, text := to.Type().(arrow.DecimalType), value.String()
	misfit := fmt.Errorf("%.80q does not fit type %s", text, as)
	if len(text) > 200 || strings.Trim(text, "+-.0123456789") != "" {
		return 0, misfit
	}
	number, ok := new(big.Rat).SetString(fmt.Sprintf("%se%d", text, as.GetScale()))
	if !ok || !number.IsInt() || len(strings.TrimPrefix(number.Num().String(), "-")) > int(as.GetPrecision()) {
		return 0, misfit
	}
	switch b := to.(type) {
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(number.Num()))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromBigInt(number.Num()))
	default:
		return 0, misfit
	}
	return 16, nil
}
