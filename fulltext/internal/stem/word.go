package stem

import "strings"

// A region runs from some point of a word to its end. Most rules remove only a
// suffix that lies in a given region, which keeps stems from getting too short.
type region int

const (
	anywhere region = iota
	inR1            // after the first consonant that follows a vowel
	inR2            // the same, within R1
	inRV            // for verb endings, in the Romance languages
)

// A word is a word on its way to its stem.
type word struct {
	text string
	// The byte at which each region starts. Edits do not move these.
	start [inRV + 1]int
}

// newWord finds R1 and R2 in the usual way.
func newWord(text string, vowels letters) *word {
	w := &word{text: text}
	w.start[inR1] = vowels.pastOther(text, vowels.past(text, 0))
	w.start[inR2] = vowels.pastOther(text, vowels.past(text, w.start[inR1]))
	return w
}

// in returns the text of a region.
func (w *word) in(r region) string { return w.text[min(w.start[r], len(w.text)):] }

// has reports whether the word has the suffix, and all of it in the region.
func (w *word) has(r region, suffix string) bool { return strings.HasSuffix(w.in(r), suffix) }

// before returns what precedes a suffix that the word has.
func (w *word) before(suffix string) string { return w.text[:len(w.text)-len(suffix)] }

// replace replaces the suffix if the word has it in the region, and reports whether it did.
func (w *word) replace(r region, suffix, with string) bool {
	if !w.has(r, suffix) {
		return false
	}
	w.text = w.before(suffix) + with
	return true
}

// remove removes the first of the suffixes that the word has in the region, and
// reports whether there was one.
func (w *word) remove(r region, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if w.replace(r, suffix, "") {
			return true
		}
	}
	return false
}

func (w *word) removeLast() { w.text = withoutLast(w.text) }

// A rule is given a word and the suffix that it has, and reports whether it applied.
type rule func(w *word, suffix string) bool

// apply runs the rule of the longest suffix in the region. If that rule does
// not apply, no shorter suffix is tried.
func (w *word) apply(r region, step *suffixes[rule]) bool {
	s := longest(w.in(r), step)
	return s != nil && s.rule(w, s.text)
}

func replacing(r region, with string) rule {
	return func(w *word, suffix string) bool { return w.replace(r, suffix, with) }
}

func removing(r region) rule { return replacing(r, "") }

// keeping applies to a suffix in the region, and changes nothing.
func keeping(r region) rule {
	return func(w *word, suffix string) bool { return w.has(r, suffix) }
}

// ending runs a rule on a longer suffix, if the word has it.
func ending(longer string, do rule) rule {
	return func(w *word, _ string) bool { return w.has(anywhere, longer) && do(w, longer) }
}

// when limits a rule to the words whose text before the suffix passes a test.
func (do rule) when(test func(stem string) bool) rule {
	return func(w *word, suffix string) bool { return test(w.before(suffix)) && do(w, suffix) }
}

// after limits a rule to a suffix that follows one of the endings.
func (do rule) after(endings ...string) rule {
	return do.when(func(stem string) bool { return endsWithAny(stem, endings...) })
}

// notAfter limits a rule to a suffix that follows none of the endings.
func (do rule) notAfter(endings ...string) rule {
	return do.when(func(stem string) bool { return !endsWithAny(stem, endings...) })
}

// then adds an edit for the words to which the rule applied.
func (do rule) then(edit func(w *word)) rule {
	return func(w *word, suffix string) bool {
		if !do(w, suffix) {
			return false
		}
		edit(w)
		return true
	}
}

// thenRemoving also removes the first of the suffixes that the rule uncovers in the region.
func (do rule) thenRemoving(r region, suffixes ...string) rule {
	return do.then(func(w *word) { w.remove(r, suffixes...) })
}

// or tries another rule on the words to which this one did not apply.
func (do rule) or(other rule) rule {
	return func(w *word, suffix string) bool { return do(w, suffix) || other(w, suffix) }
}
