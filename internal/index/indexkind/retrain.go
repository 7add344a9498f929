package indexkind

import "context"

// Retrainer is a [Trainer] that can tell when an index needs a new model.
type Retrainer interface {
	// Outgrown returns why the table has become too large for the model, or "". It
	// reads only metadata. The settings are those to train the next model with.
	Outgrown(ctx context.Context, segments []Stored, target Target) (reason string, next Settings, err error)
	// Oversized returns why target.Memory is too little to merge the segments with the
	// rows that none covers, or "". It reads only metadata, and fits next to that budget.
	Oversized(ctx context.Context, segments []Stored, target Target, next Settings) (reason string, _ Settings, err error)
	// Drifted returns why the model no longer suits the newer rows, or "". It reads a
	// few hundred rows for each segment, and as many of those that none covers.
	Drifted(ctx context.Context, segments []Stored, target Target) (reason string, err error)
}
