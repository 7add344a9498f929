package dofn

import (
	"encoding/json"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.DoFn4x1[*sdf.LockRTracker, string, []byte, func(string, []byte), error](&claimFn{})
}

// Claim is the source of every job: a splittable DoFn over lists of row ranges.
// It emits a range only when the step after it has taken the last, so a runner
// can move the rest of a list to an idle worker at any time.
//
// Flink and Spark do not spread the splits of a splittable DoFn, so the lists
// are spread first, and should be short.
func Claim[T any](s beam.Scope, lists Collection[[]T]) Collection[T] {
	s = s.Scope("claim")
	return Collection[T]{beam.ParDo(s, &claimFn{}, Spread(s, lists).PCollection)}
}

type claimFn struct{}

// CreateInitialRestriction leaves a malformed list for ProcessElement to report.
func (*claimFn) CreateInitialRestriction(_ string, list []byte) offsetrange.Restriction {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items)
	return offsetrange.Restriction{End: int64(len(items))}
}

func (*claimFn) SplitRestriction(_ string, _ []byte, rest offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{rest}
}

func (*claimFn) RestrictionSize(_ string, _ []byte, rest offsetrange.Restriction) float64 {
	return rest.Size()
}

func (*claimFn) CreateTracker(rest offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(rest))
}

func (*claimFn) ProcessElement(tracker *sdf.LockRTracker, key string, list []byte, emit func(string, []byte)) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return err
	}
	for i := tracker.GetRestriction().(offsetrange.Restriction).Start; tracker.TryClaim(i); i++ {
		emit(key, items[i])
	}
	return nil
}
