package stem

import (
	"strings"
	"unicode/utf8"
)

// english is the Porter2 algorithm. As the default language it has to be quick,
// so it edits bytes on the stack and allocates only for a stem that is not a
// prefix of the word.
func english(word string) string {
	if stem, ok := englishException(word); ok {
		return stem
	}
	if len(word) <= 2*utf8.UTFMax && utf8.RuneCountInString(word) <= 2 {
		return word
	}
	word = strings.TrimPrefix(word, "'")
	var buffer [64]byte
	w := englishWord(append(buffer[:0], word...))
	marked := w.markY()
	r1 := w.region1()
	r2 := w.regionAfter(r1)

	w = w.trimPossessive().trimPlural().trimParticiple(r1)
	w.finalYToI()
	w = w.shortenDerived(r1).trimDerived(r1, r2).trimResidual(r2).trimFinalLetter(r1, r2)

	if marked {
		for i, c := range w {
			if c == 'Y' {
				w[i] = 'y'
			}
		}
	}
	if len(w) <= len(word) && string(w) == word[:len(w)] {
		return word[:len(w)]
	}
	return string(w)
}

func englishException(word string) (string, bool) {
	switch word {
	case "sky", "news", "howe", "atlas", "cosmos", "bias", "andes":
		return word, true
	case "skis", "idly", "gently", "singly":
		return word[:len(word)-1], true
	case "skies":
		return "sky", true
	case "ugly":
		return "ugli", true
	case "early":
		return "earli", true
	case "only":
		return "onli", true
	}
	return "", false
}

// An englishWord is UTF-8 in which Y stands for a y that is a consonant.
type englishWord []byte

var englishVowel = [256]bool{'a': true, 'e': true, 'i': true, 'o': true, 'u': true, 'y': true}

func (w englishWord) ends(s string) bool {
	return len(w) >= len(s) && string(w[len(w)-len(s):]) == s
}

func (w englishWord) endsInOneOf(letters string) bool {
	return len(w) > 0 && strings.IndexByte(letters, w[len(w)-1]) >= 0
}

func (w englishWord) endsInVowel() bool { return len(w) > 0 && englishVowel[w[len(w)-1]] }

func (w englishWord) endsInConsonant() bool { return len(w) > 0 && !englishVowel[w[len(w)-1]] }

func (w englishWord) withoutLast() englishWord {
	_, size := utf8.DecodeLastRune(w)
	return w[:len(w)-size]
}

func (w englishWord) hasVowel() bool {
	for _, c := range w {
		if englishVowel[c] {
			return true
		}
	}
	return false
}

func (w englishWord) endsInShortSyllable() bool {
	if !w.endsInConsonant() {
		return false
	}
	rest := w.withoutLast()
	if !rest.endsInVowel() {
		return w.ends("past")
	}
	return len(rest) == 1 || rest[:len(rest)-1].endsInConsonant() && !w.endsInOneOf("wxY")
}

// markY marks a y that starts the word or follows a vowel, and reports whether there was one.
func (w englishWord) markY() (marked bool) {
	for i, c := range w {
		if c == 'y' && !w[:i].endsInConsonant() {
			w[i], marked = 'Y', true
		}
	}
	return marked
}

// These are kept whole, so that "general" and "generous" have different stems.
var englishRootByInitial = [256]string{
	'a': "arsen", 'c': "commun", 'e': "emerg", 'g': "gener", 'i': "inter",
	'l': "later", 'o': "organ", 'p': "past", 'u': "univers",
}

func (w englishWord) region1() int {
	if root := englishRootByInitial[w[0]]; root != "" && len(w) >= len(root) && string(w[:len(root)]) == root {
		return len(root)
	}
	return w.regionAfter(0)
}

// regionAfter returns the offset after the first vowel and consonant from start on.
func (w englishWord) regionAfter(start int) int {
	for i := start + 1; i < len(w); i++ {
		if englishVowel[w[i-1]] && !englishVowel[w[i]] {
			_, size := utf8.DecodeRune(w[i:])
			return i + size
		}
	}
	return len(w)
}

// trimPossessive is step 0.
func (w englishWord) trimPossessive() englishWord {
	switch {
	case w.ends("'s'"):
		return w[:len(w)-3]
	case w.ends("'s"):
		return w[:len(w)-2]
	case w.ends("'"):
		return w[:len(w)-1]
	}
	return w
}

