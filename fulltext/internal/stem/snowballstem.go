package stem

import (
	"strings"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	snowballarabic "github.com/blevesearch/snowballstem/arabic"
	snowballportuguese "github.com/blevesearch/snowballstem/portuguese"
	snowballromanian "github.com/blevesearch/snowballstem/romanian"
	snowballrussian "github.com/blevesearch/snowballstem/russian"
	snowballtamil "github.com/blevesearch/snowballstem/tamil"
	snowballturkish "github.com/blevesearch/snowballstem/turkish"
)

// The snowballstem module has an older Snowball than stock Lance. These are the
// languages that have not changed since, or only in a first step.

func arabic(text string) string { return run(snowballarabic.Stem, text) }

func portuguese(text string) string { return run(snowballportuguese.Stem, text) }

func tamil(text string) string { return run(snowballtamil.Stem, text) }

func russian(text string) string {
	return run(snowballrussian.Stem, strings.ReplaceAll(text, "ё", "е"))
}

var (
	romanianCedillas = strings.NewReplacer("ș", "ş", "ț", "ţ")
	romanianCommas   = strings.NewReplacer("ş", "ș", "ţ", "ț")
)

// The module knows only the old spelling, with cedillas. Stock Lance reads both and writes commas.
func romanian(text string) string {
	return romanianCommas.Replace(run(snowballromanian.Stem, romanianCedillas.Replace(text)))
}

// An apostrophe sets off the suffixes of a name, as in "türkiye'dir", but not in "o'connor".
func turkish(text string) string {
	text = strings.TrimLeft(text, "'")
	third := pastCharacters(text, 2)
	if i := strings.IndexByte(text[third:], '\''); i >= 0 {
		text = text[:third+i]
	}
	return run(snowballturkish.Stem, text)
}

func run(algorithm func(*snowballstem.Env) bool, text string) string {
	if strings.ContainsRune(text, utf8.RuneError) {
		return runWithStandIn(algorithm, text)
	}
	env := snowballstem.NewEnv(text)
	algorithm(env)
	return env.Current()
}

// runWithStandIn hides U+FFFD, which the module takes for a decoding error and
// not for a consonant. No algorithm removes it or its stand-in, so they can be
// put back in order.
func runWithStandIn(algorithm func(*snowballstem.Env) bool, text string) string {
	const standIn = '\uFFFC'
	var hidden []rune
	text = strings.Map(func(r rune) rune {
		if r != utf8.RuneError && r != standIn {
			return r
		}
		hidden = append(hidden, r)
		return standIn
	}, text)
	return strings.Map(func(r rune) rune {
		if r == standIn {
			r, hidden = hidden[0], hidden[1:]
		}
		return r
	}, run(algorithm, text))
}
