package input

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

const replacement = "\uFFFD"

// newDecoder keeps bytes that are not in an encoding from passing as text. Its own
// decoder turns them into U+FFFD, which tells unless the encoding has that character.
func newDecoder(e encoding.Encoding) transform.Transformer {
	if _, err := e.NewEncoder().String(replacement); err == nil {
		return e.NewDecoder()
	}
	return spoiling{e.NewDecoder()}
}

// spoiling makes each U+FFFD invalid, so that it is refused with its line and column.
type spoiling struct{ transform.Transformer }

func (s spoiling) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	copy(dst, bytes.ReplaceAll(dst[:written], []byte(replacement), []byte("\xFF\xFF\xFF")))
	return written, read, err
}
