package index

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Info describes an index, whoever built it.
type Info struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Column string `json:"column"`
	// Path is what a JSON index indexes inside the column.
	Path  string `json:"path,omitempty"`
	Bytes int64  `json:"bytes"`
	// Rows and Fragments count what the index covers. Queries scan the rest.
	Rows               int64     `json:"rows"`
	UncoveredRows      int64     `json:"uncovered_rows"`
	Fragments          int       `json:"fragments"`
	UncoveredFragments int       `json:"uncovered_fragments"`
	Segments           []Segment `json:"segments"`
}

// List returns a table's indexes, by name.
func List(ctx context.Context, table *lanceio.Table) ([]Info, error) {
	return list(ctx, (*lance.Table)(table))
}

func list(ctx context.Context, table *lance.Table) ([]Info, error) {
	segments, err := indexmeta.Segments(ctx, table)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(segments, func(a, b lance.IndexSegment) int { return strings.Compare(a.Name, b.Name) })
	indexes := []Info{}
	// Some releases wrote segments that overlap, and a fragment counts once.
	var covered *roaring.Bitmap
	for _, metadata := range segments {
		if err := indexmeta.Complete(ctx, table, &metadata); err != nil {
			return nil, err
		}
		segment := indexmeta.Describe(table, metadata)
		if len(indexes) == 0 || indexes[len(indexes)-1].Name != segment.Name {
			covered = roaring.New()
			indexes = append(indexes, Info{
				Name: segment.Name, Type: segment.Type, Column: cmp.Or(segment.Column, "?"), Path: indexmeta.PathOf(metadata),
				UncoveredRows: table.CountRows(), UncoveredFragments: len(table.Fragments()),
			})
		}
		added := roaring.AndNot(metadata.Fragments, covered)
		covered.Or(added)
		indexes[len(indexes)-1].add(segment, int(added.GetCardinality()), indexmeta.LiveRows(table, added.ToArray()))
	}
	return indexes, nil
}

func (info *Info) add(s Segment, fragments int, rows int64) {
	info.Segments, info.Bytes = append(info.Segments, s), info.Bytes+s.Bytes()
	info.Rows, info.UncoveredRows = info.Rows+rows, info.UncoveredRows-rows
	info.Fragments, info.UncoveredFragments = info.Fragments+fragments, info.UncoveredFragments-fragments
}
