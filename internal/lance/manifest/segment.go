package manifest

import (
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// IndexSegment describes one folder of index files. An index is all the
// segments of one name, which cover different fragments.
type IndexSegment struct {
	UUID     string
	Name     string
	FieldIDs []int32
	// TableVersion is the version that the segment was built from.
	TableVersion uint64
	// Fragments may include some that have been deleted since.
	Fragments *roaring.Bitmap
	// DetailsURL names the kind of index, such as /lance.table.BTreeIndexDetails.
	// Old releases left it out.
	DetailsURL   string
	Details      []byte
	IndexVersion int32
	CreatedAt    time.Time
	// Files is empty where the writer did not list them.
	Files []IndexFile
	// BaseID is set if the files are in one of the table's base paths.
	BaseID *uint32
}

// IndexFile is a file in a segment's folder.
type IndexFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// DetailsName returns the name of the details' message without its package, in
// which releases of Lance have differed.
func (s IndexSegment) DetailsName() string {
	return s.DetailsURL[strings.LastIndexByte(s.DetailsURL, '.')+1:]
}
