// Package descriptor translates between a segment's public description and what
// a table records of it.
package descriptor

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Format rises whenever older code could misread a newer description.
const Format = 1

// File stands for index.File.
type File interface {
	~struct {
		Name string `json:"name"`
		Size int64  `json:"size"`
	}
}

// Segment has the fields of index.Segment, which documents them. Each converts
// to the other, so package index and the jobs above it share these methods
// without making them public.
type Segment[F File] struct {
	Format                   int
	UUID, Name, Type, Column string
	FieldID                  int32
	DatasetVersion           uint64
	Fragments                []uint32
	Rows                     int64
	Files                    []F
	IndexVersion             int32
	DetailsURL               string
	Details                  []byte
	CreatedAt                time.Time
	BaseID                   *uint32
	Stamps                   []string
	StampedAt                uint64
}

// Origin returns what the segment was built from.
func (s Segment[F]) Origin() indexmeta.Origin {
	return indexmeta.Origin{Version: s.StampedAt, FieldID: s.FieldID, Fragments: s.Fragments, Stamps: s.Stamps}
}

// Describe returns the description of a segment that is right for the given
// version of its table, such as one that [lance.Table.Indexes] returned.
func Describe[F File](table *lance.Table, segment lance.IndexSegment) Segment[F] {
	s := Segment[F]{
		Format: Format, UUID: segment.UUID, Name: segment.Name, Type: registry.NameOf(segment), FieldID: -1,
		DatasetVersion: segment.TableVersion, Fragments: []uint32{}, Files: []F{},
		IndexVersion: segment.IndexVersion, DetailsURL: segment.DetailsURL, Details: append([]byte{}, segment.Details...),
		CreatedAt: segment.CreatedAt.UTC(), BaseID: segment.BaseID, Stamps: []string{}, StampedAt: table.Version(),
	}
	if len(segment.FieldIDs) > 0 {
		column, _ := table.ColumnByID(segment.FieldIDs[0])
		s.FieldID, s.Column = segment.FieldIDs[0], column.Path
	}
	if segment.Fragments != nil {
		for id := range roaring.Values(segment.Fragments) {
			if _, exists := table.Fragment(id); exists {
				s.Fragments, s.Stamps = append(s.Fragments, id), append(s.Stamps, indexmeta.Stamp(table, id, s.FieldID))
			}
		}
	}
	s.Rows = indexmeta.LiveRows(table, s.Fragments)
	for _, file := range segment.Files {
		s.Files = append(s.Files, F(file))
	}
	return s
}

// Metadata returns the segment as a table records it.
func (s Segment[F]) Metadata() lance.IndexSegment {
	m := lance.IndexSegment{
		UUID: s.UUID, Name: s.Name, FieldIDs: []int32{s.FieldID}, TableVersion: s.DatasetVersion,
		Fragments: roaring.BitmapOf(s.Fragments...), DetailsURL: s.DetailsURL, Details: s.Details,
		IndexVersion: s.IndexVersion, CreatedAt: s.CreatedAt, BaseID: s.BaseID,
	}
	for _, file := range s.Files {
		m.Files = append(m.Files, lance.IndexFile(file))
	}
	return m
}
