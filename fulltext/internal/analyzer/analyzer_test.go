package analyzer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/fulltext/internal/stem"
	"github.com/lancebeam/lancebeam/internal/lance/chars"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func defaults() Options {
	return Options{
		BaseTokenizer: "simple", Language: "English", MaxTokenLength: new(40), MinNgramLength: 3, MaxNgramLength: 3,
		LowerCase: true, Stem: true, RemoveStopWords: true, ASCIIFolding: true,
	}
}

func vocabulary(t testing.TB, options Options, cacheSize int64) *Vocabulary {
	a, err := New(options)
	require.NoError(t, err)
	return NewVocabulary(a, cacheSize)
}

// tokens counts positions from the first token that is kept, as lance.tokenize does.
func tokens(t testing.TB, v *Vocabulary, text string) string {
	var all []string
	var position uint32
	require.NoError(t, v.Analyze([]byte(text), func(numbers []uint32) error {
		for _, number := range numbers {
			if number != Dropped {
				all = append(all, fmt.Sprintf("%d:%s", position, v.Token(number)))
			}
			if len(all) > 0 {
				position += v.Step()
			}
		}
		return nil
	}))
	return strings.Join(all, " ")
}

var pieces = []string{
	" ", " ", " ", "\t", "\n", "\v", "\f", "\r", "\x00", "\u00a0", "\u3000", "-", "'", "_", "@", "[", "`", "{", "/", ":",
	"the", "The", "very", "running", "Cafés", "und", "les", "0", "9", "a", "Z", "İ", "Σ", "ß", "½", "天气", "e\u0301", "𝒜", "🙂",
	"abcdefghijk", "abcdefghijkl", "книгами", strings.Repeat("é", 20), strings.Repeat("x", 39), strings.Repeat("y", 254),
}

func randomText(random *rand.Rand, length int) string {
	var text strings.Builder
	for range length {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomOptions(random *rand.Rand) Options {
	coin := func() bool { return random.IntN(2) == 0 }
	o := Options{
		BaseTokenizer: Tokenizers[random.IntN(len(Tokenizers))], Language: stem.Languages()[random.IntN(len(stem.Languages()))],
		MaxTokenLength:  []*int{nil, new(5), new(40)}[random.IntN(3)],
		CustomStopWords: [][]string{nil, nil, {}, {"run", "café", "The"}}[random.IntN(4)],
		LowerCase:       coin(), Stem: coin(), RemoveStopWords: coin(), ASCIIFolding: coin(), PrefixOnly: coin(), MinNgramLength: 1 + random.IntN(3),
	}
	o.MaxNgramLength = o.MinNgramLength + random.IntN(3)
	return o
}

func TestTokensAreStocks(t *testing.T) {
	type testCase struct {
		Options Options
		Texts   []string
	}
	var everything strings.Builder
	for r := range rune(unicode.MaxRune + 1) {
		if everything.WriteRune(r); r%3 == 0 {
			everything.WriteByte(' ')
		}
	}
	cases := []testCase{{defaults(), []string{everything.String()}}}
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 100 {
		c := testCase{randomOptions(random), []string{"", strings.Repeat("a", 64), strings.Repeat("ab ", 64)}}
		for range 20 {
			c.Texts = append(c.Texts, randomText(random, random.IntN(40)))
		}
		if i%10 == 0 {
			c.Texts = append(c.Texts, strings.Repeat("ab c ", boundsAtOnce), randomText(random, 1000))
		}
		cases = append(cases, c)
	}
	data, err := json.Marshal(cases)
	require.NoError(t, err)
	source := filepath.Join(t.TempDir(), "cases")
	require.NoError(t, os.WriteFile(source, data, 0o600))
	var want [][]string
	require.NoError(t, json.Unmarshal(pylance.Python(t, "testdata/stock.py", source), &want))

	for i, c := range cases {
		v := vocabulary(t, c.Options, int64(i%2)<<20)
		for j, text := range c.Texts {
			got := tokens(t, v, text)
			require.True(t, want[i][j] == got, "%+v on %.500q:\n%.500q\n%.500q", c.Options, text, want[i][j], got)
		}
	}
}

// The cache grows, fills and starts afresh, and tokens are sorted in several steps.
func TestEachTokenKeepsOneNumber(t *testing.T) {
	for _, cacheSize := range []int64{0, 1 << 17, 1 << 30} {
		v := vocabulary(t, Options{BaseTokenizer: "whitespace", Language: "English"}, cacheSize)
		random, seen := rand.New(rand.NewPCG(2, 0)), map[string]bool{}
		for range 5 {
			words := make([]string, 5000)
			for i := range words {
				n := random.IntN(9000)
				words[i] = fmt.Sprint(strings.Repeat("a", n%15), n/40, strings.Repeat("\x00", n%2))
				seen[words[i]] = true
			}
			var got []string
			require.NoError(t, v.Analyze([]byte(strings.Join(words, " ")), func(numbers []uint32) error {
				for _, number := range numbers {
					got = append(got, string(v.Token(number)))
				}
				return nil
			}))
			require.Equal(t, words, got)
			sorted := slices.Collect(v.Sorted)
			require.Len(t, slices.Compact(sorted), len(seen))
			require.True(t, slices.IsSortedFunc(sorted, func(a, b uint32) int { return bytes.Compare(v.Token(a), v.Token(b)) }))
		}
	}
}

func FuzzSimpleTokenizer(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 0))
	for range 20 {
		f.Add(randomText(random, 30))
	}
	f.Add("a\xff\x80b\xe5")
	v := vocabulary(f, Options{BaseTokenizer: "simple", Language: "English"}, 0)
	f.Fuzz(func(t *testing.T, text string) {
		v.Reset()
		got, want := tokens(t, v, text), strings.FieldsFunc(text, func(r rune) bool { return !chars.IsAlphanumeric(r) })
		for i, word := range want {
			want[i] = fmt.Sprintf("%d:%s", i, word)
		}
		if utf8.ValidString(text) {
			require.Equal(t, strings.Join(want, " "), got)
		}
	})
}
