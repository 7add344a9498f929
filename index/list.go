package index

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/coverage"
	"github.com/lancebeam/lancebeam/internal/indexkind"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Info describes an index, whoever built it.
type Info struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Column string `json:"column"`
	Bytes  int64  `json:"bytes"`
	// Rows and Fragments count what the index covers. Queries scan the rest.
	Rows               int64     `json:"rows"`
	UncoveredRows      int64     `json:"uncovered_rows"`
	Fragments          int       `json:"fragments"`
	UncoveredFragments int       `json:"uncovered_fragments"`
	Segments           []Segment `json:"segments"`
}

// List returns a table's indexes, by name.
func List(ctx context.Context, table *lanceio.Table) ([]Info, error) {
	segments, err := coverage.Segments(ctx, table)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(segments, func(a, b lanceio.IndexSegment) int { return strings.Compare(a.Name, b.Name) })
	indexes := []Info{}
	for _, metadata := range segments {
		if len(metadata.Files) == 0 {
			if metadata.Files, err = listFiles(ctx, table, metadata); err != nil {
				return nil, err
			}
		}
		segment := Describe(table, metadata)
		if len(indexes) == 0 || indexes[len(indexes)-1].Name != segment.Name {
			indexes = append(indexes, Info{
				Name: segment.Name, Type: segment.Type, Column: cmp.Or(segment.Column, "?"),
				UncoveredRows: table.CountRows(), UncoveredFragments: len(table.Fragments()),
			})
		}
		indexes[len(indexes)-1].add(segment)
	}
	return indexes, nil
}

func (info *Info) add(s Segment) {
	info.Segments, info.Bytes = append(info.Segments, s), info.Bytes+s.Bytes()
	info.Rows, info.UncoveredRows = info.Rows+s.Rows, info.UncoveredRows-s.Rows
	info.Fragments, info.UncoveredFragments = info.Fragments+len(s.Fragments), info.UncoveredFragments-len(s.Fragments)
}

// listFiles is for segments of old releases, which did not record them.
func listFiles(ctx context.Context, table *lanceio.Table, segment lanceio.IndexSegment) ([]lanceio.IndexFile, error) {
	folder, err := indexkind.Folder(table, segment)
	if err != nil {
		return nil, err
	}
	found, err := folder.List(ctx)
	files := make([]lanceio.IndexFile, len(found))
	for i, file := range found {
		files[i] = lanceio.IndexFile{Name: file.Name, Size: file.Size}
	}
	return files, err
}
