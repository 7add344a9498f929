package jsonb

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

const document = `{"a": {"b": [-300, {"c-d": "é"}], "0": true}, "big": 18446744073709551615, "f": 1.0, "n": null, "z": 0}`

func stored(t testing.TB, text string) []byte {
	data, err := new(Encoder).Encode([]byte(text))
	require.NoError(t, err)
	return data
}

func TestAPathLeadsToItsValue(t *testing.T) {
	for text, want := range map[string]Value{
		"z":                 {Type: Integer},
		"$.f":               {Type: Float, Float: 1},
		"big":               {Type: Float, Float: math.MaxUint64},
		"a.b[0]":            {Type: Integer, Int: -300, Float: -300},
		`$["a"].b[1]."c-d"`: {Type: String, Text: []byte("é")},
		"a:0":               {Type: Boolean, Int: 1},
		"a.b":               {Type: Container},
		"$":                 {Type: Container},
		"n":                 {},
		"Z":                 {},
		"a[0]":              {},
		"a.b.0":             {},
		"a.b[2]":            {},
		"z.b":               {},
	} {
		path, err := ParsePath(text)
		require.NoError(t, err)
		got, err := path.Find(stored(t, document))
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
}

func TestRefusedPaths(t *testing.T) {
	for _, text := range []string{"", "a-b", "a b", "a.", "a..b", "$.*", "a[*]", "a[-1]", "a[1 to 2]", "a?(@ > 1)", `"a"`, `a\u0041`, "a\t", "$a"} {
		_, err := ParsePath(text)
		require.ErrorContains(t, err, "not supported", text)
	}
}

// FuzzFind compares a path's value with that in the document's text, if it has one.
func FuzzFind(f *testing.F) {
	intact := stored(f, document)
	for i := range intact {
		damaged := append([]byte{}, intact...)
		damaged[i] ^= byte(1 << (i % 8))
		f.Add(`a.b[1]["c-d"]`, damaged)
		f.Add("z", intact[:i])
	}
	f.Add("$", stored(f, "7"))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		path, err := ParsePath(text)
		if err != nil {
			return
		}
		got, findErr := path.Find(data)
		whole, err := AppendText(nil, data)
		var want any
		if err != nil || !IsBinary(data) || json.Unmarshal(whole, &want) != nil {
			return
		}
		require.NoError(t, findErr)
		// Damage may repeat a key, and then the two differ in which they take.
		if again, err := new(Encoder).Encode(whole); err != nil || string(again) != string(data) {
			return
		}
		for _, s := range path {
			object, _ := want.(map[string]any)
			list, _ := want.([]any)
			if want = nil; s.index < 0 {
				want = object[s.key]
			} else if s.index < len(list) {
				want = list[s.index]
			}
		}
		switch want.(type) {
		case map[string]any, []any:
			require.Equal(t, Container, got.Type)
		default:
			require.Equal(t, want, map[Type]any{Boolean: got.Int == 1, Integer: got.Float, Float: got.Float, String: string(got.Text)}[got.Type])
		}
	})
}
