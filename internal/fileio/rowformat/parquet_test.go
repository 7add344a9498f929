package rowformat

import (
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func TestParquetRefusesOddScales(t *testing.T) {
	for _, typ := range []arrow.DataType{&arrow.Decimal128Type{Precision: 9, Scale: -3}, arrow.ListOf(&arrow.Decimal256Type{Precision: 2, Scale: 3})} {
		_, err := newParquetWriter(io.Discard, arrow.NewSchema([]arrow.Field{{Name: "d", Type: typ}}, nil), 1)
		require.ErrorContains(t, err, "a scale that Parquet cannot store")
	}
}
