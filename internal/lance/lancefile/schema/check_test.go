package schema

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func TestCheckNew(t *testing.T) {
	integer := arrow.PrimitiveTypes.Int64
	field := func(name string, t arrow.DataType, metadata ...string) arrow.Field {
		pairs := map[string]string{}
		for i := 0; i < len(metadata); i += 2 {
			pairs[metadata[i]] = metadata[i+1]
		}
		return arrow.Field{Name: name, Type: t, Metadata: arrow.MetadataFrom(pairs)}
	}
	nullable := func(f arrow.Field) arrow.Field {
		f.Nullable = true
		return f
	}
	key := field("k", integer, primaryKey, "true")
	for _, c := range []struct {
		field arrow.Field
		cause string
	}{
		{field("a b", arrow.StructOf(field("x.y", integer))), ""},
		{field("", integer), "empty"},
		{field("a.b", integer), "dot"},
		{field("a`b", integer), "backtick"},
		{field("_rowoffset", integer), "reserved"},
		{field("s", arrow.StructOf(field("a\x00", integer))), "NUL"},
		{field("\xff", integer), "UTF-8"},
		{field("s", arrow.StructOf(key)), ""},
		{nullable(key), "primary key"},
		{nullable(field("s", arrow.StructOf(key))), "primary key"},
		{field("l", arrow.ListOfField(key)), "primary key"},
		{field("s", arrow.StructOf(field("x", integer)), primaryKey+":position", "1"), "primary key"},
		{field("c", integer, "lance-encoding:compression", "zstd"), ""},
		{field("c", integer, "lance-encoding:compression", "bogus"), `no compression "bogus"`},
		{field("c", integer, "lance-encoding:structural-encoding", "bogus"), `no structural encoding "bogus"`},
		{field("c", integer, "unit", "\xff"), `metadata "unit"`},
		{field("c", integer, extensionKey, "my.type"), ""},
		{field("c", integer, extensionKey, "arrow.uuid"), "arrow.uuid"},
		{field("d", &arrow.Decimal128Type{Precision: 5, Scale: -2}), ""},
		{field("d", arrow.FixedSizeListOf(2, &arrow.Decimal128Type{Precision: 5, Scale: 200})), "scale"},
		{field("t", &arrow.TimestampType{TimeZone: "-03:30"}), ""},
		{field("t", &arrow.TimestampType{TimeZone: "Local"}), `time zone "Local"`},
		{field("c", &arrow.DictionaryType{IndexType: integer, ValueType: arrow.FixedWidthTypes.Date32}), "dictionary of date32"},
	} {
		s, err := FromArrow(arrow.NewSchema([]arrow.Field{c.field}, nil), 0)
		require.NoError(t, err, c.field)
		if c.cause == "" {
			require.NoError(t, s.CheckNew(), c.field)
		} else {
			require.ErrorContains(t, s.CheckNew(), c.cause, c.field)
		}
	}
}
