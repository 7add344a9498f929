package workdir

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Release ends the run and leaves its finished steps for the next one. If there
// are none it removes the folder. It reports whether anything was left.
func (d Dir) Release(ctx context.Context) (left bool, err error) {
	files, held, err := d.stillOurs(ctx)
	if err != nil || held.Run != d.Run {
		return false, err
	}
	if !slices.ContainsFunc(files, func(f store.Info) bool { return strings.HasPrefix(f.Name, "done/") }) {
		return false, d.remove(ctx, files, held)
	}
	held.Released = true
	data, err := json.Marshal(held.owner)
	if err != nil {
		return true, err
	}
	return true, errors.Join(d.sweepRuns(ctx, files), d.ownerFile(held.number).Put(ctx, data))
}

// Remove ends the run, and removes its folder and the outputs it did not keep.
func (d Dir) Remove(ctx context.Context) error {
	files, held, err := d.stillOurs(ctx)
	if err != nil || held.Run != d.Run {
		return err
	}
	return d.remove(ctx, files, held)
}

func (d Dir) stillOurs(ctx context.Context) ([]store.Info, lease, error) {
	files, err := d.Path.List(ctx)
	if err != nil {
		return nil, lease{}, err
	}
	held, err := d.lease(ctx, files)
	return files, held, err
}

// remove deletes the owner last, so that nobody moves in meanwhile.
func (d Dir) remove(ctx context.Context, files []store.Info, held lease) error {
	if err := d.sweepRuns(ctx, files); err != nil {
		return err
	}
	// The notes go before the decisions. A note without its decision, which a crash
	// here could leave, would have a committed output taken for an abandoned one.
	var folders []string
	for run := range declaredOutputs(files) {
		folders = append(folders, "runs/"+run+"/outputs")
	}
	for _, folder := range append(folders, "done", "files", "runs") {
		if err := d.Path.Join(folder).RemoveAll(ctx); err != nil {
			return err
		}
	}
	current := d.ownerFile(held.number)
	for _, file := range files {
		if !strings.Contains(file.Name, "/") && file.Name != current.Base() {
			if err := d.Path.Join(file.Name).Remove(ctx); err != nil {
				return err
			}
		}
	}
	if err := current.Remove(ctx); err != nil {
		return err
	}
	// These stay if another job is using them.
	d.Path.RemoveIfEmpty(ctx)
	if root := d.Path.Join(".."); root.Base() == DefaultName {
		root.RemoveIfEmpty(ctx)
	}
	return nil
}

// Job is a job's folder as [Jobs] found it.
type Job struct {
	Path     store.Path
	Running  bool
	LastSeen time.Time
	Files    int
	Bytes    int64
	// Outputs are what it has begun to write in the table.
	Outputs []Output

	table store.Path
}

var jobFolder = regexp.MustCompile(`^job-[0-9a-f]{32}-\d+$`)

// Jobs lists the folders under root that belong to jobs on the table.
func Jobs(ctx context.Context, root, table store.Path) ([]Job, error) {
	all, err := root.List(ctx)
	if err != nil {
		return nil, err
	}
	folders := map[string][]store.Info{}
	for _, file := range all {
		if folder, name, ok := strings.Cut(file.Name, "/"); ok && jobFolder.MatchString(folder) {
			file.Name = name
			folders[folder] = append(folders[folder], file)
		}
	}
	// A table's own folder holds only its jobs, even if the table has been moved.
	shared := root.String() != table.Join(DefaultName).String()
	var jobs []Job
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		d := Dir{Dir: scratch.Dir{Path: root.Join(folder)}}
		held, err := d.lease(ctx, folders[folder])
		if err != nil {
			return nil, err
		}
		if shared && held.Table != table.String() {
			continue
		}
		job := Job{Path: d.Path, Running: held.alive(), LastSeen: held.lastSeen, Files: len(folders[folder]), table: table}
		for _, file := range folders[folder] {
			job.Bytes += file.Size
		}
		job.Outputs = slices.Concat(slices.Collect(maps.Values(declaredOutputs(folders[folder])))...)
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// Remove removes a dead job's files, and reports false if it is running.
func (j Job) Remove(ctx context.Context) (bool, error) {
	d := Dir{Dir: scratch.Dir{Path: j.Path}, Table: j.table, Run: uuid.NewString()}
	files, err := d.Path.List(ctx)
	if err != nil {
		return false, err
	}
	if won, err := d.takeOver(ctx, files, owner{Run: d.Run, Table: j.table.String()}); !won {
		return false, err
	}
	return true, d.Remove(ctx)
}
