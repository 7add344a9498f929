package maintainjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/maintain"
)

func (s *survey) stats(ctx context.Context) (maintain.Stats, error) {
	f := maintain.Stats{
		Version: s.table.Version(), Rows: s.table.CountRows(), Fragments: len(s.table.Fragments()),
		SmallFragments: s.compaction.Small, Coverage: 1, DataBytes: s.compaction.Bytes,
	}
	for _, fragment := range s.table.Fragments() {
		f.DeletedRows += fragment.DeletedRows
	}
	for _, index := range s.indexes {
		f.Segments, f.IndexBytes, f.Coverage = f.Segments+index.Segments, f.IndexBytes+index.Bytes, min(f.Coverage, index.Coverage)
	}
	folders, err := engine.FoldersOf(s.table, "")
	if err != nil {
		return f, err
	}
	listing, err := manifest.List(ctx, folders.Table)
	if err != nil {
		return f, err
	}
	files, err := folders.Table.List(ctx)
	for _, file := range files {
		f.Bytes += file.Size
	}
	f.Versions = len(listing.Versions)
	return f, err
}

func histogram(fragments []lance.Fragment) []maintain.SizeRange {
	buckets := []maintain.SizeRange{{}, {MinRows: 1e3}, {MinRows: 1e4}, {MinRows: 1e5}, {MinRows: 1e6}}
	for _, f := range fragments {
		at := len(buckets) - 1
		for f.PhysicalRows-f.DeletedRows < buckets[at].MinRows {
			at--
		}
		buckets[at].Fragments++
	}
	return buckets
}

// Unreadable is the status of a table that could not be inspected.
func Unreadable(uri string, err error) maintain.Status {
	return maintain.Status{Table: uri, Error: err.Error(), FragmentSizes: []maintain.SizeRange{}, Indexes: []maintain.Index{}, Steps: []maintain.Step{}}
}

// Inspect reads a table's metadata, and changes nothing.
func Inspect(ctx context.Context, table *lance.Table, options maintain.Options, how job.Options) (_ maintain.Status, err error) {
	defer panics.Recover(&err)
	if err := table.CheckOpen(); err != nil {
		return maintain.Status{}, err
	}
	policy, err := newPolicy(options, how.WorkDir, engine.LimitsOf(how), table.Config)
	if err != nil {
		return maintain.Status{}, err
	}
	s, err := newSurvey(ctx, table, policy, false)
	if err != nil {
		return maintain.Status{}, err
	}
	status := maintain.Status{
		Table: table.URI(), FragmentSizes: histogram(table.Fragments()), Indexes: []maintain.Index{},
		Steps: []maintain.Step{}, Warnings: s.warnings(),
	}
	for _, step := range s.steps() {
		status.Steps = append(status.Steps, step.Step)
	}
	for _, index := range s.indexes {
		if status.Indexes = append(status.Indexes, index.Index); index.State == Unusable {
			status.Warnings = append(status.Warnings, index.describeProblem())
		}
	}
	status.Healthy = len(status.Steps) == 0 && !slices.ContainsFunc(status.Indexes, func(i maintain.Index) bool { return i.State == Unusable })
	if status.Stats, err = s.stats(ctx); err != nil {
		return maintain.Status{}, err
	}
	if err := table.CheckWritable(); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	preview, err := cleanup.Run(ctx, (*lanceio.Table)(table), policy.cleanUp(true))
	if err != nil {
		status.Warnings = append(status.Warnings, err.Error())
		return status, ctx.Err()
	}
	status.ExpiredVersions, status.ReclaimableBytes = len(preview.VersionsRemoved), preview.BytesRemoved
	if preview.FilesRemoved > 0 && !policy.skips(skipCleanup) {
		status.Steps = append(status.Steps, maintain.Step{Action: actionCleanup, Reason: policy.whyCleanUp(preview)})
	}
	return status, nil
}

func (p policy) whyCleanUp(s cleanup.Summary) string {
	if len(s.VersionsRemoved) == 0 {
		return printable.Counted(s.FilesRemoved, "file") + " that no version names"
	}
	reason := printable.Counted(len(s.VersionsRemoved), "version")
	if p.OlderThan != nil {
		age := p.OlderThan.String()
		if *p.OlderThan >= day && *p.OlderThan%day == 0 {
			age = fmt.Sprintf("%dd", *p.OlderThan/day)
		}
		reason += " older than " + age
	}
	if p.RetainVersions > 0 {
		reason += fmt.Sprintf(" beyond the newest %d", p.RetainVersions)
	}
	return reason
}
