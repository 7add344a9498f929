package index

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/index/descriptor"
)

// described gives a [Segment] the methods that are not public.
type described = descriptor.Segment[File]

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
	Rows  int64  `json:"rows"`
	Files []File `json:"files"`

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

// File is a file in a segment's folder.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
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
	if read.Format > descriptor.Format {
		return fmt.Errorf("the segment has format %d, and this release reads up to %d: upgrade it", read.Format, descriptor.Format)
	}
	if err != nil {
		return fmt.Errorf("not a segment: %w", err)
	}
	*s = Segment(read)
	return s.check()
}

func (s Segment) check() error {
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
