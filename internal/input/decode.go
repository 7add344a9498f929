package input

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// decode returns a file's bytes as UTF-8 with line feeds.
func (t *Text) decode(f File, stored io.Reader, share int64) (text io.Reader, done func(), err error) {
	text, done = stored, func() {}
	switch f.Format {
	case formatGzip:
		text, err = gzip.NewReader(text)
	case formatZstd:
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(share/2)))
		text, done = decoder, decoder.Close
	}
	if err != nil {
		return nil, nil, err
	}
	if encoding, err := htmlindex.Get(t.Encoding); err == nil {
		text = transform.NewReader(text, newDecoder(encoding))
	}
	if t.Returns {
		text = lineFeeds{text}
	}
	return text, done, nil
}

type lineFeeds struct{ io.Reader }

func (r lineFeeds) Read(buf []byte) (int, error) {
	n, err := r.Reader.Read(buf)
	copy(buf, bytes.ReplaceAll(buf[:n], []byte{'\r'}, []byte{'\n'}))
	return n, err
}

// head returns the start of the decoded text, and an estimate of its whole size.
func (t *Text) head(f File, r *reader, share int64) (head []byte, size int64, _ error) {
	stored := r.stream(share)
	text, done, err := t.decode(f, stored, share)
	if err != nil {
		return nil, 0, err
	}
	defer done()
	head, err = io.ReadAll(io.LimitReader(text, headBytes))
	return head, int64(float64(f.Size) / float64(max(stored.used(), 1)) * float64(len(head))), err
}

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
