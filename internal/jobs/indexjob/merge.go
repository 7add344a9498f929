package indexjob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	// A range is a few seconds of work at most, and worth its overhead.
	maxRangeEntries = 4 << 20
	maxRangeBytes   = 512 << 20
	minRangeEntries = 1 << 15
	// More ranges let the disk write the first while the rest are merged.
	overlapBytes, overlapRanges = 16 << 20, 15
	// Each range reads a little of every part, so their product is kept in bounds.
	maxRanges = 1024
)

// Totals is what a segment's parts add up to.
type Totals struct {
	Entries, Rows, Read, Resumed int64
	Skipped                      map[string]int64 `json:",omitempty"`
}

func (t *Totals) add(other Totals) {
	t.Entries += other.Entries
	t.Rows, t.Read, t.Resumed = t.Rows+other.Rows, t.Read+other.Read, t.Resumed+other.Resumed
	for reason, rows := range other.Skipped {
		if t.Skipped == nil {
			t.Skipped = map[string]int64{}
		}
		t.Skipped[reason] += rows
	}
}

// Range is one range of a segment's parts. Keys is nil for an empty segment.
type Range struct {
	Place
	Totals Totals
	// Parts is a file, since the list would otherwise travel once for each range.
	Parts scratch.File
	Keys  json.RawMessage `json:",omitempty"`
}

// Piece is a merged range.
type Piece struct {
	Place
	Totals Totals
	// PartsSum tells the ranges of one attempt at dividing from another's.
	PartsSum uint64
	Part     *indexkind.Part `json:",omitempty"`
}

// Joined is a finished segment.
type Joined struct {
	Place
	Totals Totals
	Folder workdir.Output
	Output indexkind.Output
}

// Divide checks that a segment's parts are complete, and cuts them into ranges.
func (b Build) Divide(ctx context.Context, group []Built) ([]Range, error) {
	kind, env, err := b.env(ctx)
	if err != nil {
		return nil, err
	}
	if group, err = engine.Tile(group, group[0].Count); err != nil {
		return nil, err
	}
	totals, err := sumParts(kind, env, group)
	if err != nil {
		return nil, err
	}
	var parts []indexkind.Part
	var size int64
	for _, built := range group {
		if len(built.Part.Files) > 0 {
			parts = append(parts, built.Part)
		}
		for _, file := range built.Part.Files {
			size += file.Size
		}
	}
	keys, err := kind.Divide(ctx, env, parts, b.rangeCount(totals.Entries, size))
	if err != nil {
		return nil, err
	}
	list, err := b.Work.WriteFile(ctx, "parts", indexkind.Encode(parts))
	ranges := make([]Range, max(len(keys), 1))
	for i := range ranges {
		ranges[i] = Range{Place: Place{Segment: group[0].Segment, Number: i, Count: len(ranges)}, Totals: totals, Parts: list}
		if i < len(keys) {
			ranges[i].Keys = keys[i]
		}
	}
	return ranges, err
}

// sumParts checks the parts' rows against the manifest's counts.
func sumParts(kind indexkind.Kind, env indexkind.Env, group []Built) (totals Totals, _ error) {
	var got Expect
	for _, built := range group {
		part := Totals{Entries: built.Part.Entries, Rows: built.Part.Rows, Skipped: built.Part.Skipped}
		switch rows := accounted(built.Part); {
		case built.Imported:
			got.Imported += rows
		case built.Resumed:
			got.Scanned, part.Resumed = got.Scanned+rows, rows
		default:
			got.Scanned, part.Read = got.Scanned+rows, rows
		}
		totals.add(part)
	}
	want := group[0].Expect
	if got.Scanned != want.Scanned {
		return totals, fmt.Errorf("the fragments hold %d live rows, and the manifest says %d", got.Scanned, want.Scanned)
	}
	if !kind.Traits().OneEntryPerRow(env.Type) {
		totals.Rows += want.Imported - got.Imported // a share of the entries does not tell its rows
	} else if got.Imported > want.Imported || got.Imported < want.Imported && !kind.Traits().MaySkipRows {
		return totals, fmt.Errorf("the old segments hold %d live rows, and their fragments %d: verify the index, or build it again", got.Imported, want.Imported)
	}
	return totals, nil
}

