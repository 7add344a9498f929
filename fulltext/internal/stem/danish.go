package stem

import "unicode/utf8"

func danish(text string) string {
	if utf8.RuneCountInString(text) < 3 {
		return text
	}
	w := newDanoNorwegianWord(text, "aeiouyæåø")
	w.apply(inR1, danishInflections)
	danishConsonantPair(w)
	w.replace(anywhere, "igst", "ig")
	w.apply(inR1, danishDerivations)
	if w.in(inR1) != "" && endsDoubled(w.text, "bdfgklmnprst") {
		w.removeLast()
	}
	w.remove(anywhere, "'")
	return w.text
}

var danishInflections = newSuffixes(map[string]rule{
	`hed ethed ered e erede ende erende ene erne ere en heden eren er heder erer heds es
	endes erendes enes ernes eres ens hedens erens ers ets erets et eret`: removing(inR1),
	"s": removing(inR1).when(letters("abcdfghjklmnoprtvyzå'").end),
})

var danishDerivations = newSuffixes(map[string]rule{
	"ig lig elig els": removing(inR1).then(danishConsonantPair),
	"løst":            replacing(inR1, "løs"),
})

func danishConsonantPair(w *word) {
	if endsWithAny(w.in(inR1), "gd", "dt", "gt", "kt") {
		w.removeLast()
	}
}
