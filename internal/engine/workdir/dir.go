// Package workdir owns a job's folder, so that two runs never share one, a later
// run can take over from a dead one, and nothing is left behind.
//
// The folder is named after what the job does. Beside its scratch files it holds
//
//	owner-<n>            who runs the job; the highest n counts
//	heartbeat            when a process last worked on it
//	runs/<id>/           one run's plan and result
//	runs/<id>/verdict    its decision to commit or abort
//	runs/<id>/outputs/   a note for each file or folder it writes into the table
package workdir

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Dir is one run's view of its job's folder. It is a plain value for workers.
type Dir struct {
	scratch.Dir
	// Table is the folder that the run's outputs go to.
	Table store.Path `json:"table"`
	// Run is a UUID, which also serves as the id of the run's transaction.
	Run string `json:"run"`
}

// InLocalTable reports whether the folder is inside a table on local disk.
func (d Dir) InLocalTable() bool {
	return d.Path.IsLocal() && d.Table.IsLocal() && strings.HasPrefix(d.Path.Key, d.Table.Key+"/")
}

func (d Dir) record(name string) store.Path { return d.Path.Join("runs", d.Run, name) }

// Save stores a value of this run, such as its plan or result, for [Dir.Load].
func (d Dir) Save(ctx context.Context, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return d.record(name).Put(ctx, data)
}

// SaveOnce stores a value of a run unless one has that name, and returns the stored one.
func SaveOnce[T any](ctx context.Context, d Dir, name string, value T) (stored T, _ error) {
	data, err := json.Marshal(value)
	if err != nil {
		return stored, err
	}
	if err = d.record(name).PutIfAbsent(ctx, data); !errors.Is(err, fs.ErrExist) {
		return value, err
	}
	err = d.Load(ctx, name, &stored)
	return stored, err
}

// Load reads a value that this run saved.
func (d Dir) Load(ctx context.Context, name string, value any) error {
	return scratch.ReadJSON(ctx, d.record(name), value)
}
