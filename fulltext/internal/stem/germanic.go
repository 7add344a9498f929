package stem

import "strings"

// newGermanicWord starts R1 no earlier than the fourth character.
func newGermanicWord(text string, vowels letters) *word {
	w := newWord(text, vowels)
	w.start[inR1] = max(w.start[inR1], pastCharacters(text, 3))
	return w
}

// newDanoNorwegianWord starts R1 after an apostrophe, which joins an ending to
// a foreign word, as in "cd'en".
func newDanoNorwegianWord(text string, vowels letters) *word {
	w := newGermanicWord(text, vowels)
	if i := strings.IndexByte(text, '\''); i >= 0 {
		w.start[inR1] = max(i+1, pastCharacters(text, 3))
	}
	return w
}
