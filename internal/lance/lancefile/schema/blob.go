package schema

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
)

// BlobV1Type describes a blob of the first generation, which lies in the same file.
var BlobV1Type = arrow.StructOf(
	arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
)

// BlobV2Type describes a blob of the second generation, which may lie elsewhere.
var BlobV2Type = arrow.StructOf(
	arrow.Field{Name: "kind", Type: arrow.PrimitiveTypes.Uint8},
	arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "blob_id", Type: arrow.PrimitiveTypes.Uint32},
	arrow.Field{Name: "blob_uri", Type: arrow.BinaryTypes.String},
)

// BlobType returns the type of a field's blob descriptors, or nil if it has none.
func (f *Field) BlobType() *arrow.StructType {
	_, marked := f.Metadata[BlobKey]
	switch id := f.Type.ID(); {
	case id == arrow.STRUCT && f.MarkedBlobV2():
		return BlobV2Type
	case !marked:
	case id == arrow.LARGE_BINARY || id == arrow.STRUCT && len(f.Children) == BlobV1Type.NumFields():
		return BlobV1Type
	case id == arrow.STRUCT:
		return BlobV2Type
	}
	return nil
}

// Described returns a field as a 2.x file yields it, and as a scan in stock Lance
// does: with each blob replaced by a struct that says where its bytes are.
func (f *Field) Described() *Field {
	if t := f.BlobType(); t != nil {
		return f.descriptor(t)
	}
	children, changed := make([]*Field, len(f.Children)), false
	for i, child := range f.Children {
		children[i] = child.Described()
		changed = changed || children[i] != child
	}
	if !changed {
		return f
	}
	return f.WithChildren(children...)
}

func (f *Field) descriptor(t *arrow.StructType) *Field {
	described := *f
	described.Type, described.Children, described.Metadata = t, nil, maps.Clone(f.Metadata)
	if t == BlobV2Type {
		described.Metadata = map[string]string{BlobKey: "true", PackedKey: "true"}
	}
	for _, member := range t.Fields() {
		described.Children = append(described.Children, &Field{ID: -1, Name: member.Name, Type: member.Type, Nullable: member.Nullable})
	}
	return &described
}

// IsBlob reports whether a column's metadata or extension type makes it a blob of either generation.
func IsBlob(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue(extensionKey)
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		name = extension.ExtensionName()
	}
	return name == blobV2Extension || f.Metadata.FindKey(BlobKey) >= 0
}

// BlobBytes returns the field that holds a blob column's contents. It is also the first generation's own.
func BlobBytes(f arrow.Field) arrow.Field {
	return withBlobMark(f, arrow.BinaryTypes.LargeBinary, map[string]string{BlobKey: "true"})
}

// BlobV2 returns a column of the second generation, which file version 2.2 has in place of the first.
func BlobV2(f arrow.Field) arrow.Field {
	return withBlobMark(f, arrow.StructOf(
		arrow.Field{Name: "data", Type: arrow.BinaryTypes.LargeBinary, Nullable: true},
		arrow.Field{Name: "uri", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
		arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	), map[string]string{extensionKey: blobV2Extension, "ARROW:extension:metadata": ""})
}

func withBlobMark(f arrow.Field, t arrow.DataType, mark map[string]string) arrow.Field {
	metadata := f.Metadata.ToMap()
	for _, key := range []string{BlobKey, PackedKey, extensionKey, "ARROW:extension:metadata"} {
		delete(metadata, key)
	}
	maps.Copy(metadata, mark)
	f.Type, f.Metadata = t, arrow.MetadataFrom(metadata)
	return f
}
