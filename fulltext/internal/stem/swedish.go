package stem

const swedishVowels letters = "aeiouyäåö"

func swedish(text string) string {
	w := newGermanicWord(text, swedishVowels)
	w.apply(inR1, swedishInflections)
	if endsWithAny(w.in(inR1), "dd", "gd", "nn", "dt", "gt", "kt", "tt") {
		w.removeLast()
	}
	w.apply(inR1, swedishDerivations)
	return w.text
}

var swedishInflections = newSuffixes(map[string]rule{
	`a arna erna heterna orna ad e ade ande arne are aste en anden aren heten ern ar er heter or
	as arnas ernas ornas es ades andes ens arens hetens erns at andet het ast`: removing(inR1),
	"s": ending("ets", removing(anywhere).when(swedishTakesEt)).
		or(removing(inR1).when(letters("bcdfghjklmnoprtvy").end)),
	"et": removing(inR1).when(swedishTakesEt),
})

var swedishDerivations = newSuffixes(map[string]rule{
	"lig ig els": removing(inR1),
	"öst":        replacing(inR1, "ös").when(letters("iklnprtuv").end),
	"fullt":      replacing(inR1, "full"),
})

func swedishTakesEt(stem string) bool {
	rest := withoutLast(stem)
	return swedishVowels.otherEnds(stem) && swedishVowels.end(rest) && withoutLast(rest) != "" &&
		!endsWithAny(stem, "h", "iet", "uit", "fab", "cit", "dit", "alit", "ilit", "mit", "nit", "pit",
			"rit", "sit", "tit", "ivit", "kvit", "xit", "kom", "rak", "pak", "stak")
}
