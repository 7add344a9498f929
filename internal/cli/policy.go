package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/maintain"
)

// PolicyFlags defines the flags that maintain shares with status, which predicts it.
func (c *Call) PolicyFlags(p *maintain.Options) {
	f := c.Flags
	f.Var(Age(&p.OlderThan), "older_than", "remove only versions older than this, such as 12h (default: 7d, or no age limit with --retain_versions)")
	f.Var(Count(&p.RetainVersions), "retain_versions", "keep this many of the newest versions")
	f.Var(Words(&p.Skip, "STEPS"), "skip", "steps to leave out, separated by commas: "+Or(maintainjob.Skippable())+"; index means all work on indexes")
	c.Offer("skip", maintainjob.Skippable()...)
}

// Inspect returns a status for each table, also for those that it gives an error for.
func Inspect(ctx context.Context, tables []Table, policy maintain.Options, how job.Options) ([]maintain.Status, error) {
	all, failures := make([]maintain.Status, len(tables)), []error{}
	for i, t := range tables {
		if t.Err == nil {
			all[i], t.Err = maintainjob.Inspect(ctx, t.Table, policy, how)
		}
		if t.Err != nil {
			all[i], failures = maintainjob.Unreadable(t.URI, t.Err), append(failures, fmt.Errorf("%s: %w", t.URI, t.Err))
		}
		all[i].Name = t.Name
	}
	return all, errors.Join(failures...)
}

// Named returns a table's URI, after its name in a namespace if it has one.
func Named(name, uri string) string {
	if name == "" || name == uri {
		return uri
	}
	return name + " at " + uri
}

// DatabaseStatus is the status of every table of a database.
type DatabaseStatus struct {
	Database string            `json:"database"`
	Healthy  bool              `json:"healthy"`
	Tables   []maintain.Status `json:"tables"`
}

// Statuses sums up the tables of a database.
func Statuses(database string, tables []maintain.Status) DatabaseStatus {
	d := DatabaseStatus{database, true, tables}
	for _, table := range tables {
		d.Healthy = d.Healthy && table.Healthy
	}
	return d
}

// StepLines says what maintain would do to a table, and what it would not.
func StepLines(w io.Writer, s maintain.Status) {
	if s.Error != "" {
		Line(w, "Error", "%s", s.Error)
		return
	}
	label := "Due"
	for _, step := range s.Steps {
		Line(w, label, "%s: %s", maintainjob.Title(step), step.Reason)
		label = ""
	}
	if len(s.Steps) == 0 {
		Line(w, label, "nothing")
	}
	for _, warning := range s.Warnings {
		Line(w, "Warning", "%s", warning)
	}
}

// Percent writes a share, and never rounds one to 0% or 100% that is not.
func Percent(share float64) string {
	if share <= 0 || share >= 1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", min(max(100*share, 0.1), 99.9))
}
