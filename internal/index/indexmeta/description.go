package indexmeta

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// segmentFormat rises whenever older code could misread a newer description.
const segmentFormat = 1

// Segment describes a segment's files and what they were built from. It is all
// that a merge or a commit needs, and goes to JSON or bytes and back.
type Segment struct {
	// Format is the version of this description.
	Format int    `json:"format"`
	UUID   string `json:"uuid"`
	// Name is the one that the segment was built under. A commit gives its own.
	Name    string `json:"name"`
	Type    string `json:"type"`
	Column  string `json:"column"`
	FieldID int32  `json:"field_id"`
	// DatasetVersion is the table version that the segment was built from.
	DatasetVersion uint64   `json:"dataset_version"`
	Fragments      []uint32 `json:"fragments"`
	// Rows counts the live rows of Fragments.
	Rows  int64             `json:"rows"`
	Files []lance.IndexFile `json:"files"`

	// The fields below are stored in the table as they are.
	IndexVersion int32     `json:"index_version"`
	DetailsURL   string    `json:"details_url"`
	Details      []byte    `json:"details"`
	CreatedAt    time.Time `json:"created_at"`
	BaseID       *uint32   `json:"base_id,omitempty"`

	// Stamps record each fragment's data as of the version StampedAt, so that a
	// change can be noticed. They are opaque.
	Stamps    []string `json:"stamps"`
	StampedAt uint64   `json:"stamped_at"`
}

// Bytes returns the size of the segment's files.
func (s Segment) Bytes() (size int64) {
	for _, file := range s.Files {
		size += file.Size
	}
	return size
}

// MarshalBinary returns the segment as JSON.
func (s Segment) MarshalBinary() ([]byte, error) { return json.Marshal(s) }

// UnmarshalBinary undoes [Segment.MarshalBinary].
func (s *Segment) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, s) }

// UnmarshalJSON refuses anything but a segment in a format that it knows.
func (s *Segment) UnmarshalJSON(data []byte) error {
	type fields Segment
	var read fields
	err := json.Unmarshal(data, &read)
	if read.Format > segmentFormat {
		return fmt.Errorf("the segment has format %d, and this release reads up to %d: upgrade it", read.Format, segmentFormat)
	}
	if err != nil {
		return fmt.Errorf("not a segment: %w", err)
	}
	*s = Segment(read)
	return CheckDescription(*s)
}

// CheckDescription refuses a segment that was edited or damaged.
func CheckDescription(s Segment) error {
	switch {
	case s.Format < 1:
		return errors.New("not a segment: it has no format")
	case len(s.UUID) != 36 || uuid.Validate(s.UUID) != nil:
		return fmt.Errorf("the segment's uuid %q is not a UUID", s.UUID)
	case len(s.Stamps) != len(s.Fragments):
		return fmt.Errorf("segment %s has %d fragments and %d stamps: it was edited or damaged", s.UUID, len(s.Fragments), len(s.Stamps))
	}
	return nil
}

// Describe returns the description of a segment that is right for the given
// version of its table, such as one that [lance.Table.Indexes] returned.
func Describe(table *lance.Table, segment lance.IndexSegment) Segment {
	s := Segment{
		Format: segmentFormat, UUID: segment.UUID, Name: segment.Name, Type: registry.NameOf(segment), FieldID: -1,
		DatasetVersion: segment.TableVersion, Fragments: []uint32{}, Files: append([]lance.IndexFile{}, segment.Files...),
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
				s.Fragments, s.Stamps = append(s.Fragments, id), append(s.Stamps, stamp(table, id, s.FieldID))
			}
		}
	}
	s.Rows = LiveRows(table, s.Fragments)
	return s
}

// Metadata returns the segment as a table records it.
func Metadata(s Segment) lance.IndexSegment {
	return lance.IndexSegment{
		UUID: s.UUID, Name: s.Name, FieldIDs: []int32{s.FieldID}, TableVersion: s.DatasetVersion,
		Fragments: roaring.BitmapOf(s.Fragments...), DetailsURL: s.DetailsURL, Details: s.Details,
		IndexVersion: s.IndexVersion, CreatedAt: s.CreatedAt, BaseID: s.BaseID, Files: s.Files,
	}
}
