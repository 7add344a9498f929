package stem_test

import (
	"cmp"
	"go/scanner"
	"go/token"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var (
	stride, _ = strconv.Atoi(cmp.Or(os.Getenv("LANCEBEAM_STRIDE"), "31"))
	seed, _   = strconv.ParseUint(os.Getenv("LANCEBEAM_SEED"), 10, 64)
)

// Characters that no dictionary has: of every length in UTF-8, and those that
// the algorithms use as marks.
var strangers = []string{"'", "'", "’", " ", "-", "~", "0", "7", "H", "I", "U", "Y", "y", "\x00", "\n",
	"ñ", "\u0301", "中", "\uFFFC", "\uFFFD", "𝒶"}

// Words for rules that Snowball's descriptions leave out, and that few random words reach.
var rarities = strings.Fields("r' cd's gevalië gevaliïs αντιθετε πλέανε αλεικα ισα αγαμε proceed mangeais")

// dictionary reads the words, suffixes or prefixes of a language.
func dictionary(t testing.TB, language, kind string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(pylance.Root(), ".data", "dictionaries", language+"."+kind))
	require.NoError(t, err, "this test needs Debian's dictionaries; run `make dictionaries` first")
	if len(text) == 0 {
		return nil
	}
	return strings.Split(string(text), "\n")
}

var moduleFolder = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/blevesearch/snowballstem").Output()
})

// ruleStrings returns the suffixes and exceptions that are named in the source
// of a language's stemmer, ours or the module's, so that every rule is reached.
func ruleStrings(t *testing.T, language string) []string {
	name := strings.ToLower(language)
	files, err := filepath.Glob(name + "*.go")
	require.NoError(t, err)
	if len(files) == 0 {
		folder, err := moduleFolder()
		require.NoError(t, err)
		files = []string{filepath.Join(strings.TrimSpace(string(folder)), name, name+"_stemmer.go")}
	}
	var found []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if kind == token.STRING || kind == token.CHAR {
				text, err := strconv.Unquote(literal)
				require.NoError(t, err)
				found = append(found, strings.Fields(text)...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// realWords returns every stride'th word of the dictionary, and its lower case where that differs.
func realWords(all []string) (words []string) {
	for i := 0; i < len(all); i += stride {
		words = append(words, all[i])
		if lower := strings.ToLower(all[i]); lower != all[i] {
			words = append(words, lower)
		}
	}
	return words
}

// madeUpWords returns real words with affixes, strings of rules' suffixes and
// letters, and odd input.
func madeUpWords(t *testing.T, language string, all []string) []string {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	rules := ruleStrings(t, language)
	suffixes := append(dictionary(t, language, "suffixes"), rules...)
	prefixes := append(dictionary(t, language, "prefixes"), "")
	letter := func() string { return pick(strings.Split(pick([]string{pick(all), pick(rules)}), "")) }
	piece := func() string {
		switch n := random.IntN(20); {
		case n == 0:
			return pick(strangers)
		case n == 1:
			return strings.ToUpper(letter())
		case n < 10:
			return letter()
		}
		return pick(rules)
	}

	words := slices.Concat([]string{"", strings.Repeat(pick(all), 100)}, strangers, rarities, rules)
	for _, s := range strangers {
		words = append(words, s+s, s+s+s, s+pick(all), pick(all)+s)
	}
	for range 400_000 / stride {
		root := []rune(strings.ToLower(pick(all)))
		cut := string(root[:max(0, len(root)-random.IntN(3))])
		var pieces strings.Builder
		for range 1 + random.IntN(5) {
			pieces.WriteString(piece())
		}
		words = append(words, pick(prefixes)+cut+pick(suffixes), cut+piece()+pick(rules), pieces.String()+pick(rules))
	}
	return words
}
