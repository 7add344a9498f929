// Package dofn turns the plain functions of a job into Beam transforms.
//
// Elements are small descriptors, so they all travel as JSON under a string
// key. The type parameters exist to check a graph at compile time.
package dofn

import (
	"context"
	"encoding/json"
	"math"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lancebeam/lancebeam/internal/base/version"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Collection is a PCollection of KV<string, []byte> whose values are Ts as JSON.
type Collection[T any] struct {
	beam.PCollection
}

// Keyed is an element that [Group] can group.
type Keyed interface {
	GroupKey() string
}

// Sized is a task for a splittable DoFn. Its key is its size, in rows.
type Sized interface {
	Size() int64
}

// Transform is a step whose DoFn is registered.
type Transform[J engine.Steps, In, Out any] struct {
	newDoFn func() (any, *Step)
	splits  bool
}

// Element is one output of a step.
type Element struct {
	key   string
	value []byte
}

// Work is a step's function, bound to a job.
type Work func(ctx context.Context, in []byte, claim lance.Claim) ([]Element, error)

var steps = map[string]func(job []byte) (Work, error){}

// Define registers a step while the program initialises. DoFn is a struct that
// embeds [Step], and its name is what a runner shows. fn is usually a method
// expression. It may run concurrently, and more than once on an element.
func Define[DoFn any, J engine.Steps, In, Out any](fn func(J, context.Context, In) ([]Out, error)) Transform[J, In, Out] {
	register.DoFn4x1[context.Context, string, []byte, func(string, []byte), error](any(new(DoFn)).(interface {
		ProcessElement(context.Context, string, []byte, func(string, []byte)) error
	}))
	return define[DoFn](func(job J, ctx context.Context, in In, _ lance.Claim) ([]Out, error) { return fn(job, ctx, in) })
}

// DefineSource is [Define] for a DoFn that embeds [Source]. fn must claim a task's
// rows before it reads them.
func DefineSource[DoFn any, J engine.Steps, In Sized, Out any](fn func(J, context.Context, In, lance.Claim) ([]Out, error)) Transform[J, In, Out] {
	register.DoFn5x1[context.Context, *sdf.LockRTracker, string, []byte, func(string, []byte), error](any(new(DoFn)).(interface {
		ProcessElement(context.Context, *sdf.LockRTracker, string, []byte, func(string, []byte)) error
	}))
	t := define[DoFn](fn)
	t.splits = true
	return t
}

// Whole adapts a step whose task cannot be divided. A runner still sees its size,
// and can move tasks that have not begun.
func Whole[J engine.Steps, In Sized, Out any](fn func(J, context.Context, In) ([]Out, error)) func(J, context.Context, In, lance.Claim) ([]Out, error) {
	return func(job J, ctx context.Context, in In, claim lance.Claim) ([]Out, error) {
		if claim.To(math.MaxInt64); claim.Start > 0 {
			return nil, nil // whoever has the first row does it all
		}
		return fn(job, ctx, in)
	}
}

func define[DoFn any, J engine.Steps, In, Out any](fn func(J, context.Context, In, lance.Claim) ([]Out, error)) Transform[J, In, Out] {
	name := reflect.TypeFor[DoFn]().Name()
	if steps[name] != nil {
		panic("two steps are named " + name)
	}
	steps[name] = func(encodedJob []byte) (Work, error) {
		var job J
		err := json.Unmarshal(encodedJob, &job)
		return func(ctx context.Context, encoded []byte, claim lance.Claim) ([]Element, error) {
			var in In
			if err := json.Unmarshal(encoded, &in); err != nil {
				return nil, err
			}
			outs, err := fn(job, ctx, in, claim)
			if err != nil {
				return nil, err
			}
			return encodeAll(outs)
		}, err
	}
	return Transform[J, In, Out]{newDoFn: func() (any, *Step) {
		doFn := any(new(DoFn))
		step := doFn.(interface{ step() *Step }).step()
		step.Name, step.Release = name, version.Number
		return doFn, step
	}}
}

func encodeAll[T any](values []T) (elements []Element, err error) {
	elements = make([]Element, len(values))
	for i, value := range values {
		switch value := any(value).(type) {
		case Sized:
			elements[i].key = SizeKey(value.Size())
		case Keyed:
			elements[i].key = value.GroupKey()
		}
		if elements[i].value, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// Apply adds the step to a graph as a ParDo. A source's tasks are spread first,
// because Flink and Spark do not spread the splits of a splittable DoFn.
func (t Transform[J, In, Out]) Apply(s beam.Scope, job J, in Collection[In]) Collection[Out] {
	encoded, err := json.Marshal(job)
	if err != nil {
		panic(err) // as Beam does for a graph that cannot be built
	}
	doFn, step := t.newDoFn()
	if step.Job, step.Run = encoded, job.RunConfig(); t.splits {
		in = Spread(s, in)
	}
	return Collection[Out]{beam.ParDo(s, doFn, in.PCollection)}
}
