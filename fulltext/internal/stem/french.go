package stem

import (
	"strings"
	"unicode"
)

const frenchVowels letters = "aeiouyâàëéêèïîôûù"

var (
	// H stands for a diaeresis, so that the vowel can start a suffix.
	frenchDiaereses = strings.NewReplacer("ë", "He", "ï", "Hi")
	frenchUnmarked  = strings.NewReplacer("I", "i", "U", "u", "Y", "y", "He", "ë", "Hi", "ï", "H", "")
)

func french(text string) string {
	text = withoutElision(text, "c", "d", "j", "l", "m", "n", "s", "t", "z", "qu")
	w := newWord(frenchMarked(text), frenchVowels)
	w.start[inRV] = frenchRV(w.text)

	if w.apply(anywhere, frenchDerivations) || w.apply(inRV, frenchVerbsInI) || w.apply(inRV, frenchVerbs) {
		w.replace(anywhere, "Y", "i")
		w.replace(anywhere, "ç", "c")
	} else {
		if rest := withoutLast(w.text); letters("aiouès").otherEnds(rest) || strings.HasSuffix(rest, "Hi") {
			w.remove(anywhere, "s")
		}
		w.apply(inRV, frenchResidue)
	}
	if endsWithAny(w.text, "enn", "onn", "ett", "ell", "eill") {
		w.removeLast()
	}
	head := strings.TrimRightFunc(w.text, func(r rune) bool { return !frenchVowels.has(r) })
	if head != w.text && letters("éè").end(head) {
		w.text = withoutLast(head) + "e" + w.text[len(head):]
	}
	return frenchUnmarked.Replace(w.text)
}

// frenchMarked puts the vowels that act as consonants into upper case.
func frenchMarked(text string) string {
	s := []rune(text)
	vowel := func(i int) bool { return i < len(s) && frenchVowels.has(s[i]) }
	for i := 0; i+1 < len(s); i++ {
		next := s[i+1]
		switch {
		case vowel(i) && (next == 'y' || (next == 'u' || next == 'i') && vowel(i+2)), s[i] == 'q' && next == 'u':
			s[i+1] = unicode.ToUpper(next)
		case s[i] == 'y' && vowel(i+1):
			s[i] = 'Y'
		}
	}
	return frenchDiaereses.Replace(string(s))
}

func frenchRV(text string) int {
	third := pastCharacters(text, 2)
	fourth := pastCharacters(text, 3)
	switch start := text[:fourth]; {
	case frenchVowels.start(text) && frenchVowels.start(withoutFirst(text)),
		start == "par", start == "col", start == "tap",
		text[:third] == "ni" && frenchVowels.start(text[third:]):
		return fourth
	}
	return frenchVowels.past(text, pastCharacters(text, 1))
}

var (
	frenchIc   = removing(inR2).or(replacing(anywhere, "iqU"))
	frenchEuse = removing(inR2).or(replacing(inR1, "eux"))
)

var frenchDerivations = newSuffixes(map[string]rule{
	"ance iqUe isme able iste eux ances iqUes ismes ables istes": removing(inR2),

	"atrice ateur ation atrices ateurs ations": removing(inR2).then(func(w *word) { frenchIc(w, "ic") }),

	"logie logies":              replacing(inR2, "log"),
	"usion ution usions utions": replacing(inR2, "u"),
	"ence ences":                replacing(inR2, "ent"),
	"ement ements":              removing(inRV).then(func(w *word) { w.apply(anywhere, frenchBeforeEment) }),
	"ité ités":                  removing(inR2).then(func(w *word) { w.apply(anywhere, frenchBeforeIte) }),
	"if ive ifs ives": removing(inR2).then(func(w *word) {
		if w.remove(inR2, "at") {
			frenchIc(w, "ic")
		}
	}),
	"eaux":               replacing(anywhere, "eau"),
	"aux":                replacing(inR1, "al"),
	"oux":                replacing(anywhere, "ou").when(letters("bhjlnp").end),
	"euse euses":         frenchEuse,
	"issement issements": removing(inR1).when(frenchVowels.otherEnds),
	"amment":             frenchAdverb(replacing(inRV, "ant")),
	"emment":             frenchAdverb(replacing(inRV, "ent")),
	"ment ments":         frenchAdverb(frenchAfterInRV(frenchVowels.end)),
})

// frenchAdverb runs a rule but reports that it did not apply, since what is
// left of the adverb may have a verb's ending.
func frenchAdverb(do rule) rule {
	return func(w *word, suffix string) bool {
		do(w, suffix)
		return false
	}
}

// frenchAfterInRV removes a suffix if the rest of RV passes a test.
func frenchAfterInRV(test func(string) bool) rule {
	return func(w *word, suffix string) bool {
		rest, ok := strings.CutSuffix(w.in(inRV), suffix)
		return ok && test(rest) && w.remove(inRV, suffix)
	}
}

var frenchBeforeEment = newSuffixes(map[string]rule{
	"iv":      removing(inR2).thenRemoving(inR2, "at"),
	"eus":     frenchEuse,
	"abl iqU": removing(inR2),
	"ièr Ièr": replacing(inRV, "i"),
})

var frenchBeforeIte = newSuffixes(map[string]rule{
	"abil": removing(inR2).or(replacing(anywhere, "abl")),
	"ic":   frenchIc,
	"iv":   removing(inR2),
})

var frenchVerbsInI = newSuffixes(map[string]rule{
	`îmes ît îtes i ie ies ir ira irai iraIent irais irait iras irent irez iriez irions irons iront is
	issaIent issais issait issant issante issantes issants isse issent isses issez issiez issions
	issons it`: frenchAfterInRV((frenchVowels + "H").otherEnds),
})

var frenchVerbs = newSuffixes(map[string]rule{
	"ions": removing(inR2),
	`é ée ées és èrent er era erai eraIent erais erait eras erez eriez erions erons eront
	ez iez eais`: removing(inRV),
	`âmes ât âtes a ai aIent ait ant ante antes ants as asse assent asses assiez
	assions`: removing(inRV).thenRemoving(inRV, "e"),
	// Not in "palais", "mauvais" or "déplais".
	"ais aise aises": removing(inRV).notAfter("auv", "épl").when(func(stem string) bool { return withoutFirst(stem) != "al" }),
})

var frenchResidue = newSuffixes(map[string]rule{
	"ion": func(w *word, suffix string) bool {
		return endsWithAny(w.in(inRV), "sion", "tion") && w.remove(inR2, suffix)
	},
	"ier ière Ier Ière": replacing(inRV, "i"),
	"e":                 removing(inRV),
})
