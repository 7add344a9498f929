package stem

import (
	"strings"
	"unicode/utf8"
)

// Besides these vowels, "ij" counts as one.
const (
	dutchE      letters = "eëéèê"
	dutchAOU    letters = "aäáàâoöóòôuüúùû"
	dutchAIOU           = dutchAOU + "iïíìî"
	dutchAEIOU          = dutchAIOU + dutchE
	dutchVowels         = dutchAEIOU + "y"
)

// dutch is the Kraaij-Pohlmann algorithm, which is Snowball's Dutch since its version 3.
func dutch(text string) string {
	w := newDutchWord(text)
	changed := w.apply(anywhere, dutchPlurals)
	for _, step := range dutchSteps {
		changed = w.apply(anywhere, step) || changed
	}
	changed = w.apply(anywhere, dutchAdjectives) || w.apply(anywhere, dutchAdjectivesInIg) || changed

	for _, cut := range []func(string) (string, string, bool){dutchCutPrefix, dutchCutInfix} {
		if before, after, ok := cut(w.text); ok {
			w = newDutchWord(before + dutchWithoutDiaeresis(after))
			w.apply(anywhere, dutchParticiples)
			changed = true
		}
	}
	if endsWithAny(w.text, "kt", "ft", "pt") {
		w.removeLast()
		changed = true
	}
	if changed {
		dutchRespellEnd(w)
	}
	return w.text
}

func newDutchWord(text string) *word {
	w := &word{text: text}
	r1 := withoutFirst(dutchAfterVowels(text))
	w.start[inR1] = len(text) - len(r1)
	w.start[inR2] = len(text) - len(withoutFirst(dutchAfterVowels(r1)))
	return w
}

// dutchAfterVowels returns what follows the first run of vowels.
func dutchAfterVowels(s string) string {
	s = strings.TrimLeftFunc(s, func(r rune) bool { return !dutchVowels.has(r) })
	for dutchVowels.start(s) {
		if strings.HasPrefix(s, "ij") {
			s = s[1:]
		}
		s = withoutFirst(s)
	}
	return s
}

func dutchEndsInVowel(s string) bool { return dutchVowels.end(s) || strings.HasSuffix(s, "ij") }

func dutchEndsInConsonant(s string) bool { return s != "" && !dutchEndsInVowel(s) }

// dutchLengthen doubles the vowel of a last syllable that a suffix had left
// open, so that "lopen" gives "loop".
func dutchLengthen(w *word) {
	if !(dutchVowels + "wx").otherEnds(w.text) {
		return
	}
	head := withoutLast(w.text)
	before := withoutLast(head)
	vowel, consonant := head[len(before):], w.text[len(head):]
	switch {
	case strings.HasSuffix(head, "eë"):
		w.text = head + "e" + consonant
	case strings.HasSuffix(head, "ië"):
		w.text = before + "ee" + consonant
	case vowel == "ë", dutchAEIOU.end(before):
	case dutchAOU.end(head), dutchE.end(head) && dutchStressesE(withoutLast(before)):
		w.text = head + vowel + consonant
	}
}

// dutchStressesE guesses whether the e of a last syllable is long, from the
// text before the consonant that leads to it.
func dutchStressesE(s string) bool {
	rest := withoutLast(s)
	if dutchAIOU.end(s) || dutchE.end(s) && rest == "" {
		return false
	}
	return !dutchAIOU.end(rest) || !dutchAEIOU.otherEnds(withoutLast(rest))
}

var (
	dutchAfterConsonant = removing(inR1).when(dutchEndsInConsonant)
	dutchOpenSyllable   = dutchAfterConsonant.then(dutchLengthen)
)

var dutchPlurals = newSuffixes(map[string]rule{
	"'s":  removing(anywhere),
	"s":   func(w *word, s string) bool { return !w.has(inR1, "ts") && dutchAfterConsonant(w, s) },
	"ies": replacing(inR1, "ie"),
	"es": ending("ares", replacing(inR1, "ar").when(dutchEndsInConsonant).then(dutchLengthen)).
		or(ending("eres", replacing(inR1, "er").when(dutchEndsInConsonant))).
		or(replacing(inR1, "e").when(dutchEndsInConsonant)),
	"és":  replacing(inR1, "é"),
	"aus": replacing(inR1, "au").when(dutchEndsInVowel),
	"en": ending("heden", replacing(inR1, "heid")).
		or(removing(anywhere).after("nd")).
		or(ending("den", dutchAfterConsonant)).
		or(removing(anywhere).after("i", "j").when(dutchVowelBeforeLast)).
		or(dutchOpenSyllable),
	"nde": replacing(anywhere, "nd"),
})

func dutchVowelBeforeLast(s string) bool { return dutchEndsInVowel(withoutLast(s)) }

