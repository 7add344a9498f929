package rowstruct

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// maxDepth refuses a type that holds itself.
const maxDepth = 32

// adder appends a value, and returns about how many bytes that took.
type adder func(to array.Builder, value reflect.Value) (int, error)

// Encoder makes batches of structs of one type.
type Encoder struct {
	schema  *arrow.Schema
	add     adder
	builder *array.StructBuilder
	bytes   int
}

// NewEncoder gives each field the Arrow type that is most like its own. The columns
// that the rows are meant for, if any, settle the names, and the types of times and decimals.
func NewEncoder(t reflect.Type, meantFor []arrow.Field) (*Encoder, error) {
	record, add, err := structAdder(t, meantFor, 0)
	if err != nil {
		return nil, err
	}
	return &Encoder{schema: arrow.NewSchema(record.Fields(), nil), add: add, builder: array.NewStructBuilder(memory.NewGoAllocator(), record)}, nil
}

// Schema returns that of the batches.
func (e *Encoder) Schema() *arrow.Schema { return e.schema }

// Add takes a struct. After an error, the encoder is of no more use.
func (e *Encoder) Add(row reflect.Value) error {
	bytes, err := e.add(e.builder, row)
	e.bytes += bytes
	return err
}

// Size returns about how many bytes the rows since the last batch take.
func (e *Encoder) Size() int { return e.bytes }

// Batch returns those rows.
func (e *Encoder) Batch() arrow.RecordBatch {
	e.bytes = 0
	return array.RecordFromStructArray(e.builder.NewStructArray(), e.schema)
}

func structAdder(t reflect.Type, meantFor []arrow.Field, depth int) (*arrow.StructType, adder, error) {
	names, at, err := Columns(t, meantFor)
	if err != nil {
		return nil, nil, err
	}
	fields, adders := make([]arrow.Field, len(names)), make([]adder, len(names))
	for i, name := range names {
		var hint arrow.DataType
		if j := slices.IndexFunc(meantFor, func(f arrow.Field) bool { return f.Name == name }); j >= 0 {
			hint = meantFor[j].Type
		}
		fields[i] = arrow.Field{Name: name, Nullable: true}
		if fields[i].Type, adders[i], err = adderFor(t.Field(at[i]).Type, hint, depth+1); err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", t.Field(at[i]).Name, err)
		}
	}
	return arrow.StructOf(fields...), func(to array.Builder, value reflect.Value) (size int, _ error) {
		b := to.(*array.StructBuilder)
		b.Append(true)
		for i, add := range adders {
			bytes, err := add(b.FieldBuilder(i), value.Field(at[i]))
			if size += bytes; err != nil {
				return size, fmt.Errorf("column %q: %w", names[i], err)
			}
		}
		return size, nil
	}, nil
}

func adderFor(t reflect.Type, hint arrow.DataType, depth int) (arrow.DataType, adder, error) {
	if depth > maxDepth {
		return nil, nil, fmt.Errorf("%s is nested too deeply", t)
	}
	as, add, err := valueAdder(t, hint, depth)
	if t.Kind() != reflect.Pointer && t.Kind() != reflect.Slice {
		return as, add, err
	}
	return as, func(to array.Builder, value reflect.Value) (int, error) {
		if value.IsNil() {
			to.AppendNull()
			return 8, nil
		}
		return add(to, value)
	}, err
}

func valueAdder(t reflect.Type, hint arrow.DataType, depth int) (arrow.DataType, adder, error) {
	if as, add := scalarAdder(t, hint); add != nil {
		return as, add, nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		as, add, err := adderFor(t.Elem(), hint, depth+1)
		return as, func(to array.Builder, value reflect.Value) (int, error) { return add(to, value.Elem()) }, err
	case reflect.Struct:
		var parts []arrow.Field
		if parent, ok := hint.(*arrow.StructType); ok {
			parts = parent.Fields()
		}
		return structAdder(t, parts, depth)
	case reflect.Slice, reflect.Array:
		return listAdder(t, hint, depth)
	}
	return nil, nil, fmt.Errorf("%s cannot be written", t)
}

