package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"
)

var (
	errDamaged  = errors.New("it is damaged")
	unsupported = regexp.MustCompile(`(?i)unsupported|un-?implemented|unhandled|no support|not (yet )?(supported|implemented|handled)`)
)

// damaged leaves out the words of a panic, which mean nothing to a user.
func damaged(cause any) error {
	text := fmt.Sprint(cause)
	if strings.Contains(text, "runtime error") || strings.Contains(text, "interface conversion") {
		text = "its lengths, offsets or types do not agree"
	} else if strings.Contains(text, io.ErrUnexpectedEOF.Error()) {
		text = "it is cut short, or a length in it is wrong"
	}
	return fmt.Errorf("%w: %s", errDamaged, text)
}

// nameInput, when deferred, names the input in an error, and makes one of a panic.
func nameInput(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("reading it failed unexpectedly: %v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("input %s: %w", name, *err)
	}
}

// decode runs a Parquet or Arrow decoder, and says why it failed. They trust what
// they read, and panic where it is wrong. None is allowed to start goroutines,
// whose panics could not be caught.
func (r *reader) decode(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		switch {
		case err == nil:
		case r.cause != nil:
			err = r.cause
		case errors.Is(err, errDamaged), errors.Is(err, errUnsupported):
		case unsupported.MatchString(err.Error()):
			err = fmt.Errorf("%w: %w", errUnsupported, err)
		case strings.Contains(err.Error(), "extension"):
			err = fmt.Errorf("a column's extension type does not fit its values: %w", err)
		default:
			err = damaged(err)
		}
	}()
	return work()
}

var errUnsupported = errors.New("it uses a feature that is not supported")

// useDecoded checks arrays in full only after a panic, because that takes long.
func useDecoded(arrays []arrow.Array, want *arrow.Schema, use func([]arrow.Array) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading its columns %q failed unexpectedly: %v", Names(want), cause)
			for i, a := range arrays {
				if invalid := (&reader{}).decode(func() error { return array.ValidateFull(a) }); invalid != nil {
					err = fmt.Errorf("column %q: %w", want.Field(i).Name, invalid)
				}
			}
		}
	}()
	return use(arrays)
}

// bounded is an allocator that refuses more than limit, in one piece or, if total
// is set, since total was last zero.
type bounded struct {
	memory.GoAllocator
	file  *reader
	what  string
	limit int64
	total *int64
}

func (b *bounded) Allocate(size int) []byte { return b.Reallocate(size, nil) }

func (b *bounded) Reallocate(size int, old []byte) []byte {
	// No codec packs more than this into a byte.
	const bestRatio = 1 << 16
	needed := int64(size)
	if b.total != nil {
		*b.total += int64(size - len(old))
		needed = max(needed, *b.total)
	}
	if size < 0 || (needed > b.limit && b.total == nil && needed/bestRatio > b.file.Size()) {
		panic("a length in it is impossible")
	} else if needed > b.limit {
		b.file.cause = fmt.Errorf("%w: %s needs %s, and a thread can spare %s: raise --memory or lower --threads, or write the file in smaller pieces",
			errTooLarge, b.what, humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(b.limit)))
		panic(b.file.cause)
	}
	if old == nil {
		return b.GoAllocator.Allocate(size)
	}
	return b.GoAllocator.Reallocate(size, old)
}

var errTooLarge = errors.New("it is too large for the memory budget")
