package schema

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
)

// The keys of the metadata that changes how a field is stored.
const (
	BlobKey   = "lance-encoding:blob"
	PackedKey = "lance-encoding:packed"
)

// MarkedPacked reports whether f's metadata asks for its members to share a column.
func (f *Field) MarkedPacked() bool { return f.isOn("packed") || f.isOn(PackedKey) }

func (f *Field) isOn(key string) bool {
	return slices.Contains([]string{"1", "true", "on", "yes", "y"}, strings.ToLower(f.Metadata[key]))
}

const blobV2Extension = "lance.blob.v2"

// MarkedBlob reports whether f's metadata makes it a blob of either generation.
func (f *Field) MarkedBlob() bool {
	_, marked := f.Metadata[BlobKey]
	return marked || f.MarkedBlobV2()
}

// MarkedBlobV2 reports whether f has the extension type of second-generation blobs.
func (f *Field) MarkedBlobV2() bool { return f.Metadata[extensionKey] == blobV2Extension }

// IsLeaf reports whether none of f's children has a column of its own.
func (f *Field) IsLeaf() bool {
	return len(f.Children) == 0 || f.Type.ID() == arrow.STRUCT && (f.MarkedPacked() || f.BlobType() != nil)
}

// StoredIDs returns the field that each column holds in a file that this module
// writes: every field down to the leaves in 2.0, and later only the leaves.
func (s *Schema) StoredIDs(version lancefile.Version) []int32 { return storedIDs(s.Fields, version) }

func storedIDs(fields []*Field, version lancefile.Version) (ids []int32) {
	for _, f := range fields {
		if f.IsLeaf() || version == lancefile.V20 {
			ids = append(ids, f.ID)
		}
		if !f.IsLeaf() {
			ids = append(ids, storedIDs(f.Children, version)...)
		}
	}
	return ids
}
