package stem

import "strings"

const italianVowels letters = "aeiouàèìòù"

var (
	italianSpelling = strings.NewReplacer("á", "à", "é", "è", "í", "ì", "ó", "ò", "ú", "ù", "qu", "qU")
	italianUnmarked = strings.NewReplacer("I", "i", "U", "u")
)

func italian(text string) string {
	text = withoutElision(text, "d", "l", "m", "s", "t", "v",
		"all", "dall", "dell", "gl", "nell", "quell", "quest", "sull", "tutt", "un")
	w := newRomanceWord(markBetweenVowels(italianSpelling.Replace(text), "iu", italianVowels), italianVowels)
	if strings.HasPrefix(w.text, "divan") { // "divano" is not a form of "diva"
		w.start[inRV] = len("divan")
	}
	w.apply(anywhere, italianPronouns)
	if !w.apply(anywhere, italianDerivations) {
		w.apply(inRV, italianVerbs)
	}
	if w.remove(inRV, "a", "e", "i", "o", "à", "è", "ì", "ò") {
		w.remove(inRV, "i")
	}
	if endsWithAny(w.in(inRV), "ch", "gh") {
		w.removeLast()
	}
	return italianUnmarked.Replace(w.text)
}

var italianPronouns = newSuffixes(map[string]rule{
	`ci gli la le li lo mi ne si ti vi sene gliela gliele glieli glielo gliene
	mela mele meli melo mene tela tele teli telo tene cela cele celi celo cene
	vela vele veli velo vene`: removingPronoun(newSuffixes(map[string]rule{
		"ando endo": keeping(inRV),
		"ar er ir":  keeping(inRV).then(func(w *word) { w.text += "e" }),
	})),
})

var italianDerivations = newSuffixes(map[string]rule{
	`anza anze ico ici ica ice iche ichi ismo ismi abile abili ibile ibili ista iste isti istà istè istì
	oso osi osa ose mente atrice atrici ante anti`: removing(inR2),
	"azione azioni atore atori":   removing(inR2).thenRemoving(inR2, "ic"),
	"logia logie":                 replacing(inR2, "log"),
	"uzione uzioni usione usioni": replacing(inR2, "u"),
	"enza enze":                   replacing(inR2, "ente"),
	"amento amenti imento imenti": removing(inRV),
	"amente":                      removingAdverb("os", "ic", "abil"),
	"ità":                         removing(inR2).thenRemoving(inR2, "abil", "ic", "iv"),
	"ivo ivi iva ive":             removing(inR2).thenRemoving(inR2, "icat", "at"),
})

var italianVerbs = newSuffixes(map[string]rule{
	`ammo ando ano are arono asse assero assi assimo ata ate ati ato ava avamo avano avate avi avo
	emmo enda ende endi endo erà erai eranno ere erebbe erebbero erei eremmo eremo ereste eresti erete
	erò erono essero ete eva evamo evano evate evi evo Yamo iamo immo irà irai iranno ire irebbe
	irebbero irei iremmo iremo ireste iresti irete irò irono isca iscano isce isci isco iscono issero
	ita ite iti ito iva ivamo ivano ivate ivi ivo ono uta ute uti uto ar ir`: removing(inRV),
})
