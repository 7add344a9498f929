package stem

import (
	"strings"
	"unicode/utf8"
)

const germanVowels letters = "aeiouyäöü"

var (
	// "qu" is here so that "quelle" keeps its "ue".
	germanSpelling = strings.NewReplacer("ß", "ss", "ae", "ä", "oe", "ö", "qu", "qu", "ue", "ü")
	germanPlain    = strings.NewReplacer("U", "u", "Y", "y", "ä", "a", "ö", "o", "ü", "u")
)

func german(text string) string {
	w := newGermanicWord(germanSpelling.Replace(markBetweenVowels(text, "uy", germanVowels)), germanVowels)
	for _, step := range germanSteps {
		w.apply(anywhere, step)
	}
	return germanPlain.Replace(w.text)
}

var germanSteps = []*suffixes[rule]{
	newSuffixes(map[string]rule{
		"em":                  removing(inR1).notAfter("syst"),
		"ern er erin erinnen": removing(inR1),
		"e en es":             removing(inR1).then(func(w *word) { w.replace(anywhere, "niss", "nis") }),
		"s":                   removing(inR1).when(letters("bdfghklmnrt").end),
		"ln lns":              replacing(inR1, "l"),
	}),
	newSuffixes(map[string]rule{
		"en er est": removing(inR1),
		"st":        removing(inR1).when(letters("bdfghklmnt").end).when(atLeast(4)),
		"et":        removing(inR1).when(letters("dfgklmnrstUzä").end).notAfter("geordn", "intern", "plan", "tick", "tr"),
	}),
	newSuffixes(map[string]rule{
		"end ung": removing(inR2).then(func(w *word) {
			if !w.has(anywhere, "eig") {
				w.remove(inR2, "ig")
			}
		}),
		"ig ik isch": removing(inR2).notAfter("e"),
		"lich heit":  removing(inR2).thenRemoving(inR1, "er", "en"),
		"keit":       removing(inR2).thenRemoving(inR2, "lich", "ig"),
	}),
	newSuffixes(map[string]rule{"'s 'sch '": removing(anywhere).when(atLeast(2))}),
}

func atLeast(characters int) func(string) bool {
	return func(s string) bool { return utf8.RuneCountInString(s) >= characters }
}