func listAdder(t reflect.Type, hint arrow.DataType, depth int) (as arrow.DataType, _ adder, _ error) {
	var itemHint arrow.DataType
	if list, ok := hint.(arrow.ListLikeType); ok {
		itemHint = list.Elem()
	}
	item, add, err := adderFor(t.Elem(), itemHint, depth+1)
	if err != nil {
		return nil, nil, err
	} else if as = arrow.ListOf(item); t.Kind() == reflect.Array && t.Len() > 0 {
		as = arrow.FixedSizeListOf(int32(t.Len()), item)
	}
	return as, func(to array.Builder, value reflect.Value) (size int, _ error) {
		b := to.(array.ListLikeBuilder)
		b.Append(true)
		for i := range value.Len() {
			bytes, err := add(b.ValueBuilder(), value.Index(i))
			if size += bytes; err != nil {
				return size, err
			}
		}
		return size + 4, nil
	}, nil
}

func fixed[T any](as arrow.DataType, get func(reflect.Value) T) (arrow.DataType, adder) {
	return as, func(to array.Builder, value reflect.Value) (int, error) {
		to.(interface{ Append(T) }).Append(get(value))
		return 8, nil
	}
}

func signed[T ~int8 | ~int16 | ~int32 | ~int64](v reflect.Value) T   { return T(v.Int()) }
func unsigned[T uint8 | uint16 | uint32 | uint64](v reflect.Value) T { return T(v.Uint()) }

// scalarAdder returns nil for a type that has parts.
func scalarAdder(t reflect.Type, hint arrow.DataType) (arrow.DataType, adder) {
	_, isDecimal := hint.(arrow.DecimalType)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return timeAdder(hint)
	case t == reflect.TypeFor[time.Duration]():
		return fixed(arrow.FixedWidthTypes.Duration_ns, signed[arrow.Duration])
	case t == reflect.TypeFor[json.RawMessage]():
		return jsonb.TextType, func(to array.Builder, value reflect.Value) (int, error) {
			to.(*array.ExtensionBuilder).Builder.(*array.StringBuilder).BinaryBuilder.Append(value.Bytes())
			return value.Len() + 4, nil
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return arrow.BinaryTypes.Binary, func(to array.Builder, value reflect.Value) (int, error) {
			to.(*array.BinaryBuilder).Append(value.Bytes())
			return value.Len() + 4, nil
		}
	case t.Kind() == reflect.String && isDecimal:
		return hint, addDecimal
	}
	switch p := arrow.PrimitiveTypes; t.Kind() {
	case reflect.String:
		return arrow.BinaryTypes.String, func(to array.Builder, value reflect.Value) (int, error) {
			to.(*array.StringBuilder).Append(value.String())
			return value.Len() + 4, nil
		}
	case reflect.Bool:
		return fixed(arrow.FixedWidthTypes.Boolean, reflect.Value.Bool)
	case reflect.Int8:
		return fixed(p.Int8, signed[int8])
	case reflect.Int16:
		return fixed(p.Int16, signed[int16])
	case reflect.Int32:
		return fixed(p.Int32, signed[int32])
	case reflect.Int64, reflect.Int:
		return fixed(p.Int64, signed[int64])
	case reflect.Uint8:
		return fixed(p.Uint8, unsigned[uint8])
	case reflect.Uint16:
		return fixed(p.Uint16, unsigned[uint16])
	case reflect.Uint32:
		return fixed(p.Uint32, unsigned[uint32])
	case reflect.Uint64, reflect.Uint:
		return fixed(p.Uint64, unsigned[uint64])
	case reflect.Float32:
		return fixed(p.Float32, func(v reflect.Value) float32 { return float32(v.Float()) })
	case reflect.Float64:
		return fixed(p.Float64, reflect.Value.Float)
	}
	return nil, nil
}
