package dofn

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.Function1x2(startElement)
	register.Function1x2(sentinel)
	register.Function2x2(dropKey)
	register.Function2x2(joinValues)
	register.Function2x1(valueOf)
	register.Iter1[[]byte]()
}

// Start returns a collection of one element, for a job's first step.
func Start(s beam.Scope) Collection[struct{}] {
	s = s.Scope("start")
	return Collection[struct{}]{beam.ParDo(s, startElement, beam.Impulse(s))}
}

// Spread lets the runner hand the elements to different workers, and fixes them
// so that a retry further on does not repeat the steps before.
func Spread[T any](s beam.Scope, in Collection[T]) Collection[T] {
	return Collection[T]{beam.Reshuffle(s.Scope("spread"), in.PCollection)}
}

// Group collects the elements that share a key, in no particular order.
func Group[T Keyed](s beam.Scope, in Collection[T]) Collection[[]T] {
	return Collection[[]T]{group(s.Scope("group"), in.PCollection)}
}

// Gather collects all elements into exactly one, even if there are none.
func Gather[T any](s beam.Scope, in Collection[T]) Collection[[]T] {
	s = s.Scope("gather")
	all := beam.Flatten(s, beam.ParDo(s, dropKey, in.PCollection), beam.ParDo(s, sentinel, beam.Impulse(s)))
	return Collection[[]T]{group(s, all)}
}

// Flatten joins collections.
func Flatten[T any](s beam.Scope, ins ...Collection[T]) Collection[T] {
	var all []beam.PCollection
	for _, in := range ins {
		all = append(all, in.PCollection)
	}
	return Collection[T]{beam.Flatten(s, all...)}
}

// JSON returns the elements as a PCollection<string>.
func JSON[T any](s beam.Scope, in Collection[T]) beam.PCollection {
	return beam.ParDo(s, valueOf, in.PCollection)
}

func group(s beam.Scope, in beam.PCollection) beam.PCollection {
	return beam.ParDo(s, joinValues, beam.GroupByKey(s, in))
}

func startElement([]byte) (string, []byte) { return "", []byte("{}") }

// sentinel makes a group exist. Being empty, it adds nothing to it.
func sentinel([]byte) (string, []byte) { return "", []byte{} }

func dropKey(_ string, value []byte) (string, []byte) { return "", value }

func valueOf(_ string, value []byte) string { return string(value) }

func joinValues(key string, next func(*[]byte) bool) (string, []byte) {
	list := []byte{'['}
	for value := []byte(nil); next(&value); {
		if len(list) > 1 && len(value) > 0 {
			list = append(list, ',')
		}
		list = append(list, value...)
	}
	return key, append(list, ']')
}
