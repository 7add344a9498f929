package stem

const hungarianVowels letters = "aáeéiíoóöőuúüű"

func hungarian(text string) string {
	w := &word{text: text}
	if hungarianVowels.start(text) {
		w.start[inR1] = hungarianVowels.pastOther(text, 0)
	} else {
		w.start[inR1] = hungarianVowels.past(text, 0)
	}
	for _, step := range hungarianSteps {
		w.apply(anywhere, step)
	}
	return w.text
}

var hungarianSteps = []*suffixes[rule]{
	// The instrumental case.
	newSuffixes(map[string]rule{"al el": hungarianAssimilated}),
	// Frequent cases.
	newSuffixes(map[string]rule{
		`ban ben ba be ra re nak nek val vel tól től ról ről ból ből hoz hez höz nál nél ig at et ot öt
		ért képp képpen kor ul ül vá vé onként enként anként ként en on an ön n t`: removing(inR1).then(func(w *word) {
			w.replace(inR1, "á", "a")
			w.replace(inR1, "é", "e")
		}),
	}),
	// Special cases.
	hungarianStep("", "án ánként", "én"),
	// Other cases.
	hungarianStep("astul estül stul stül", "ástul", "éstül"),
	// The factive case.
	newSuffixes(map[string]rule{"á é": hungarianAssimilated}),
	// The thing owned.
	hungarianStep("oké öké aké eké ké éi é", "áké áéi", "éké ééi éé"),
	// The owner of one thing.
	hungarianStep("ünk unk nk juk jük uk ük em om am m od ed ad öd d ja je a e o",
		"ánk ájuk ám ád á", "énk éjük ém éd é"),
	// The owner of several.
	hungarianStep(`jaim jeim aim eim im jaid jeid aid eid id jai jei ai ei i jaink jeink eink aink ink
		jaitok jeitek aitok eitek itek jeik jaik aik eik ik`,
		"áim áid ái áink áitok áik", "éim éid éi éink éitek éik"),
	// Plurals.
	hungarianStep("ök ok ek ak k", "ák", "ék"),
}

// hungarianStep takes the suffixes to remove, and those that lengthened a stem's final a or e.
func hungarianStep(plain, afterA, afterE string) *suffixes[rule] {
	return newSuffixes(map[string]rule{
		plain:  removing(inR1),
		afterA: replacing(inR1, "a"),
		afterE: replacing(inR1, "e"),
	})
}

// hungarianAssimilated removes a suffix that doubled the consonant before it.
var hungarianAssimilated = removing(inR1).
	when(func(stem string) bool {
		return endsDoubled(stem, "bcdfgjklmnprstvz") || endsWithAny(stem, "ccs", "ggy", "lly", "nny", "ssz", "tty", "zzs")
	}).
	then(func(w *word) { w.text = w.text[:len(w.text)-2] + w.text[len(w.text)-1:] })