// rangeCount gives every thread the same number of ranges, even with one segment.
func (b Build) rangeCount(entries, size int64) int {
	n := int(max(entries/maxRangeEntries, size/maxRangeBytes)) + 1
	if b.Work.Path.IsLocal() { // in a bucket they would only cost requests
		n = max(n, int(min(size/overlapBytes, overlapRanges))+1)
	}
	threads := (b.Threads + b.Segments - 1) / b.Segments
	n = (n + threads - 1) / threads * threads
	return min(n, int(max(entries/minRangeEntries, size/maxRangeBytes))+1, maxRanges)
}

// Merge makes a piece of one range.
func (b Build) Merge(ctx context.Context, r Range) ([]Piece, error) {
	piece := Piece{Place: r.Place, Totals: r.Totals, PartsSum: r.Parts.Sum}
	if r.Keys == nil {
		return []Piece{piece}, nil
	}
	kind, env, err := b.env(ctx)
	if err != nil {
		return nil, err
	}
	if r.Count > 1 {
		// Every segment may hold pieces until it is joined, so they share the memory.
		env.Slot = b.IncrementalConcat(r.GroupKey()).Slot(r.Number, env.Memory/2/int64(b.Segments))
	}
	part, _, err := b.once(ctx, env, func() (indexkind.Part, error) {
		list, err := b.Work.ReadFile(ctx, r.Parts)
		if err != nil {
			return indexkind.Part{}, err
		}
		var parts []indexkind.Part
		if err := json.Unmarshal(list, &parts); err != nil {
			return indexkind.Part{}, err
		}
		return kind.Merge(ctx, env, parts, r.Keys)
	}, "piece", r.Parts.Sum, r.Keys)
	progress.Add(ctx, stageMerge, int64(float64(part.Entries)*(float64(r.Totals.Rows)/float64(max(r.Totals.Entries, 1)))))
	if file, ok := part.PieceFile(); ok && err == nil {
		err = env.Slot.Offer(ctx, b.Work.Source(file))
	}
	piece.Part = &part
	return []Piece{piece}, err
}

// Join checks that a segment's pieces are complete, and makes its files.
func (b Build) Join(ctx context.Context, group []Piece) ([]Joined, error) {
	kind, env, err := b.env(ctx)
	if err != nil {
		return nil, err
	}
	if group, err = engine.Complete(group, group[0].Count); err != nil {
		return nil, err
	}
	joined := Joined{Place: Place{Number: group[0].Segment, Count: b.Segments}, Totals: group[0].Totals}
	var pieces []indexkind.Part
	var entries int64
	for _, piece := range group {
		if piece.PartsSum != group[0].PartsSum {
			return nil, errclass.Mark(errors.New("the runner mixed the results of two attempts, so nothing is committed"), errclass.ErrTransient)
		}
		if piece.Part != nil {
			pieces, entries = append(pieces, *piece.Part), entries+piece.Part.Entries
		}
	}
	if entries != joined.Totals.Entries {
		return nil, fmt.Errorf("%d entries went into the merge and %d came out, so nothing is committed", joined.Totals.Entries, entries)
	}
	env.IncrementalConcat = b.IncrementalConcat(group[0].GroupKey())
	if err := env.IncrementalConcat.Finish(); err != nil {
		return nil, err
	}
	if joined.Folder, err = b.Work.NewIndexFolder(ctx); err != nil {
		return nil, err
	}
	joined.Output, err = kind.Join(ctx, env, pieces, b.Work.Table.Join(string(joined.Folder)))
	return []Joined{joined}, err
}
