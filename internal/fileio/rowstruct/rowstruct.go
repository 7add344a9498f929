// Package rowstruct copies Arrow rows into Go structs.
package rowstruct

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// setter copies value i, and keeps no pointer into the array.
type setter func(to reflect.Value, values arrow.Array, i int) error

// Decoder fills structs of one type from batches of one schema.
type Decoder struct {
	fields []member
}

// member is a struct's field and the column that fills it.
type member struct {
	name          string
	field, column int
	set           setter
}

// Columns returns the columns that a struct type asks for. A field takes the one
// that its lance tag names, or else the one of its own name in any letter case.
// The tag "-" skips a field.
func Columns(t reflect.Type, available []arrow.Field) (names []string, fields []int, _ error) {
	if t.Kind() != reflect.Struct {
		return nil, nil, fmt.Errorf("%s is not a struct", t)
	}
	for i := range t.NumField() {
		field := t.Field(i)
		name := field.Tag.Get("lance")
		if name == "-" || !field.IsExported() {
			continue
		} else if name == "" {
			name = nameAmong(field.Name, available)
		}
		names, fields = append(names, name), append(fields, i)
	}
	if len(names) == 0 {
		return nil, nil, fmt.Errorf("%s has no exported field", t)
	}
	return names, fields, nil
}

func nameAmong(name string, available []arrow.Field) string {
	found := name
	for _, field := range available {
		if field.Name == name {
			return name
		} else if strings.EqualFold(field.Name, name) {
			found = field.Name
		}
	}
	return found
}

// NewDecoder checks that every field of t has a column whose values it can hold.
func NewDecoder(t reflect.Type, columns []arrow.Field) (*Decoder, error) {
	names, fields, err := Columns(t, columns)
	if err != nil {
		return nil, err
	}
	d := &Decoder{}
	for i, name := range names {
		m, field := member{name: name, field: fields[i]}, t.Field(fields[i])
		if m.column = slices.IndexFunc(columns, func(f arrow.Field) bool { return f.Name == name }); m.column < 0 {
			return nil, fmt.Errorf("field %s: there is no column %q", field.Name, name)
		}
		if m.set, err = setterFor(field.Type, columns[m.column]); err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		d.fields = append(d.fields, m)
	}
	return d, nil
}

// Decode fills a zero struct from row i of the columns.
func (d *Decoder) Decode(to reflect.Value, column func(int) arrow.Array, i int) error {
	for _, m := range d.fields {
		if err := m.set(to.Field(m.field), column(m.column), i); err != nil {
			return fmt.Errorf("column %q: %w", m.name, err)
		}
	}
	return nil
}

var errNull = errors.New("it has a null, so its field must be a pointer")

func setterFor(to reflect.Type, from arrow.Field) (setter, error) {
	set, err := valueSetter(to, from)
	nullable := to.Kind() == reflect.Pointer || to.Kind() == reflect.Slice
	return func(to reflect.Value, values arrow.Array, i int) error {
		if !values.IsNull(i) {
			return set(to, values, i)
		} else if nullable {
			return nil
		}
		return errNull
	}, err
}

func valueSetter(to reflect.Type, field arrow.Field) (setter, error) {
	if jsonb.IsStored(field) && (to.Kind() == reflect.String || to == reflect.TypeFor[json.RawMessage]()) {
		return setJSON, nil
	}
	from := field.Type
	if dictionary, ok := from.(*arrow.DictionaryType); ok {
		set, err := setterFor(to, arrow.Field{Type: dictionary.ValueType})
		return func(to reflect.Value, values arrow.Array, i int) error {
			a := values.(*array.Dictionary)
			return set(to, a.Dictionary(), a.GetValueIndex(i))
		}, err
	}
	if to.Kind() == reflect.Pointer {
		set, err := valueSetter(to.Elem(), field)
		return func(to reflect.Value, values arrow.Array, i int) error {
			to.Set(reflect.New(to.Type().Elem()))
			return set(to.Elem(), values, i)
		}, err
	}
	if list, ok := from.(arrow.ListLikeType); ok && to.Kind() == reflect.Slice {
		return listSetter(to, list)
	}
	if parent, ok := from.(*arrow.StructType); ok {
		d, err := NewDecoder(to, parent.Fields())
		return func(to reflect.Value, values arrow.Array, i int) error {
			return d.Decode(to, values.(*array.Struct).Field, i)
		}, err
	}
	if copyValue := scalarCopier(to, from); copyValue != nil {
		return func(to reflect.Value, values arrow.Array, i int) error {
			copyValue(to, values, i)
			return nil
		}, nil
	}
	return nil, fmt.Errorf("%s cannot hold values of type %s", to, from)
}

func setJSON(to reflect.Value, values arrow.Array, i int) error {
	text, err := jsonb.AppendText(nil, valueAt[[]byte](values, i))
	to.Set(reflect.ValueOf(text).Convert(to.Type()))
	return err
}

