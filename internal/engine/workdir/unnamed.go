package workdir

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Committer is the only process that can commit a run's outputs.
type Committer struct {
	process
	// After is the version that the run read.
	After uint64 `json:"after"`
}

// ThisProcess returns the committer of a run that lives here and nowhere else.
func ThisProcess(after uint64) *Committer { return &Committer{thisProcess(), after} }

// neverCommitted reports whether a run's kept outputs are certain to be in no
// version, now or later. Its commit began at began.
func (d Dir) neverCommitted(ctx context.Context, v commitDecision, began time.Time) bool {
	// A bucket or a namespace may yet carry out a request that it got from a process now dead.
	remote := !d.Table.IsLocal() || d.Table.ManifestStore() != nil
	if v.By == nil || !v.By.ended() || remote && time.Since(began) < leaseDuration {
		return false
	}
	listing, err := manifest.List(ctx, d.Table)
	if err != nil || listing.Latest() < v.By.After {
		return false
	}
	kept := setOf(v.Keep)
	// A version that has been cleaned up cannot be read, and a clone may have its files.
	for version := v.By.After + 1; version <= listing.Latest(); version++ {
		file, err := manifest.Read(ctx, d.Table, listing.Naming, version)
		if err != nil || namesAny(file, kept) {
			return false
		}
	}
	return true
}

func namesAny(file *manifest.File, outputs map[Output]bool) bool {
	for _, segment := range file.Indexes {
		id, err := uuid.FromBytes(segment.GetUuid().GetRaw())
		if err != nil || outputs[Output("_indices/"+id.String())] {
			return true
		}
	}
	for _, fragment := range file.Manifest.Fragments {
		for _, data := range fragment.Files {
			if outputs[Output("data/"+data.Path)] {
				return true
			}
		}
	}
	return false
}

// decisionTime returns when a run's decision was written, or now if it is not among files.
func decisionTime(files []store.Info, run string) time.Time {
	if i := slices.IndexFunc(files, func(f store.Info) bool { return f.Name == "runs/"+run+"/verdict" }); i >= 0 {
		return files[i].Modified
	}
	return time.Now()
}
