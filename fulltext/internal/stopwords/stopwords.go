// Package stopwords lists the words that stock Lance leaves out of a full-text index.
//
// Lance's lists are its edits of public ones. Those for Arabic, English, Greek,
// Romanian, Tamil and Turkish come from NLTK and Stopwords ISO, by way of Chris
// McComb's stop-words crate. The others come from the Snowball project, by way
// of Tantivy.
package stopwords

import (
	"embed"
	"strings"
)

// Each file is sorted by bytes, with one word a line.
//
//go:embed lists/*.txt
var lists embed.FS

// For returns the sorted stop words of a language, by Lance's name for it, such
// as "English". It returns nil for a language that Lance does not have.
func For(language string) []string {
	text, err := lists.ReadFile("lists/" + language + ".txt")
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}
