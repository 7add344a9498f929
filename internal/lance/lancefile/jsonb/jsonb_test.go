package jsonb

import (
	"encoding/hex"
	"encoding/json"
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var (
	seed  = flag.Int("seed", 1, "the seed of the random texts")
	drawn = flag.Int("texts", 3000, "how many texts to draw")
)

func TestBytesAndTextAsInStockLance(t *testing.T) {
	var cases [][3]string
	require.NoError(t, json.Unmarshal(pylance.Python(t, "testdata/stock.py", t.TempDir(), strconv.Itoa(*seed), strconv.Itoa(*drawn)), &cases))
	require.Greater(t, len(cases), *drawn)
	var e Encoder
	for _, c := range cases {
		require.False(t, IsBinary([]byte(c[0])), c[0])
		stored, err := e.Encode([]byte(c[0]))
		require.NoError(t, err, c[0])
		require.Equal(t, c[1], hex.EncodeToString(stored), c[0])
		text, err := AppendText(nil, stored)
		require.NoError(t, err, c[0])
		require.Equal(t, c[2], string(text), c[0])
	}
}

func TestRefusedTexts(t *testing.T) {
	var e Encoder
	for text, cause := range map[string]string{
		"": "unexpected end", `{"a":1`: "unexpected end", "NaN": "invalid character", "{a:1}": "invalid character", "1 2": "after top-level",
		"\"\xff\"": "not UTF-8", `[{"a":1,"b":2,"\u0061":3}]`: `key "a" twice`,
		strings.Repeat("[", 501) + strings.Repeat("]", 501): "more than 500 deep",
	} {
		_, err := e.Encode([]byte(text))
		require.ErrorContains(t, err, cause, text)
	}
}

func TestFormsThatOnlyOthersWrite(t *testing.T) {
	for stored, want := range map[string]string{
		"": "null", hex.EncodeToString([]byte(`{"b": 1}`)): `{"b": 1}`, "200000002000000110": "null",
		"200000002000000a" + "70ffffffffffffff8302":                               "-1.25",
		"2000000020000013" + "70" + strings.Repeat("00", 15) + "7d" + "26" + "01": "12.5",
	} {
		data, err := hex.DecodeString(stored)
		require.NoError(t, err)
		text, err := AppendText(nil, data)
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
}

func TestDamageGivesAnErrorOrJSON(t *testing.T) {
	for _, text := range []string{`{"a":[1,-300,2.5,"é",null],"b":{"c":true}}`, `"abc"`} {
		stored, err := new(Encoder).Encode([]byte(text))
		require.NoError(t, err)
		for i := range stored {
			_, err := AppendText(nil, stored[:i])
			require.Equal(t, i > 0, err != nil, "cut at %d", i)
			for b := range 256 {
				damaged := slices.Clone(stored)
				damaged[i] = byte(b)
				if got, err := AppendText(nil, damaged); err == nil {
					require.True(t, json.Valid(got) && utf8.Valid(got), "%x gives %q", damaged, got)
				}
			}
		}
	}
}
