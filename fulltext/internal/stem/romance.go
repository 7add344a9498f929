package stem

import (
	"slices"
	"strings"
)

// newRomanceWord also finds RV, as Spanish and Italian define it.
func newRomanceWord(text string, vowels letters) *word {
	w := newWord(text, vowels)
	third := pastCharacters(text, 2)
	switch {
	case !vowels.start(withoutFirst(text)):
		w.start[inRV] = vowels.past(text, third)
	case vowels.start(text):
		w.start[inRV] = vowels.pastOther(text, third)
	default:
		w.start[inRV] = pastCharacters(text, 3)
	}
	return w
}

// withoutElision removes one of the elided words and its apostrophe, as in "l'eau".
func withoutElision(text string, elided ...string) string {
	if first, rest, _ := strings.Cut(text, "'"); rest != "" && slices.Contains(elided, first) {
		return rest
	}
	return text
}

// removingAdverb removes "amente", and the adjective's suffix before it.
func removingAdverb(adjectives ...string) rule {
	return removing(inR1).then(func(w *word) {
		if w.remove(inR2, "iv") {
			w.remove(inR2, "at")
		} else {
			w.remove(inR2, adjectives...)
		}
	})
}

// removingPronoun removes a pronoun that is attached to a verb. The verb's
// ending must be in RV, and its rule must apply.
func removingPronoun(verbs *suffixes[rule]) rule {
	return func(w *word, pronoun string) bool {
		verb := *w
		verb.text = w.before(pronoun)
		if !verb.apply(anywhere, verbs) {
			return false
		}
		*w = verb
		return true
	}
}
