package reader

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// blobType returns the type of a field's blob descriptors, or nil if it has none.
func blobType(field *schema.Field) *arrow.StructType {
	_, marked := field.Metadata[schema.BlobKey]
	switch id := field.Type.ID(); {
	case id == arrow.STRUCT && field.MarkedBlobV2():
		return column.BlobV2Type
	case !marked:
	case id == arrow.LARGE_BINARY || id == arrow.STRUCT && len(field.Children) == column.BlobType.NumFields():
		return column.BlobType
	case id == arrow.STRUCT:
		return column.BlobV2Type
	}
	return nil
}

// Described returns a field as a 2.x file yields it, and as a scan in stock Lance
// does: with each blob replaced by a struct that says where its bytes are.
func Described(field *schema.Field) *schema.Field {
	if t := blobType(field); t != nil {
		return descriptorField(field, t)
	}
	children, changed := make([]*schema.Field, len(field.Children)), false
	for i, child := range field.Children {
		children[i] = Described(child)
		changed = changed || children[i] != child
	}
	if !changed {
		return field
	}
	return field.WithChildren(children...)
}

func descriptorField(field *schema.Field, t *arrow.StructType) *schema.Field {
	described := *field
	described.Type, described.Children, described.Metadata = t, nil, maps.Clone(field.Metadata)
	if t == column.BlobV2Type {
		described.Metadata = map[string]string{schema.BlobKey: "true", schema.PackedKey: "true"}
	}
	for _, member := range t.Fields() {
		described.Children = append(described.Children, &schema.Field{ID: -1, Name: member.Name, Type: member.Type, Nullable: member.Nullable})
	}
	return &described
}

// withoutDescriptorMembers drops the members that follow a blob in a file's own
// schema. The writer gives them neither ids nor a parent, so they would pass for columns.
func withoutDescriptorMembers(fields []*filepb.Field) (kept []*filepb.Field) {
	afterBlob := false
	for _, field := range fields {
		if !afterBlob || field.Id != -1 {
			_, afterBlob = field.Metadata[schema.BlobKey]
			kept = append(kept, field)
		}
	}
	return kept
}
