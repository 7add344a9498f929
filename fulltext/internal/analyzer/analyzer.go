// Package analyzer turns text into the tokens that stock Lance makes of it.
//
// A base tokenizer cuts the text into words. Each word then passes the length limit,
// lower case, stemming, stop words and ASCII folding, in that order, and becomes a
// token or is dropped.
package analyzer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/fulltext/internal/stem"
	"github.com/lancebeam/lancebeam/fulltext/internal/stopwords"
	"github.com/lancebeam/lancebeam/internal/lance/chars"
)

// Options has the names and the form that Lance stores with an index.
type Options struct {
	BaseTokenizer string `json:"base_tokenizer"`
	Language      string `json:"language"`
	// MaxTokenLength drops words of that many bytes or more.
	MaxTokenLength  *int `json:"max_token_length"`
	LowerCase       bool `json:"lower_case"`
	Stem            bool `json:"stem"`
	RemoveStopWords bool `json:"remove_stop_words"`
	// CustomStopWords, unless nil, replace those of the language.
	CustomStopWords []string `json:"custom_stop_words"`
	ASCIIFolding    bool     `json:"ascii_folding"`
	MinNgramLength  int      `json:"min_ngram_length"`
	MaxNgramLength  int      `json:"max_ngram_length"`
	PrefixOnly      bool     `json:"prefix_only"`
}

// Tokenizers are the base tokenizers that an analyzer can have.
var Tokenizers = []string{"simple", "whitespace", "raw", "ngram"}

// Analyzer is not safe for concurrent use.
type Analyzer struct {
	Options
	stemmer   stem.Stemmer
	stopWords map[string]bool

	bounds                   []uint32
	lowered, stemmed, folded []byte
}

// New refuses options that it cannot follow exactly.
func New(options Options) (*Analyzer, error) {
	a := &Analyzer{Options: options, stopWords: map[string]bool{}}
	if !slices.Contains(Tokenizers, a.BaseTokenizer) {
		return nil, fmt.Errorf("the tokenizer %q is not supported, only %s", a.BaseTokenizer, strings.Join(Tokenizers, ", "))
	}
	if a.BaseTokenizer == "ngram" && (a.MinNgramLength < 1 || a.MinNgramLength > a.MaxNgramLength) {
		return nil, fmt.Errorf("n-grams cannot have from %d to %d characters", a.MinNgramLength, a.MaxNgramLength)
	}
	var known bool
	if a.stemmer, known = stem.For(a.Language); !known {
		return nil, fmt.Errorf("the language %q is not supported, only %s", a.Language, strings.Join(stem.Languages(), ", "))
	}
	words := a.CustomStopWords
	if words == nil {
		words = stopwords.For(a.Language)
	}
	for _, word := range words {
		a.stopWords[word] = a.RemoveStopWords
	}
	return a, nil
}

// Step returns how far each word moves the position on, whether or not it is dropped.
func (a *Analyzer) Step() uint32 {
	if a.BaseTokenizer == "ngram" {
		return 0
	}
	return 1
}

// token filters a word. The result is good until the next call.
func (a *Analyzer) token(word []byte) (token []byte, kept bool) {
	if a.MaxTokenLength != nil && len(word) >= *a.MaxTokenLength {
		return nil, false
	}
	if a.LowerCase {
		a.lowered = chars.AppendLower(a.lowered[:0], word)
		word = a.lowered
	}
	if a.Stem {
		a.stemmed = append(a.stemmed[:0], a.stemmer(string(word))...)
		word = a.stemmed
	}
	if a.stopWords[string(word)] {
		return nil, false
	}
	if a.ASCIIFolding {
		a.folded = chars.AppendFolded(a.folded[:0], word)
		word = a.folded
	}
	return word, true
}
