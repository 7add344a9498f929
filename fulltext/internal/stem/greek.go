package stem

import (
	"strings"
	"unicode/utf8"
)

// greek is the algorithm of Ntais, as Saroukos extended it. Particular suffixes
// go first, each with the stems that must keep part of it. The common
// inflections are removed only from a word that had none of those.
func greek(text string) string {
	w := &word{text: strings.Map(greekPlain, text)}
	if utf8.RuneCountInString(w.text) < 3 {
		return w.text
	}
	found := false
	for _, step := range greekDerivations {
		found = w.apply(anywhere, step) || found
	}
	for _, step := range greekPluralsInD {
		w.apply(anywhere, step)
	}
	for _, step := range greekEndings {
		found = w.apply(anywhere, step) || found
	}
	w.apply(anywhere, greekNeuters)
	if !found {
		w.apply(anywhere, greekInflections)
	}
	w.remove(anywhere, "εστερ", "εστατ", "οτερ", "οτατ", "υτερ", "υτατ", "ωτερ", "ωτατ")
	return w.text
}

// greekPlain gives a Greek letter in lower case, without accents.
func greekPlain(r rune) rune {
	switch r {
	case 'ά', 'Ά':
		return 'α'
	case 'έ', 'Έ':
		return 'ε'
	case 'ή', 'Ή', 'ϊ', 'ΐ': // Snowball does turn these two iotas into eta.
		return 'η'
	case 'ί', 'Ί', 'Ϊ':
		return 'ι'
	case 'ό', 'Ό':
		return 'ο'
	case 'ύ', 'Ύ', 'ϋ', 'ΰ', 'Ϋ':
		return 'υ'
	case 'ώ', 'Ώ':
		return 'ω'
	case 'ς':
		return 'σ'
	}
	const unassigned = 0x3a2
	if 'Α' <= r && r <= 'Ω' && r != unassigned {
		return r + 'α' - 'Α'
	}
	return r
}

// greekStep removes one of the suffixes, unless one of the exceptions applies.
func greekStep(list string, exceptions ...rule) *suffixes[rule] {
	do := removing(anywhere)
	for i := len(exceptions) - 1; i >= 0; i-- {
		do = exceptions[i].or(do)
	}
	return newSuffixes(map[string]rule{list: do})
}

// keepIfStemIs leaves kept in place of the suffix of one of the stems.
func keepIfStemIs(kept, stems string) rule {
	set := map[string]bool{}
	for stem := range strings.FieldsSeq(stems) {
		set[stem] = true
	}
	return replacing(anywhere, kept).when(func(stem string) bool { return set[stem] })
}

// keepIfStemEnds leaves kept in place of a suffix that follows one of the endings.
func keepIfStemEnds(kept, endings string) rule {
	return replacing(anywhere, kept).after(strings.Fields(endings)...)
}

// keepIfStemEndsOrIs combines the two. A stem that is one of the stems followed
// by one of the endings loses that ending, so "αντιθετε" gives "ανετ". That
// looks like a slip in Snowball, but stock Lance has it.
func keepIfStemEndsOrIs(kept, endings, stems string) rule {
	table := newSuffixes(map[string]struct{}{endings: {}})
	keepIfListed := keepIfStemIs(kept, stems)
	return func(w *word, suffix string) bool {
		end := longest(w.before(suffix), table)
		if end == nil {
			return keepIfListed(w, suffix)
		}
		return keepIfListed(w, end.text+suffix) || w.replace(anywhere, suffix, kept)
	}
}

// keepIfWordIs gives one word a stem of its own.
func keepIfWordIs(whole, stem string) rule {
	return ending(whole, replacing(anywhere, stem).when(func(rest string) bool { return rest == "" }))
}
