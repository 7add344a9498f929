package nested

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Widen returns f, with the nulls and the wider numbers that other allows. Where the
// two differ in any other way, f stays as it is.
func Widen(f, other arrow.Field) arrow.Field {
	f.Nullable = f.Nullable || other.Nullable
	switch t := f.Type.(type) {
	case *arrow.NullType:
		f.Type, f.Metadata = other.Type, other.Metadata
	case *arrow.DictionaryType:
		// pandas gives each file the narrowest keys that its categories allow.
		if o, ok := other.Type.(*arrow.DictionaryType); ok {
			f.Type = &arrow.DictionaryType{IndexType: wider(t.IndexType, o.IndexType), ValueType: wider(t.ValueType, o.ValueType)}
		} else {
			f.Type = &arrow.DictionaryType{IndexType: t.IndexType, ValueType: wider(t.ValueType, other.Type)}
		}
	case *arrow.StructType:
		if o, ok := other.Type.(*arrow.StructType); ok {
			parts := slices.Clone(t.Fields())
			for i := range parts {
				if same, ok := o.FieldByName(parts[i].Name); ok {
					parts[i] = Widen(parts[i], same)
				}
			}
			f.Type = withChildren(t, parts)
		}
	case arrow.ListLikeType:
		if o, ok := other.Type.(arrow.ListLikeType); ok && (t.ID() == arrow.MAP) == (o.ID() == arrow.MAP) {
			f.Type = withChildren(t, []arrow.Field{Widen(t.ElemField(), o.ElemField())})
		}
	default:
		f.Type = wider(t, other.Type)
	}
	return f
}

func wider(a, b arrow.DataType) arrow.DataType {
	if d, ok := b.(*arrow.DictionaryType); ok {
		b = d.ValueType
	}
	for _, kind := range []func(arrow.Type) bool{arrow.IsFloating, arrow.IsSignedInteger, arrow.IsUnsignedInteger} {
		if kind(a.ID()) && kind(b.ID()) && b.(arrow.FixedWidthDataType).BitWidth() > a.(arrow.FixedWidthDataType).BitWidth() {
			return b
		}
	}
	return a
}
