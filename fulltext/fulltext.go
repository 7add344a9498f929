// Package fulltext builds, merges and checks Lance's INVERTED index, for full-text search.
//
// A segment is metadata.lance and some partitions, each an index of its own documents:
//
//	part_N_docs.lance    a row for each document: its row's id, and its number of tokens
//	part_N_tokens.lance  one row, with a dictionary from token to row of the next file
//	part_N_invert.lance  a row for each token: its posting list
//
// A build writes runs, which are small partitions in a form that is quick to merge. A
// query visits every partition, so many runs become one, a range of tokens at a time.
package fulltext

import (
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

// Params are the settings of an INVERTED index, for index.Options. They have pylance's
// names, and zero or nil asks for its default.
type Params struct {
	// WithPosition stores where each token stands, which phrase queries need.
	WithPosition *bool `json:"with_position,omitempty" help:"store positions, which phrase queries need"`
	// BaseTokenizer cuts text into words: "simple", "whitespace", "raw" or "ngram".
	BaseTokenizer string `json:"base_tokenizer,omitempty" value:"NAME" choices:"simple,whitespace,raw,ngram" help:"how text is cut into words: simple, whitespace, raw or ngram"`
	// Language is that of the stemmer and the stop words, such as "French".
	Language string `json:"language,omitempty" value:"NAME" help:"the language of the stemmer and the stop words"`
	// MaxTokenLength drops words of that many bytes or more. A pointer to 0 keeps all.
	MaxTokenLength *int `json:"max_token_length,omitempty" help:"drop words of this many bytes or more; none keeps all"`
	// LowerCase makes a search ignore case.
	LowerCase *bool `json:"lower_case,omitempty" help:"turn words into lower case"`
	// Stem reduces words to their stems. It is off by default for n-grams.
	Stem *bool `json:"stem,omitempty" help:"reduce words to their stems (default true, but false for n-grams)"`
	// RemoveStopWords drops the most common words. It is off by default for n-grams.
	RemoveStopWords *bool `json:"remove_stop_words,omitempty" help:"drop stop words (default true, but false for n-grams)"`
	// CustomStopWords replace those of the language. They are compared with words
	// that are already in lower case and stemmed.
	CustomStopWords []string `json:"custom_stop_words,omitzero" value:"WORDS" help:"stop words to use in place of the language's, separated by commas"`
	// ASCIIFolding removes accents.
	ASCIIFolding *bool `json:"ascii_folding,omitempty" help:"remove accents"`
	// MinNgramLength and MaxNgramLength are in characters.
	MinNgramLength int `json:"min_ngram_length,omitempty" help:"characters in the shortest n-gram"`
	MaxNgramLength int `json:"max_ngram_length,omitempty" help:"characters in the longest n-gram"`
	// PrefixOnly keeps only the n-grams at the start of a text.
	PrefixOnly *bool `json:"prefix_only,omitempty" help:"index only the n-grams at the start of a text"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns "inverted".
func (Params) IndexType() string { return "inverted" }

func init() { indexkind.Register(kind{}) }

type kind struct{}

func (kind) Params() indexkind.Params {
	return Params{
		BaseTokenizer: "simple", Language: "English", MaxTokenLength: new(40), LowerCase: new(true), ASCIIFolding: new(true),
		MinNgramLength: 3, MaxNgramLength: 3,
	}
}

const formatVersion = 2

var traits = indexkind.Traits{
	Rank: 9, Details: "InvertedIndexDetails", Serves: indexkind.Words, Alias: "fts",
	// Releases before 14 have other stop words, and those before 11 other stems.
	Versions:        []indexkind.Version{{Number: formatVersion, RowIDs: true, RightSince: 14}},
	StockOnly:       []int32{3},
	OldEntriesMatch: true, Traits: conflict.Traits{FollowsMoves: true},
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == traits.Details
}
