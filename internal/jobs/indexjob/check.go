package indexjob

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Finding is the outcome of a check, or of all those of a segment.
type Finding struct {
	Place
	// UUID is the segment's.
	UUID      string
	Checksums *indexkind.Checksums
	Fault     *index.Fault `json:",omitempty"`
}

// asFault tells a segment that cannot be read, which is a finding, from a store
// that cannot be reached.
func asFault(segment string, err error) (*index.Fault, error) {
	if err == nil || errclass.Retryable(err) {
		return nil, err
	} else if errors.Is(err, indexkind.ErrCannotCheck) {
		return nil, errclass.Mark(err, errclass.ErrUnsupported)
	}
	if row, ok := errors.AsType[*indexkind.Fault](err); ok {
		return &index.Fault{Segment: segment, Address: &row.Address, Reason: row.Error()}, nil
	}
	return &index.Fault{Segment: segment, Reason: strings.TrimPrefix(err.Error(), "segment "+segment+": ")}, nil
}

// Checks returns the job's checks.
func (v Verify) Checks(ctx context.Context, _ struct{}) ([]Check, error) {
	return engine.Load[Check](ctx, v.Config, tasksRecord)
}

// Check checks the claimed rows of a block. A share of a segment is not split:
// whoever has its first row checks it.
func (v Verify) Check(ctx context.Context, check Check, claim lance.Claim) ([]Finding, error) {
	kind, env, err := v.env(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := v.stored(ctx, kind, check.Slice.Segment)
	if err == nil && v.MeasuresRecall {
		err = v.Work.Load(ctx, queriesRecord, &stored.RecallQueries)
	}
	if err != nil {
		return nil, err
	}
	finding := Finding{Place: check.Place, UUID: stored.UUID, Checksums: indexkind.NewChecksums()}
	if check.Block != nil {
		finding.Fault, err = v.checkRows(ctx, stored, *check.Block, claim, finding.Checksums)
	} else if claim.To(check.Size()); claim.Start == 0 {
		finding.Fault, err = asFault(stored.UUID, kind.CheckSegment(ctx, env, stored, check.Slice.Share, finding.Checksums))
	}
	finding.Span = engine.Claimed(claim, check.Size())
	return []Finding{finding}, err
}

// checkRows reports rows that cannot be read as an error: the index is not to blame.
func (v Verify) checkRows(
	ctx context.Context, stored indexkind.Stored, block blocks.Block, claim lance.Claim, sums *indexkind.Checksums,
) (fault *index.Fault, err error) {
	kind, env, err := v.env(ctx)
	if err != nil {
		return nil, err
	}
	_, err = v.scan(ctx, block, claim, stored.Table, lance.RowAddress, stageCheck, func(rows indexkind.Rows) (err error) {
		if err = kind.CheckRows(ctx, env, stored, rows, sums); rows.Err() == nil {
			fault, err = asFault(stored.UUID, err)
		}
		return err
	})
	return fault, err
}

// Judge sums up the checks of one segment, and finds its first wrong row.
func (v Verify) Judge(ctx context.Context, group []Finding) ([]Finding, error) {
	group, err := engine.Tile(group, group[0].Count)
	if err != nil {
		return nil, err
	}
	total := Finding{Place: Place{Number: group[0].Segment}, UUID: group[0].UUID, Checksums: &indexkind.Checksums{}}
	digests := map[uint64]uint64{}
	for _, finding := range group {
		if finding.Fault != nil {
			total.Fault = finding.Fault
			return []Finding{total}, nil
		}
		for window, digest := range finding.Checksums.Digests {
			digests[window] += *digest
		}
		total.Checksums.Notes = append(total.Checksums.Notes, finding.Checksums.Notes...)
	}
	if maps.DeleteFunc(digests, func(_, digest uint64) bool { return digest == 0 }); len(digests) > 0 {
		total.Fault, err = v.findWrongRow(ctx, total.UUID, slices.Min(slices.Collect(maps.Keys(digests))))
	} else if v.Outline.Segments > 1 {
		total.Fault, err = v.findOldEntry(ctx, total.UUID)
	}
	return []Finding{total}, err
}

// storedSegments returns the index's segments.
func (v Verify) storedSegments(ctx context.Context, kind indexkind.Kind) ([]indexkind.Stored, error) {
	table, err := v.openTable(ctx)
	if err != nil {
		return nil, err
	}
	segments, err := indexmeta.Named(ctx, table, v.Name)
	stored := make([]indexkind.Stored, len(segments))
	for i := 0; i < len(segments) && err == nil; i++ {
		stored[i], err = indexkind.NewStored(table, kind, segments[i])
	}
	return stored, err
}

// Report is the last step.
func (v Verify) Report(ctx context.Context, segments []Finding) ([]index.Report, error) {
	report := v.Outline
	if report.Fault == nil {
		segments, err := engine.Complete(segments, report.Segments)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(segments, func(f Finding) bool { return f.Fault != nil }); i >= 0 {
			report.Fault = segments[i].Fault
		} else if report.Quality, err = v.measureRecall(ctx, segments); err != nil {
			return nil, err
		}
	}
	report.OK = report.Fault == nil
	return []index.Report{report}, v.Publish(ctx, report)
}

func (v Verify) measureRecall(ctx context.Context, segments []Finding) (*index.Quality, error) {
	kind, env, err := v.env(ctx)
	if err != nil || !v.MeasuresRecall {
		return nil, err
	}
	stored, err := v.storedSegments(ctx, kind)
	if err != nil {
		return nil, err
	}
	var recallQueries []byte
	if err := v.Work.Load(ctx, queriesRecord, &recallQueries); err != nil {
		return nil, err
	}
	var notes [][]byte
	for i, segment := range segments {
		stored[i].RecallQueries, notes = recallQueries, append(notes, segment.Checksums.Notes...)
	}
	quality, err := kind.(indexkind.RecallMeter).MeasureRecall(ctx, env, stored, notes)
	return &quality, err
}
