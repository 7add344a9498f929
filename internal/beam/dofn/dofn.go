// Package dofn turns the plain functions of a job into Beam transforms.
//
// Elements are small descriptors, so they all travel as JSON under a string
// key. The type parameters exist to check a graph at compile time.
package dofn

import (
	"context"
	"encoding/json"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/engine"
)

// Collection is a PCollection of KV<string, []byte> whose values are Ts as JSON.
type Collection[T any] struct {
	beam.PCollection
}

// Job is the configuration that a step's function is a method of. It must
// survive JSON.
type Job interface {
	RunConfig() engine.Config
}

// Keyed is an element that [Group] can group.
type Keyed interface {
	GroupKey() string
}

// Step is a function from one element to any number of others, which workers
// can find by name.
type Step[J Job, In, Out any] struct {
	name string
}

type element struct {
	key   string
	value []byte
}

// work is a step's function, bound to a job.
type work func(ctx context.Context, in []byte) ([]element, error)

var steps = map[string]func(job []byte) (work, error){}

// Define registers a step. Call it while the program initialises, usually with a
// method expression. fn may run concurrently, and more than once on an element.
func Define[J Job, In, Out any](name string, fn func(J, context.Context, In) ([]Out, error)) Step[J, In, Out] {
	if steps[name] != nil {
		panic("two steps are named " + name)
	}
	steps[name] = func(encodedJob []byte) (work, error) {
		var job J
		err := json.Unmarshal(encodedJob, &job)
		return func(ctx context.Context, encoded []byte) ([]element, error) {
			var in In
			if err := json.Unmarshal(encoded, &in); err != nil {
				return nil, err
			}
			outs, err := fn(job, ctx, in)
			if err != nil {
				return nil, err
			}
			return encodeAll(outs)
		}, err
	}
	return Step[J, In, Out]{name}
}

func encodeAll[T any](values []T) (elements []element, err error) {
	elements = make([]element, len(values))
	for i, value := range values {
		if keyed, ok := any(value).(Keyed); ok {
			elements[i].key = keyed.GroupKey()
		}
		if elements[i].value, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// Apply adds the step to a graph as a ParDo.
func (step Step[J, In, Out]) Apply(s beam.Scope, job J, in Collection[In]) Collection[Out] {
	encoded, err := json.Marshal(job)
	if err != nil {
		panic(err) // as Beam does for a graph that cannot be built
	}
	fn := &stepFn{Name: step.name, Job: encoded, Run: job.RunConfig()}
	return Collection[Out]{beam.ParDo(s.Scope(step.name), fn, in.PCollection)}
}
