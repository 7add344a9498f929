package workdir

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Output is a new file or folder in the table, named relative to the table.
type Output string

// NewIndexFolder notes and returns a new index segment's folder. Its last
// element is the segment's UUID.
func (d Dir) NewIndexFolder(ctx context.Context) (Output, error) {
	return d.declare(ctx, Output("_indices/"+uuid.NewString()))
}

// NewDataFile notes and returns the name of a new data file.
func (d Dir) NewDataFile(ctx context.Context) (Output, error) {
	return d.declare(ctx, Output("data/"+uuid.NewString()+".lance"))
}

// declare leaves a note before anything is written, so that the output can be
// found and removed if no commit ever names it.
func (d Dir) declare(ctx context.Context, o Output) (Output, error) {
	return o, scratch.Put(ctx, d.record("outputs").Join(string(o)), nil)
}

// wellFormed keeps a stray note from leading a removal to anything but an
// output of ours.
func (o Output) wellFormed() bool {
	id := strings.TrimSuffix(path.Base(string(o)), ".lance")
	return len(id) == 36 && uuid.Validate(id) == nil && (string(o) == "_indices/"+id || string(o) == "data/"+id+".lance")
}

// commitDecision is a write-once record: commit a run's outputs, or abort. Committing
// and cleaning up both create it first, so a late commit can never name a file that is being removed.
type commitDecision struct {
	Abandoned bool       `json:"abandoned,omitempty"`
	Keep      []Output   `json:"keep,omitempty"`
	By        *Committer `json:"by,omitempty"`
}

func (d Dir) decide(ctx context.Context, proposed commitDecision) (commitDecision, error) {
	return SaveOnce(ctx, d, "verdict", proposed)
}

// Keep protects outputs from removal. It must be called before they are
// committed or handed to the user, and their files must be checked after it.
//
// If by is not nil and ends without a commit, the protection ends too.
func (d Dir) Keep(ctx context.Context, outputs []Output, by *Committer) error {
	decided, err := d.decide(ctx, commitDecision{Keep: outputs, By: by})
	if err != nil {
		return err
	}
	if decided.Abandoned {
		return errors.New("this run was given up, and its files removed")
	}
	kept := setOf(decided.Keep)
	if slices.ContainsFunc(outputs, func(o Output) bool { return !kept[o] }) {
		return errors.New("another attempt at this commit chose other files")
	}
	return nil
}

// Discard removes outputs that were kept for a commit which is known to have lost.
func (d Dir) Discard(ctx context.Context, outputs []Output) error {
	var errs []error
	for _, o := range outputs {
		if !o.wellFormed() {
			errs = append(errs, fmt.Errorf("%q is no output of a job", o))
		} else if place := d.Table.Join(string(o)); strings.HasSuffix(string(o), ".lance") {
			sidecars := d.Table.Join(strings.TrimSuffix(string(o), ".lance"))
			errs = append(errs, sidecars.RemoveAll(ctx), place.Remove(ctx))
		} else {
			errs = append(errs, place.RemoveAll(ctx))
			d.Table.Join("_indices").RemoveIfEmpty(ctx)
		}
	}
	return errors.Join(errs...)
}

// sweepRuns removes the outputs that no run in the folder has kept, or kept in vain.
func (d Dir) sweepRuns(ctx context.Context, files []store.Info) error {
	for run, declared := range declaredOutputs(files) {
		d.Run = run
		decided, err := d.decide(ctx, commitDecision{Abandoned: true})
		if err != nil {
			return err
		}
		kept := setOf(decided.Keep)
		if d.neverCommitted(ctx, decided, decisionTime(files, run)) {
			clear(kept)
		}
		if err := d.Discard(ctx, slices.DeleteFunc(declared, func(o Output) bool { return kept[o] })); err != nil {
			return err
		}
	}
	return nil
}

// declaredOutputs finds the notes among a folder's files, by run.
func declaredOutputs(files []store.Info) map[string][]Output {
	outputs := map[string][]Output{}
	for _, file := range files {
		parts := strings.SplitN(file.Name, "/", 4)
		if len(parts) == 4 && parts[0] == "runs" && parts[2] == "outputs" && Output(parts[3]).wellFormed() {
			outputs[parts[1]] = append(outputs[parts[1]], Output(parts[3]))
		}
	}
	return outputs
}

func setOf(outputs []Output) map[Output]bool {
	set := make(map[Output]bool, len(outputs))
	for _, o := range outputs {
		set[o] = true
	}
	return set
}