var dutchSteps = []*suffixes[rule]{
	// Diminutives, and the e of an adjective.
	newSuffixes(map[string]rule{
		"je": ending("'tje", removing(anywhere)).
			or(ending("etje", dutchAfterConsonant)).
			or(ending("rntje", replacing(anywhere, "rn"))).
			or(ending("tje", removing(inR1).when(dutchVowelBeforeLast))). //nolint:misspell // It is Dutch.
			or(ending("inkje", replacing(anywhere, "ing"))).
			or(ending("mpje", replacing(anywhere, "m"))).
			or(ending("'je", removing(inR1))).
			or(dutchAfterConsonant),
		"ge lijke ische te se re": keeping(inR1).then((*word).removeLast),
		"de":                      dutchAfterConsonant,
		"le":                      replacing(inR1, "l").then(dutchLengthen),
		"ene":                     replacing(inR1, "en").when(dutchEndsInConsonant).then(dutchLengthen),
		"ieve":                    replacing(inR1, "ief").when(dutchEndsInConsonant),
	}),
	// Nouns.
	newSuffixes(map[string]rule{
		"atie":          replacing(inR1, "eer"),
		"iteit":         removing(inR1).then(dutchLengthen),
		"heid sel ster": removing(inR1),
		"rder":          replacing(anywhere, "r"),
		// A "schilderij" is not a "schild".
		"ing isme erij": replacing(anywhere, "er").after("ild").or(removing(inR1).then(dutchLengthen)),
		"arij":          replacing(inR1, "aar").when(dutchEndsInConsonant),
		"fie":           replacing(inR2, "f").then(dutchLengthen),
		"gie":           replacing(inR2, "g").then(dutchLengthen),
		"tst":           replacing(inR1, "t").when(dutchEndsInConsonant),
		"dst":           replacing(inR1, "d").when(dutchEndsInConsonant),
	}),
}

var dutchAdjectives = newSuffixes(map[string]rule{
	"ioneel":                        replacing(inR1, "ie"),
	"atief":                         replacing(inR1, "eer"),
	"baar achtig achtiger achtigst": removing(inR1),
	"naar":                          replacing(inR1, "n").when(dutchEndsInVowel),
	"laar":                          replacing(inR1, "l").when(dutchEndsInVowel),
	"raar":                          replacing(inR1, "r").when(dutchEndsInVowel),
	"tant":                          replacing(inR1, "teer"),
	"lijker lijkst":                 replacing(inR1, "lijk"),
	"eriger erigst erig end":        dutchOpenSyllable,
})

var dutchAdjectivesInIg = newSuffixes(map[string]rule{
	"iger igst ig": dutchOpenSyllable.when(func(stem string) bool { return stem != "inn" }),
})

// dutchCutPrefix cuts a participle's "ge" from the start of a word. It returns
// the rest in two parts, of which the second loses a leading diaeresis.
func dutchCutPrefix(s string) (before, after string, ok bool) {
	rest, ok := strings.CutPrefix(s, "ge")
	if !ok || !dutchHasSyllable(rest) {
		return "", "", false
	}
	if after, ok := strings.CutPrefix(rest, "vali"); ok { // "gevalideerd", unlike "geval"
		return "vali", after, true
	}
	for _, root := range []string{"geeft", "geval", "gevaa", "gevare"} {
		if strings.HasPrefix(s, root) {
			return "", "", false
		}
	}
	return "", rest, true
}

// dutchCutInfix does the same for the first "ge" inside a word.
func dutchCutInfix(s string) (before, after string, ok bool) {
	_, after, ok = strings.Cut(withoutFirst(s), "ge")
	if !ok || !dutchHasSyllable(after) {
		return "", "", false
	}
	return s[:len(s)-len(after)-len("ge")], after, true
}

func dutchHasSyllable(s string) bool {
	return utf8.RuneCountInString(s) >= 3 && dutchAfterVowels(s) != ""
}

// dutchWithoutDiaeresis drops the mark that kept a first vowel apart from "ge".
func dutchWithoutDiaeresis(s string) string {
	if rest, ok := strings.CutPrefix(s, "ë"); ok {
		return "e" + rest
	}
	if rest, ok := strings.CutPrefix(s, "ï"); ok {
		return "i" + rest
	}
	return s
}

// The exceptions keep "geïnd" apart from "in", and "geënt" from "en".
var dutchParticiples = newSuffixes(map[string]rule{
	"d": func(w *word, d string) bool {
		if w.text == "ind" {
			return w.replace(inR1, d, "n")
		}
		return !w.has(inR1, "nd") && dutchAfterConsonant(w, d)
	},
	"t": func(w *word, t string) bool {
		return w.text != "ent" && !w.has(inR1, "ht") && dutchAfterConsonant(w, t)
	},
})

// dutchRespellEnd spells the stem's last consonant as at the end of a word.
func dutchRespellEnd(w *word) {
	if endsDoubled(w.text, "bcdfghjklmnpqrstvwxz") && w.text != "inn" {
		w.removeLast()
	} else if !w.replace(anywhere, "v", "f") {
		w.replace(anywhere, "z", "s")
	}
}
