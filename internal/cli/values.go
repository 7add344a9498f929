package cli

import (
	"errors"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// positive is a flag whose zero value means that it was not given.
type positive[T int | int64] struct {
	value    *T
	typeName string
	parse    func(string) (uint64, error)
	wanted   string
}

// Count is a flag that takes a whole number from 1 on.
func Count[T int | int64](value *T) pflag.Value {
	parse := func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }
	return positive[T]{value, "N", parse, "it must be a whole number, 1 or more"}
}

// Size is a flag that takes a number of bytes, such as 512MiB.
func Size(value *int64) pflag.Value {
	return positive[int64]{value, "SIZE", humanize.ParseBytes, "it must be a size above zero, such as 512MiB or 2GB"}
}

func (p positive[T]) Set(text string) error {
	if text == "" { // how a template launcher passes a parameter that was left out
		*p.value = 0
		return nil
	}
	n, err := p.parse(text)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return errors.New(p.wanted)
	}
	*p.value = T(n)
	return nil
}

func (p positive[T]) String() string { return strconv.FormatInt(int64(*p.value), 10) }
func (p positive[T]) Type() string   { return p.typeName }
