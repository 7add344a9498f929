package reader

import (
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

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
