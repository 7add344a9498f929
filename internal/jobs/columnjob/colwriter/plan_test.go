package colwriter

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func TestStatedTypesOfNearlyEqualNames(t *testing.T) {
	r := Request{Types: map[string]arrow.DataType{"a_b": arrow.PrimitiveTypes.Int8, "ab": arrow.BinaryTypes.String}}
	require.NoError(t, r.checkTypes([]string{"ab", "a_b"}))
	for name, want := range r.Types {
		require.Equal(t, want, r.stated(name), name)
	}
	require.ErrorContains(t, r.checkTypes([]string{"ab"}), "more than one type")
	require.ErrorContains(t, r.checkTypes([]string{"A B"}), "more than one type")
}

func TestOneStatedTypeGoesToOneColumn(t *testing.T) {
	r := Request{Types: map[string]arrow.DataType{"Score": arrow.PrimitiveTypes.Int8}}
	require.NoError(t, r.checkTypes([]string{"score", "other"}))
	require.ErrorContains(t, r.checkTypes([]string{"score", "Score"}), "state a type for each")
}
