package stem

import (
	"strings"
	"unicode/utf8"
)

const norwegianVowels letters = "aeêioòóôuyæåø"

func norwegian(text string) string {
	if utf8.RuneCountInString(text) < 3 {
		return text
	}
	w := newDanoNorwegianWord(text, norwegianVowels)
	w.apply(inR1, norwegianInflections)
	if endsWithAny(w.in(inR1), "dt", "vt") {
		w.removeLast()
	}
	w.apply(inR1, norwegianDerivations)
	w.remove(anywhere, "'")
	return w.text
}

var norwegianInflections = newSuffixes(map[string]rule{
	`a e ede ande ende ane ene hetene en heten ar er heter as es edes endes enes hetenes
	ens hetens ets et het ast`: removing(inR1),
	"ers": removing(inR1).after("giv", "hav", "skap").
		or(removing(inR1).notAfter("amm", "ast", "ind", "kap", "kk", "lt", "nk", "omm", "pp", "v", "øst")),
	"s":        removing(inR1).when(norwegianTakesS),
	"erte ert": replacing(inR1, "er"),
})

var norwegianDerivations = newSuffixes(map[string]rule{
	"leg eleg ig eig lig elig els lov elov slov hetslov": removing(inR1),
})

func norwegianTakesS(stem string) bool {
	if rest, ok := strings.CutSuffix(stem, "k"); ok {
		return norwegianVowels.otherEnds(rest)
	}
	return letters("bcdfghjlmnoprtvyz").end(stem) && !strings.HasSuffix(stem, "er")
}
