package input

import (
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// replacement is what a decoder makes of bytes that are not in its encoding.
const replacement = "\uFFFD"

// decode returns a file's text as UTF-8. Bytes that should be UTF-8 already pass as
// they are, so that a wrong one is refused with its line and column.
func (t *Text) decode(f File, r *reader, stored io.Reader, share int64) (text io.Reader, done func(), err error) {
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
		return nil, nil, cmp.Or(r.cause, damaged(err))
	}
	named := transform.Transformer(transform.Nop)
	if encoding, err := htmlindex.Get(t.Encoding); err == nil {
		named = encoding.NewDecoder()
	}
	return transform.NewReader(unpacking{text, r}, unicode.BOMOverride(named)), done, nil
}

// encoding is empty for UTF-8.
func (o TextOptions) encoding() string {
	if encoding, _ := htmlindex.Get(o.Encoding); encoding == unicode.UTF8 {
		return ""
	}
	return o.Encoding
}

// isLossy tells an encoding that has no U+FFFD of its own.
func isLossy(name string) bool {
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return false
	}
	_, err = encoding.NewEncoder().String(replacement)
	return err != nil
}

// unpacking words the errors of a decompressor.
type unpacking struct {
	io.Reader
	file *reader
}

func (u unpacking) Read(buf []byte) (int, error) {
	n, err := u.Reader.Read(buf)
	switch {
	case err == nil || err == io.EOF || u.file.cause != nil: //nolint:errorlint // only a bare EOF ends a stream
		return n, err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return n, errors.New("its Zstandard window does not fit in memory: raise --memory, or compress it without --long")
	}
	return n, damaged(err)
}
