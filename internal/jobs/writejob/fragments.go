package writejob

import (
	"cmp"
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Size is that of a piece or a fragment, or a bound on it.
type Size struct{ Rows, Bytes int64 }

func sizeOf(pieces []Piece) (s Size) {
	for _, piece := range pieces {
		s.Rows, s.Bytes = s.Rows+piece.Pages.Rows, s.Bytes+piece.Pages.Size
	}
	return s
}

// Place says that a fragment is number Number of Count.
type Place struct {
	Number, Count int
	// Of digests all the pieces. A runner that computes a user's rows again gets other
	// pieces, and fragments of two such sets could hold a row twice.
	Of      string
	Resumed int64
}

// Position tells repeated attempts at a fragment from other fragments.
func (p Place) Position() int { return p.Number }

// Fragment is the pieces of one data file. A job without rows has one without pieces.
type Fragment struct {
	Place
	Pieces []Piece
}

// Written is a finished data file.
type Written struct {
	Place
	Output   workdir.Output    `json:",omitempty"`
	Fragment lance.NewFragment `json:",omitzero"`
}

// Arrange shares all pieces out among fragments, in the order of the input.
func (j Job) Arrange(_ context.Context, parts []Part) ([]Fragment, error) {
	var tasks, bundles []Part
	for _, part := range parts {
		if part.Number >= 0 {
			tasks = append(tasks, part)
		} else if len(part.Pieces) > 0 {
			bundles = append(bundles, part)
		}
	}
	tasks, err := engine.Complete(tasks, j.TaskCount)
	if err != nil {
		return nil, err
	}
	byName := func(a, b Part) int { return cmp.Compare(a.Pieces[0].File.Name, b.Pieces[0].File.Name) }
	slices.SortFunc(bundles, byName)
	bundles = slices.CompactFunc(bundles, func(a, b Part) bool { return byName(a, b) == 0 })

	var all Place
	var pieces []Piece
	var names []string
	for _, part := range slices.Concat(tasks, bundles) {
		if pieces = append(pieces, part.Pieces...); part.Resumed {
			all.Resumed += sizeOf(part.Pieces).Rows
		}
	}
	for _, piece := range pieces {
		names = append(names, piece.File.Name)
	}
	packed := pack(pieces, j.Fragment)
	all.Count, all.Of = len(packed), scratch.Fingerprint(names)
	fragments := make([]Fragment, len(packed))
	for all.Number = range packed {
		fragments[all.Number] = Fragment{all, packed[all.Number]}
	}
	return fragments, nil
}

// pack fills each fragment in turn. There is always one, and each has at least one piece if any has.
func pack(pieces []Piece, most Size) [][]Piece {
	packed, size := [][]Piece{nil}, Size{}
	for _, piece := range pieces {
		if size.Rows > 0 && (size.Rows+piece.Pages.Rows > most.Rows || size.Bytes+piece.Pages.Size > most.Bytes) {
			packed, size = append(packed, nil), Size{}
		}
		packed[len(packed)-1] = append(packed[len(packed)-1], piece)
		size.Rows, size.Bytes = size.Rows+piece.Pages.Rows, size.Bytes+piece.Pages.Size
	}
	return packed
}

// Join makes a data file of a fragment's pieces.
func (j Job) Join(ctx context.Context, f Fragment) ([]Written, error) {
	w := Written{Place: f.Place}
	layout, err := j.Target.layout()
	if err != nil || len(f.Pieces) == 0 {
		return []Written{w}, err
	}
	pages, sources := make([]writer.Piece, len(f.Pieces)), make([]store.Source, len(f.Pieces))
	for i, piece := range f.Pieces {
		pages[i], sources[i] = piece.Pages, j.Work.Source(piece.File)
	}
	if w.Output, err = j.Work.NewDataFile(ctx); err != nil {
		return nil, err
	}
	place := j.Work.Table.Join(string(w.Output))
	w.Fragment = lance.NewFragment{File: place.Base(), Rows: sizeOf(f.Pieces).Rows, FieldIDs: layout.Schema.StoredIDs(layout.Version)}
	w.Fragment.Size, err = layout.Join(ctx, place, pages, sources, j.Limits.Share()/4)
	progress.Add(ctx, stageJoin, w.Fragment.Rows)
	return []Written{w}, err
}