// trimPlural is step 1a.
func (w englishWord) trimPlural() englishWord {
	switch {
	case w.ends("sses"):
		return w[:len(w)-2]
	case w.ends("ies"), w.ends("ied"):
		if len(w[:len(w)-3].withoutLast()) > 0 {
			return w[:len(w)-2]
		}
		return w[:len(w)-1]
	case w.ends("s") && !w.ends("us") && !w.ends("ss") && w[:len(w)-1].withoutLast().hasVowel():
		return w[:len(w)-1]
	}
	return w
}

var englishParticiples = newSuffixes(map[string]string{"eed eedly": "ee", "ed edly ing ingly": ""})

// trimParticiple is step 1b.
func (w englishWord) trimParticiple(r1 int) englishWord {
	s := longest([]byte(w), englishParticiples)
	if s == nil {
		return w
	}
	stem := w[:len(w)-len(s.text)]
	if s.rule != "" {
		if len(stem) >= r1 && !stem.keepsEed() {
			return append(stem, s.rule...)
		}
		return w
	}
	if s.text == "ing" {
		switch string(stem) {
		case "inn", "out", "cann", "herr", "earr", "even":
			return w
		}
		if stem.ends("y") {
			if first := stem[:len(stem)-1]; first.endsInConsonant() && len(first.withoutLast()) == 0 {
				return append(first, "ie"...)
			}
		}
	}
	n := len(stem)
	switch {
	case !stem.hasVowel():
		return w
	case stem.endsInOneOf("bdfgmnprt") && stem[n-2] == stem[n-1]:
		if n == 3 && stem[:1].endsInOneOf("aeo") {
			return stem
		}
		return stem[:n-1]
	case stem.ends("at"), stem.ends("bl"), stem.ends("iz"), n == r1 && stem.endsInShortSyllable():
		return append(stem, 'e')
	}
	return stem
}

// keepsEed reports whether w and "eed" make a verb that is not a participle.
func (w englishWord) keepsEed() bool {
	return string(w) == "succ" || string(w) == "proc" || string(w) == "exc"
}

// finalYToI is step 1c.
func (w englishWord) finalYToI() {
	if w.ends("y") || w.ends("Y") {
		if rest := w[:len(w)-1]; rest.endsInConsonant() && len(rest.withoutLast()) > 0 {
			w[len(w)-1] = 'i'
		}
	}
}

var englishStep2 = newSuffixes(map[string]string{
	"tional":             "tion",
	"enci":               "ence",
	"anci":               "ance",
	"abli":               "able",
	"entli":              "ent",
	"izer ization":       "ize",
	"ational ation ator": "ate",
	"alism aliti alli":   "al",
	"fulness fulli":      "ful",
	"ousli ousness":      "ous",
	"iveness iviti":      "ive",
	"biliti bli":         "ble",
	"ogist ogi":          "og",
	"lessli":             "less",
	"li":                 "",
})

// shortenDerived is step 2.
func (w englishWord) shortenDerived(r1 int) englishWord {
	s := longest([]byte(w), englishStep2)
	if s == nil {
		return w
	}
	stem := w[:len(w)-len(s.text)]
	if len(stem) < r1 || s.text == "ogi" && !stem.ends("l") || s.text == "li" && !stem.endsInOneOf("cdeghkmnrt") {
		return w
	}
	return append(stem, s.rule...)
}

var englishStep3 = newSuffixes(map[string]string{
	"tional":           "tion",
	"ational":          "ate",
	"alize":            "al",
	"icate iciti ical": "ic",
	"ful ness ative":   "",
})

// trimDerived is step 3.
func (w englishWord) trimDerived(r1, r2 int) englishWord {
	s := longest([]byte(w), englishStep3)
	if s == nil {
		return w
	}
	stem := w[:len(w)-len(s.text)]
	if len(stem) < r1 || s.text == "ative" && len(stem) < r2 {
		return w
	}
	return append(stem, s.rule...)
}

// The rule is the letters of which one must come before the suffix.
var englishStep4 = newSuffixes(map[string]string{
	"al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize": "",
	"ion": "st",
})

// trimResidual is step 4.
func (w englishWord) trimResidual(r2 int) englishWord {
	if len(w) <= r2 {
		return w
	}
	s := longest([]byte(w), englishStep4)
	if s == nil {
		return w
	}
	if stem := w[:len(w)-len(s.text)]; len(stem) >= r2 && (s.rule == "" || stem.endsInOneOf(s.rule)) {
		return stem
	}
	return w
}

// trimFinalLetter is step 5.
func (w englishWord) trimFinalLetter(r1, r2 int) englishWord {
	n := len(w) - 1
	if w.ends("e") && (n >= r2 || n >= r1 && !w[:n].endsInShortSyllable()) || w.ends("ll") && n >= r2 {
		return w[:n]
	}
	return w
}
