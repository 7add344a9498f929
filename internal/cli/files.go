package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// maxInputBytes bounds one file of JSON lines, which is read whole.
const maxInputBytes = 1 << 30

var errTooLarge = fmt.Errorf("it is larger than the limit of %s", Bytes(maxInputBytes))

// ReadJSON reads every value from the files that the call names, where - is
// standard input. They are usually one to a line, but may be spread over lines
// or be in a list, and in the encodings that Windows shells save. source is the
// command that prints them.
func ReadJSON[T any](ctx context.Context, c *Call, what, source string) ([]T, error) {
	names := slices.Concat(c.Flags.Args(), c.files)
	if len(names) == 0 {
		return nil, errclass.Usagef("name at least one file of %s, or - for standard input", what)
	}
	var values []T
	for _, name := range names {
		data, err := c.readFile(ctx, name)
		if err == nil {
			values, err = appendJSON(values, data)
		}
		if err != nil {
			if name == "-" {
				name = "standard input"
			}
			err = fmt.Errorf("cannot read %s from %s: %w", what, name, err)
			if errclass.Retryable(err) {
				return nil, err
			}
			return nil, Advise(err, "Give a file with the lines that %s prints.", source)
		}
	}
	return values, nil
}

// ReadText reads one file as [ReadJSON] does.
func (c *Call) ReadText(ctx context.Context, name string) (string, error) {
	data, err := c.readFile(ctx, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return string(data), err
}

func (c *Call) readFile(ctx context.Context, name string) ([]byte, error) {
	in := os.Stdin
	if name != "-" {
		place, err := c.Path(name)
		if err != nil {
			return nil, err
		}
		if !place.IsLocal() {
			return place.ReadAll(ctx, maxInputBytes)
		}
		// Not through the store, since it may be a pipe.
		if in, err = os.Open(place.Key); err != nil {
			return nil, err
		}
		defer in.Close()
		if info, err := in.Stat(); err == nil && info.Size() > maxInputBytes {
			return nil, errTooLarge
		}
	}
	type result struct {
		data []byte
		err  error
	}
	read := make(chan result, 1)
	go func() {
		data, err := io.ReadAll(io.LimitReader(in, maxInputBytes+1))
		if len(data) > maxInputBytes {
			err = errTooLarge
		}
		read <- result{data, err}
	}()
	select {
	case r := <-read:
		return r.data, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func appendJSON[T any](values []T, data []byte) ([]T, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")
		var more []T
		if bytes.HasPrefix(rest, []byte("[")) {
			err = decoder.Decode(&more)
		} else {
			more = make([]T, 1)
			err = decoder.Decode(&more[0])
		}
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:len(data)-len(rest)], []byte("\n")), err)
		}
		values = append(values, more...)
	}
}
