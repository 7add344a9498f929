package stem_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/fulltext/internal/stem"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func stemmer(t testing.TB, language string) stem.Stemmer {
	s, ok := stem.For(language)
	require.True(t, ok, language)
	return s
}

func TestAgreesWithStock(t *testing.T) {
	folder := t.TempDir()
	for _, language := range stem.Languages() {
		all := dictionary(t, language, "words")
		require.Greater(t, len(all), 10_000, language)
		listed, madeUp := realWords(all), madeUpWords(t, language, all)
		t.Logf("count: %s dictionary words stemmed %d", language, len(listed))
		t.Logf("count: made-up words stemmed %d", len(madeUp))
		text, err := json.Marshal(append(listed, madeUp...))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(folder, language+".words"), text, 0o600))
	}
	pylance.Python(t, "testdata/stems.py", folder)

	for _, language := range stem.Languages() {
		t.Run(language, func(t *testing.T) {
			words := readList(t, filepath.Join(folder, language+".words"))
			want := readList(t, filepath.Join(folder, language+".stems"))
			require.Equal(t, len(words), len(want))
			ours, wrong := stemmer(t, language), 0
			for i, word := range words {
				if got := ours(word); got != want[i] {
					if wrong++; wrong <= 10 {
						t.Errorf("%q gives %q, but %q in stock Lance", word, got, want[i])
					}
				}
			}
			assert.Zero(t, wrong, "of %d words, with LANCEBEAM_SEED=%d", len(words), seed)
		})
	}
}

func readList(t *testing.T, path string) (list []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &list))
	return list
}

func TestLanguagesHaveLancesNames(t *testing.T) {
	assert.Equal(t, strings.Fields(`Arabic Danish Dutch English Finnish French German Greek Hungarian Italian
		Norwegian Portuguese Romanian Russian Spanish Swedish Tamil Turkish`), stem.Languages())
	for _, unknown := range []string{"", "english", "Polish"} {
		_, ok := stem.For(unknown)
		assert.False(t, ok, unknown)
	}
}

func TestEnglishPrefixesAreNotAllocated(t *testing.T) {
	english := stemmer(t, "English")
	for _, word := range []string{"cat", "hoped", "generations", "saying", "naïvely", "running's"} {
		require.True(t, strings.HasPrefix(word, english(word)), word)
		assert.Zero(t, testing.AllocsPerRun(10, func() { english(word) }), word)
	}
}

// A stemmer that cut a character in two would put a token in the index that stock Lance cannot read.
func FuzzStem(f *testing.F) {
	for _, word := range []string{"", "'s'", "dying", "geïnd", "l'aiguë", "bodøhön", "αγαμε", "türkiye'dir",
		"وبالكتاب", "மரங்கள்", "ёлками", "a\uFFFDções"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		word = strings.ToValidUTF8(word, "\uFFFD")
		for _, language := range stem.Languages() {
			got := stemmer(t, language)(word)
			require.True(t, utf8.ValidString(got), "%s: %q gives %q", language, word, got)
		}
	})
}

func BenchmarkStem(b *testing.B) {
	for _, language := range stem.Languages() {
		b.Run(language, func(b *testing.B) {
			words, s := realWords(dictionary(b, language, "words")), stemmer(b, language)
			words = strings.Split(strings.Join(words, "\n"), "\n") // close together, as in a text
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				s(words[i%len(words)])
			}
		})
	}
}
