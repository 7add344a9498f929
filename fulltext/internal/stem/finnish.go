package stem

import "strings"

const (
	finnishVowels     letters = "aeiouyäö"
	finnishConsonants letters = "bcdfghjklmnpqrstvwxz"
)

func finnish(text string) string {
	w := newWord(text, finnishVowels)
	w.apply(inR1, finnishParticles)
	w.apply(inR1, finnishPossessives)
	hadCase := w.apply(inR1, finnishLongCases) || w.apply(inR1, finnishCases)
	w.apply(inR2, finnishComparatives)
	if hadCase {
		w.remove(inR1, "i", "j")
	} else if finnishVowels.end(withoutLast(w.in(inR1))) && w.remove(inR1, "t") {
		w.apply(inR2, finnishPluralComparatives)
	}
	finnishTidy(w)
	return w.text
}

var finnishParticles = newSuffixes(map[string]rule{
	"kin kaan kään ko kö han hän pa pä": removing(inR1).when((finnishVowels + "nt").end),
	"sti":                               removing(inR2),
})

var finnishPossessives = newSuffixes(map[string]rule{
	"si":              removing(inR1).notAfter("k"),
	"ni":              removing(inR1).then(func(w *word) { w.replace(anywhere, "kse", "ksi") }),
	"nsa nsä mme nne": removing(inR1),
	"an":              removing(inR1).after("ta", "ssa", "sta", "lla", "lta", "na"),
	"än":              removing(inR1).after("tä", "ssä", "stä", "llä", "ltä", "nä"),
	"en":              removing(inR1).after("lle", "ine"),
})

var finnishLongVowels = []string{"aa", "ee", "ii", "oo", "uu", "ää", "öö"}

// Where one of these does not apply, its final n is still a case ending.
var finnishLongCases = newSuffixes(map[string]rule{
	"han":           finnishCaseAfter("a", "'"),
	"hen":           finnishCaseAfter("e", "'"),
	"hin":           finnishCaseAfter("i", "'"),
	"hon":           finnishCaseAfter("o", "'"),
	"hun":           finnishCaseAfter("u", "'"),
	"hän":           finnishCaseAfter("ä", "'"),
	"hön":           finnishCaseAfter("ö", "ø", "'"),
	"siin den tten": finnishCaseAfter("ai", "ei", "ii", "oi", "ui", "äi", "öi", "'"),
	"seen":          finnishCaseAfter(finnishLongVowels...),
})

// finnishCaseAfter removes a suffix that follows one of the endings within R1.
func finnishCaseAfter(endings ...string) rule {
	return func(w *word, suffix string) bool {
		return endsWithAny(strings.TrimSuffix(w.in(inR1), suffix), endings...) && w.remove(inR1, suffix)
	}
}

var finnishCases = newSuffixes(map[string]rule{
	"a ä": removing(inR1).when(func(stem string) bool {
		return finnishVowels.end(stem) && finnishConsonants.end(withoutLast(stem))
	}),
	"ta tä ssa ssä sta stä lla llä lta ltä lle na nä ksi ine": removing(inR1),
	"tta ttä": removing(inR1).after("e"),
	"n": removing(inR1).then(func(w *word) {
		if w.has(anywhere, "ie") || endsWithAny(w.text, finnishLongVowels...) {
			w.removeLast()
		}
	}),
})

var finnishComparatives = newSuffixes(map[string]rule{
	"mpi mpa mpä mmi mma mmä":               removing(inR2).notAfter("po"),
	"impi impa impä immi imma immä eja ejä": removing(inR2),
})

var finnishPluralComparatives = newSuffixes(map[string]rule{
	"mma":  removing(inR2).notAfter("po"),
	"imma": removing(inR2),
})

func finnishTidy(w *word) {
	if endsWithAny(w.in(inR1), finnishLongVowels...) {
		w.removeLast()
	}
	if r1 := w.in(inR1); letters("aäei").end(r1) && finnishConsonants.end(withoutLast(r1)) {
		w.removeLast()
	}
	if endsWithAny(w.in(inR1), "oj", "uj") {
		w.removeLast()
	}
	w.replace(inR1, "jo", "j")
	if stem := strings.TrimRight(w.text, string(finnishVowels)); endsDoubled(stem, finnishConsonants) {
		w.text = withoutLast(stem) + w.text[len(stem):]
	}
	w.remove(anywhere, "'")
}
