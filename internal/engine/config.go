package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const resultRecord = "result"

// Config is what every step of a run knows. A job embeds it in the value that
// it sends to its workers.
type Config struct {
	// ID is a UUID, and the id of the run's transaction.
	ID       string      `json:"id"`
	Work     workdir.Dir `json:"work"`
	Limits   pool.Limits `json:"limits"`
	Cluster  bool        `json:"cluster,omitempty"`
	Detached bool        `json:"detached,omitempty"`
	Output   string      `json:"output,omitempty"`
	// Version is the table's that was read. Uncommitted says that the run's outputs
	// go to the user instead of into a later one.
	Version     uint64 `json:"version,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitempty"`
	// Submitter identifies the process that started the run.
	Submitter string `json:"submitter"`
	// About names what the run works on, for the error that a panic becomes.
	About string `json:"about,omitempty"`
}

// RunConfig lets generic code find the Config that a job embeds.
func (c Config) RunConfig() Config { return c }

func (c *Config) config() *Config { return c }

// Do runs one piece of a step's work. It keeps the run's lease alive, passes
// progress to count and to a submitter in this process, and turns a panic into
// an error.
func (c Config) Do(ctx context.Context, count func(stage string, rows int64), work func(context.Context) error) (err error) {
	defer func() {
		if _, bug := errors.AsType[*panics.Error](err); bug && c.About != "" {
			err = fmt.Errorf("%s: %w", c.About, err)
		}
	}()
	defer panics.Recover(&err)
	if count == nil {
		count = func(string, int64) {}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.Work.Run != "" {
		defer c.Work.KeepAlive(ctx)()
	}
	r := running(c.ID)
	if r == nil && c.Submitter == thisProcess && !c.Detached {
		return context.Canceled // a runner goes on with a run that has ended
	} else if r == nil {
		return c.doRemotely(ctx, count, work)
	}
	if err := r.enter(); err != nil {
		return err
	}
	defer r.working.Done()
	defer context.AfterFunc(r.stopped, cancel)()
	return work(progress.Listen(ctx, func(stage string, rows int64) {
		r.advance(stage, func(done int64) int64 { return done + rows })
		count(stage, rows)
	}))
}

func (r *run) enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.stopped.Err(); err != nil {
		return err
	}
	r.working.Add(1)
	return nil
}

// IncrementalConcat returns the one of the given name that this process's steps
// share. It is nil unless the whole run is here, and its files are on one disk.
func (c Config) IncrementalConcat(name string) *store.IncrementalConcat {
	r := running(c.ID)
	if r == nil || c.Cluster || !c.Work.InLocalTable() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped.Err() != nil {
		return nil
	}
	if r.concats == nil {
		r.concats = map[string]*store.IncrementalConcat{}
	}
	if r.concats[name] == nil {
		r.concats[name] = store.NewIncrementalConcat(c.Work.Locate(scratch.File{Name: c.ID + "-" + name + ".head"}))
	}
	return r.concats[name]
}

// Publish is a run's last act: it hands the result to whoever is waiting, or
// for a detached run writes it out and cleans up.
func (c Config) Publish(ctx context.Context, result any) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if !c.Detached {
		return c.Work.Save(ctx, resultRecord, result)
	}
	if c.Output != "" {
		if err := c.writeOutput(ctx, result); err != nil {
			return err
		}
	}
	return c.Work.Remove(ctx)
}

// Lines is a result that is written as one line of JSON per element.
type Lines []any

func (c Config) writeOutput(ctx context.Context, result any) error {
	place, err := store.Parse(c.Output, c.Work.Table.Options)
	if err != nil {
		return err
	}
	lines, ok := result.(Lines)
	if !ok {
		lines = Lines{result}
	}
	var text []byte
	for _, line := range lines {
		data, err := json.Marshal(line)
		if err != nil {
			return err
		}
		text = append(append(text, data...), '\n')
	}
	return place.Put(ctx, text)
}
