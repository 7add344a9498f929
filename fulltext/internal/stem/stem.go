// Package stem reduces words to the stems that stock Lance gives them.
//
// Stock Lance uses the Snowball algorithms (https://snowballstem.org) and stems
// each query itself, so a stem that differs from its own loses rows. That
// includes the stems of words that are in no language.
//
// Six languages come from the snowballstem module. The others have changed
// since that was made, or are not in it, and are written here from Snowball's rules.
package stem

import (
	"maps"
	"slices"
)

// A Stemmer returns the stem of a word, which may be any valid UTF-8. The stem
// may share memory with the word. A Stemmer is safe for concurrent use.
type Stemmer func(word string) string

var stemmers = map[string]Stemmer{
	"Arabic":     arabic,
	"Danish":     danish,
	"Dutch":      dutch,
	"English":    english,
	"Finnish":    finnish,
	"French":     french,
	"German":     german,
	"Greek":      greek,
	"Hungarian":  hungarian,
	"Italian":    italian,
	"Norwegian":  norwegian,
	"Portuguese": portuguese,
	"Romanian":   romanian,
	"Russian":    russian,
	"Spanish":    spanish,
	"Swedish":    swedish,
	"Tamil":      tamil,
	"Turkish":    turkish,
}

// For returns the stemmer of a language, by Lance's name for it, such as "English".
func For(language string) (Stemmer, bool) {
	s, ok := stemmers[language]
	return s, ok
}

// Languages returns the names that For knows, sorted.
func Languages() []string {
	return slices.Sorted(maps.Keys(stemmers))
}
