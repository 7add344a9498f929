package schema

import "github.com/lancebeam/lancebeam/internal/lancefile"

// StoredIDs returns the field that each column holds in a file that this module
// writes: every field in 2.0, and later only the leaves.
func (s *Schema) StoredIDs(version lancefile.Version) (ids []int32) {
	for f := range s.All() {
		if len(f.Children) == 0 || version == lancefile.V20 {
			ids = append(ids, f.ID)
		}
	}
	return ids
}
