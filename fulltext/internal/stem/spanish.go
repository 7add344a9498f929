package stem

import "strings"

var spanishPlain = strings.NewReplacer("á", "a", "é", "e", "í", "i", "ó", "o", "ú", "u")

func spanish(text string) string {
	w := newRomanceWord(text, "aeiouáéíóúü")
	w.apply(anywhere, spanishPronouns)
	if !w.apply(anywhere, spanishDerivations) && !w.apply(inRV, spanishVerbsInY) {
		w.apply(inRV, spanishVerbs)
	}
	w.apply(anywhere, spanishResidue)
	return spanishPlain.Replace(w.text)
}

var spanishPronouns = newSuffixes(map[string]rule{
	"me se sela selo selas selos la le lo las les los nos": removingPronoun(newSuffixes(map[string]rule{
		"iéndo ándo ár ér ír": func(w *word, suffix string) bool {
			return w.replace(inRV, suffix, spanishPlain.Replace(suffix))
		},
		"ando iendo ar er ir": keeping(inRV),
		"yendo":               keeping(inRV).after("u"),
	})),
})

var spanishDerivations = newSuffixes(map[string]rule{
	`anza anzas ico ica icos icas ismo ismos able ables ible ibles ista istas oso osa osos osas
	amiento amientos imiento imientos`: removing(inR2),
	"adora ador ación acion adoras adores aciones ante antes ancia ancias": removing(inR2).thenRemoving(inR2, "ic"),

	"logía logías":        replacing(inR2, "log"),
	"ución ucion uciones": replacing(inR2, "u"),
	"encia encias":        replacing(inR2, "ente"),
	"amente":              removingAdverb("os", "ic", "ad"),
	"mente":               removing(inR2).thenRemoving(inR2, "ante", "able", "ible"),
	"idad idades":         removing(inR2).thenRemoving(inR2, "abil", "ic", "iv"),
	"iva ivo ivas ivos":   removing(inR2).thenRemoving(inR2, "at"),
})

var spanishVerbsInY = newSuffixes(map[string]rule{
	"ya ye yan yen yeron yendo yo yó yas yes yais yamos": removing(inRV).after("u"),
})

var spanishVerbs = newSuffixes(map[string]rule{
	"en es éis emos": removing(inRV).then(func(w *word) { w.replace(anywhere, "gu", "g") }),
	`arían arías arán arás aríais aría aréis aríamos aremos ará aré
	erían erías erán erás eríais ería eréis eríamos eremos erá eré
	irían irías irán irás iríais iría iréis iríamos iremos irá iré
	aba ada ida ía ara iera ad ed id ase iese aste iste an aban ían aran ieran asen iesen aron ieron
	ado ido ando iendo ió ar er ir as abas adas idas ías aras ieras ases ieses ís áis abais íais
	arais ierais aseis ieseis asteis isteis ados idos amos ábamos íamos imos
	áramos iéramos iésemos ásemos`: removing(inRV),
})

var spanishResidue = newSuffixes(map[string]rule{
	"os a o á í ó": removing(inRV),
	"e é": removing(inRV).then(func(w *word) {
		if w.has(anywhere, "gu") {
			w.remove(inRV, "u")
		}
	}),
})