func listSetter(to reflect.Type, from arrow.ListLikeType) (setter, error) {
	set, err := setterFor(to.Elem(), from.ElemField())
	return func(to reflect.Value, values arrow.Array, i int) error {
		list := values.(array.ListLike)
		start, end := list.ValueOffsets(i)
		to.Set(reflect.MakeSlice(to.Type(), int(end-start), int(end-start)))
		for j := range to.Len() {
			if err := set(to.Index(j), list.ListValues(), int(start)+j); err != nil {
				return err
			}
		}
		return nil
	}, err
}

type copier func(to reflect.Value, values arrow.Array, i int)

// scalarCopier returns nil unless every value fits.
func scalarCopier(to reflect.Type, from arrow.DataType) copier {
	switch id, kind := from.ID(), to.Kind(); {
	case id == arrow.BOOL && kind == reflect.Bool:
		return func(to reflect.Value, values arrow.Array, i int) { to.SetBool(values.(*array.Boolean).Value(i)) }
	case (id == arrow.DECIMAL128 || id == arrow.DECIMAL256) && kind == reflect.String:
		return func(to reflect.Value, values arrow.Array, i int) {
			to.SetString(string(rowformat.AppendDecimal(nil, values, i)))
		}
	case (id == arrow.STRING || id == arrow.LARGE_STRING) && kind == reflect.String:
		return func(to reflect.Value, values arrow.Array, i int) { to.SetString(strings.Clone(values.ValueStr(i))) }
	case (id == arrow.BINARY || id == arrow.LARGE_BINARY || id == arrow.FIXED_SIZE_BINARY) && to == reflect.TypeFor[[]byte]():
		return func(to reflect.Value, values arrow.Array, i int) {
			to.SetBytes(bytes.Clone(valueAt[[]byte](values, i)))
		}
	case to == reflect.TypeFor[time.Time]():
		return timeCopier(from)
	case arrow.IsFloating(id) && (kind == reflect.Float64 || kind == reflect.Float32 && id != arrow.FLOAT64):
		return floatCopier(id)
	}
	return integerCopier(to, from)
}

func valueAt[T any](values arrow.Array, i int) T { return values.(interface{ Value(int) T }).Value(i) }

func timeCopier(from arrow.DataType) copier {
	var at func(arrow.Array, int) time.Time
	switch from := from.(type) {
	case *arrow.TimestampType:
		at = func(values arrow.Array, i int) time.Time {
			return valueAt[arrow.Timestamp](values, i).ToTime(from.Unit)
		}
	case *arrow.Date32Type:
		at = func(values arrow.Array, i int) time.Time { return valueAt[arrow.Date32](values, i).ToTime() }
	case *arrow.Date64Type:
		at = func(values arrow.Array, i int) time.Time { return valueAt[arrow.Date64](values, i).ToTime() }
	default:
		return nil
	}
	return func(to reflect.Value, values arrow.Array, i int) { to.Set(reflect.ValueOf(at(values, i))) }
}

func floatCopier(id arrow.Type) copier {
	switch id {
	case arrow.FLOAT16:
		return func(to reflect.Value, values arrow.Array, i int) {
			to.SetFloat(float64(half.Float32(values.(*array.Float16).Value(i))))
		}
	case arrow.FLOAT32:
		return func(to reflect.Value, values arrow.Array, i int) {
			to.SetFloat(float64(values.(*array.Float32).Value(i)))
		}
	}
	return func(to reflect.Value, values arrow.Array, i int) { to.SetFloat(values.(*array.Float64).Value(i)) }
}

// integerCopier also gives timestamps, times and durations as counts of their own units.
func integerCopier(to reflect.Type, from arrow.DataType) copier {
	if _, isTemporal := from.(arrow.TemporalWithUnit); !isTemporal && !arrow.IsInteger(from.ID()) {
		return nil
	}
	bits, unsigned, zero := from.(arrow.FixedWidthDataType).BitWidth(), arrow.IsUnsignedInteger(from.ID()), reflect.Zero(to)
	word := func(values arrow.Array, i int) (word uint64) {
		for at, b := range values.Data().Buffers()[1].Bytes()[(values.Data().Offset()+i)*bits/8:][:bits/8] {
			word |= uint64(b) << (8 * at)
		}
		return word
	}
	switch {
	case to == reflect.TypeFor[time.Duration]() && tickOf(from) != time.Nanosecond:
		return nil
	case zero.CanUint() && unsigned && to.Bits() >= bits:
		return func(to reflect.Value, values arrow.Array, i int) { to.SetUint(word(values, i)) }
	case zero.CanInt() && unsigned && to.Bits() > bits:
		return func(to reflect.Value, values arrow.Array, i int) { to.SetInt(int64(word(values, i))) }
	case zero.CanInt() && !unsigned && to.Bits() >= bits:
		return func(to reflect.Value, values arrow.Array, i int) {
			to.SetInt(int64(word(values, i)) << (64 - bits) >> (64 - bits))
		}
	}
	return nil
}

func tickOf(t arrow.DataType) time.Duration {
	if temporal, ok := t.(arrow.TemporalWithUnit); ok {
		return temporal.TimeUnit().Multiplier()
	}
	return time.Nanosecond
}
