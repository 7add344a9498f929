// Package printable makes text from a table safe to show.
package printable

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape escapes whatever a terminal would act on rather than show.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isActive(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Writer passes lines of text on to a terminal. Its escapes are JSON's, so JSON
// keeps its meaning.
type Writer struct {
	Out io.Writer
	// partial is the start of a character that the next write completes.
	partial []byte
}

func (w *Writer) Write(data []byte) (int, error) {
	var out []byte
	for w.partial = append(w.partial, data...); utf8.FullRune(w.partial); {
		r, size := utf8.DecodeRune(w.partial)
		if w.partial = w.partial[size:]; isActive(r) && r != '\n' && r != '\t' {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	_, err := w.Out.Write(out)
	return len(data), err
}

func isActive(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
