package dofn

import (
	"context"
	"math"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Splittable makes a DoFn splittable over the rows of its element, whose key
// comes from [SizeKey].
type Splittable struct{}

// SizeKey returns the key of a task. One without rows counts as 1, so that it is claimed too.
func SizeKey(rows int64) string { return strconv.FormatInt(max(rows, 1), 10) }

// CreateInitialRestriction returns all of the task's rows.
func (Splittable) CreateInitialRestriction(key string, _ []byte) (offsetrange.Restriction, error) {
	rows, err := strconv.ParseInt(key, 10, 64)
	return offsetrange.Restriction{End: rows}, err
}

// SplitRestriction leaves a task whole, since planning has cut them to size.
func (Splittable) SplitRestriction(_ string, _ []byte, rows offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{rows}
}

// RestrictionSize counts rows.
func (Splittable) RestrictionSize(_ string, _ []byte, rows offsetrange.Restriction) float64 {
	return rows.Size()
}

// CreateTracker returns the tracker for [Claim].
func (Splittable) CreateTracker(rows offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(rows))
}

// Claim returns the right to a tracker's rows, of which it claims the first. It
// returns false if the runner has taken them all back.
func Claim(tracker *sdf.LockRTracker) (lance.Claim, bool) {
	start := tracker.GetRestriction().(offsetrange.Restriction).Start
	claimed := start
	claim := lance.Claim{Start: start, Extend: func(end int64) int64 {
		// Under one lock, so that no split comes between finding the end and claiming it.
		tracker.Mu.Lock()
		defer tracker.Mu.Unlock()
		end = min(end, tracker.Rt.GetRestriction().(offsetrange.Restriction).End)
		if end > claimed && tracker.Rt.TryClaim(end-1) {
			claimed = end
		}
		return min(end, claimed)
	}}
	return claim, claim.To(start+1) > start
}

// Source is a [Step] that reads a task's rows inside its restriction, so that a
// runner can measure its progress and hand the rest to an idle worker.
type Source struct {
	Step
	Splittable
}

// ProcessElement claims a whole task at once on a local runner, where the pool
// spreads the work and the task outlasts this call.
func (fn *Source) ProcessElement(ctx context.Context, tracker *sdf.LockRTracker, _ string, task []byte, emit func(string, []byte)) error {
	claim, ok := Claim(tracker)
	if !ok {
		return nil
	}
	if !fn.Run.Cluster {
		claim.To(math.MaxInt64)
	}
	return fn.process(ctx, task, claim, emit)
}
