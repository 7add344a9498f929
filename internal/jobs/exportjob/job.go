package exportjob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
)

const (
	stage = "write"
	// A file is named by its split's place and a hash of all that shapes it, and
	// appears whole or not at all. So its name proves its content.
	partPrefix = "part-"
	// partialPrefix hides a local file that is being written from readers of the folder.
	partialPrefix = ".partial-"
)

var partialName = regexp.MustCompile("^" + regexp.QuoteMeta(partialPrefix) + "[0-9a-f-]{36}-(.+)$")

// Job is what the workers know.
type Job struct {
	engine.Config
	Folder    store.Path
	Format    rowformat.Format
	BlobBytes bool `json:",omitempty"`
}

// Task is one file to write.
type Task struct {
	Name  string
	Split splits.Split
}

// Size returns the rows that the task reads.
func (t Task) Size() int64 { return t.Split.Rows }

// Steps has the tasks too. Only the first step gets it, so that the splits are in
// the graph once.
type Steps struct {
	Job
	Pending []Task
}

// Tasks returns the files to write.
func (s Steps) Tasks(context.Context, struct{}) ([]Task, error) { return s.Pending, nil }

// Plan is an export whose files are fixed.
type Plan struct {
	engine.Plan[Steps, splits.ExportSummary]
	names []string
}

// PlanExport finds the files that are still to be written.
func PlanExport(ctx context.Context, all []splits.Split, options splits.ExportOptions, how job.Options) (p *Plan, err error) {
	p = &Plan{}
	p.Options, p.Paths, p.Collect, p.Steps.BlobBytes = how, []string{options.Folder}, p.collect, options.BlobBytes
	p.Steps.Format = rowformat.Format{Name: strings.ToLower(options.Format), ForSpreadsheet: options.ForSpreadsheet}
	if err := p.Steps.Format.Check(); err != nil {
		return nil, err
	}
	if p.Steps.Folder, err = folderFor(all, options); err != nil {
		return nil, errclass.Mark(err, errclass.ErrUsage)
	}
	existing, err := p.parts(ctx)
	if err != nil {
		return nil, err
	}
	var rows int64
	for i, split := range all {
		table, err := split.Open(ctx, splits.ReadOptions{StorageOptions: options.StorageOptions})
		if err != nil {
			return nil, fmt.Errorf("split %d: %w", i+1, err)
		}
		named := split
		named.StorageOptions = store.WithoutSecrets(split.StorageOptions)
		data, err := named.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if stored := table.Schema(); jsonb.TextSchema(stored) != stored {
			data = append(data, jsonb.TextExtension...) // an earlier release's file has the binary form, and must not be kept
		}
		if options.BlobBytes && len((*lance.Table)(table).BlobColumns(split.Columns)) > 0 {
			data = append(data, "blob bytes"...)
		}
		name := fmt.Sprintf("%s%06d-%016x%s", partPrefix, i, xxh3.Hash(fmt.Append(data, p.Steps.Format)), p.Steps.Format.Extension())
		if _, done := existing[name]; !done {
			p.Steps.Pending, rows = append(p.Steps.Pending, Task{name, split}), rows+split.Rows
		}
		p.names, p.Paths = append(p.names, name), append(p.Paths, split.Table)
		delete(existing, name)
	}
	for name := range existing {
		return nil, fmt.Errorf("%s holds the files of other splits, such as %s: remove them, or name another folder", p.Steps.Folder, name)
	}
	p.Paths, p.Stages = slices.Compact(p.Paths), []progress.Stage{{Name: stage, Total: rows}}
	return p, nil
}

// folderFor gives a folder without options those of a table in the same bucket.
func folderFor(all []splits.Split, options splits.ExportOptions) (store.Path, error) {
	folder, err := store.Parse(options.Folder, options.StorageOptions)
	if err != nil || folder.IsLocal() || len(folder.Options) > 0 || len(all) == 0 {
		return folder, err
	}
	if table, err := store.Parse(all[0].Table, all[0].StorageOptions); err == nil && table.Scheme == folder.Scheme && table.Bucket == folder.Bucket {
		folder.Options = table.Options
	}
	return folder, nil
}

// parts returns the size of each finished file in the folder.
func (p *Plan) parts(ctx context.Context) (map[string]int64, error) {
	if info, err := os.Stat(p.Steps.Folder.Key); p.Steps.Folder.IsLocal() && err == nil && !info.IsDir() {
		return nil, errclass.Usagef("%s is not a folder", p.Steps.Folder)
	}
	files, err := p.Steps.Folder.List(ctx)
	sizes := map[string]int64{}
	for _, file := range files {
		if strings.HasPrefix(file.Name, partPrefix) && !strings.Contains(file.Name, "/") {
			sizes[file.Name] = file.Size
		}
	}
	return sizes, err
}

// Write writes one file. Attempts may overlap: each gives the same rows.
func (j Job) Write(ctx context.Context, task Task) ([]struct{}, error) {
	final, err := j.Folder.Inside(task.Name)
	if err != nil {
		return nil, err
	}
	place := final // an upload is unseen until it is complete
	if final.IsLocal() {
		place = j.Folder.Join(partialPrefix + uuid.NewString() + "-" + final.Base())
	}
	file, err := place.Create(ctx, store.Durable)
	if err != nil {
		return nil, err
	}
	defer file.Abort()
	stream := Stream{Format: j.Format, BlobBytes: j.BlobBytes, StorageOptions: j.Folder.Options, Memory: j.Limits.Share(), Threads: 1}
	if err := stream.Write(ctx, file, []splits.Split{task.Split}); err != nil {
		return nil, err
	}
	if err := file.Commit(); err != nil {
		return nil, err
	}
	progress.Add(ctx, stage, task.Split.Rows)
	if final.IsLocal() {
		return nil, rename(place.Key, final.Key)
	}
	return nil, nil
}

// rename succeeds too if an identical job has finished, and swept from away.
func rename(from, to string) error {
	err := store.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(to)
	}
	return err
}

// sweep removes what killed jobs left of the files that are now finished.
func (p *Plan) sweep(finished map[string]int64) {
	entries, _ := os.ReadDir(p.Steps.Folder.Key) // what stays is hidden from readers
	for _, entry := range entries {
		if match := partialName.FindStringSubmatch(entry.Name()); match != nil {
			if _, done := finished[match[1]]; done {
				_ = os.Remove(p.Steps.Folder.Join(entry.Name()).Key)
			}
		}
	}
}

// collect looks for the files. Only they prove success, whatever the runner said.
func (p *Plan) collect(ctx context.Context, stepsErr error) (splits.ExportSummary, error) {
	if err := ctx.Err(); err != nil {
		return splits.ExportSummary{}, err
	}
	sizes, err := p.parts(ctx)
	if err != nil {
		return splits.ExportSummary{}, errors.Join(stepsErr, err)
	}
	if p.Steps.Folder.IsLocal() {
		p.sweep(sizes)
	}
	summary := splits.ExportSummary{Folder: p.Steps.Folder.String(), Files: append([]string{}, p.names...), Reused: len(p.names) - len(p.Steps.Pending)}
	for _, name := range p.names {
		size, exists := sizes[name]
		if !exists && stepsErr != nil {
			return splits.ExportSummary{}, stepsErr
		} else if !exists {
			return splits.ExportSummary{}, fmt.Errorf("the job ended without writing %s: it was cancelled or drained", name)
		}
		summary.Bytes += size
	}
	return summary, nil
}
