package rowcodec

import (
	"math/big"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"
)

func TestADecimalKeyIsSpelledWhole(t *testing.T) {
	unscaled, _ := new(big.Int).SetString("99999999999999999999999999999999999970", 10)
	key := arrow.GetBytes([]decimal128.Num{decimal128.FromBigInt(unscaled)})
	require.Equal(t, "999999999999999999999999999999999.99970", FormatKey(key, &arrow.Decimal128Type{Precision: 38, Scale: 5}))
}
