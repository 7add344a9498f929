package printable

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:@+=-]+$`)

// ShellWord quotes a text, if it must, so that a shell takes it as one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
