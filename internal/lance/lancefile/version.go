// Package lancefile holds what readers and writers of Lance files share: the
// file versions, and ranges of rows.
package lancefile

import "fmt"

// Version is a Lance file version, as a manifest spells it.
type Version string

// The versions that can be read. All but Legacy can be written.
const (
	Legacy Version = "0.1"
	V20    Version = "2.0"
	V21    Version = "2.1"
	V22    Version = "2.2"
)

// VersionOf interprets the numbers in a footer or in a manifest's file entry.
func VersionOf(major, minor uint32) (Version, error) {
	switch [2]uint32{major, minor} {
	case [2]uint32{0, 0}, [2]uint32{0, 1}, [2]uint32{0, 2}:
		return Legacy, nil
	case [2]uint32{0, 3}, [2]uint32{2, 0}:
		return V20, nil
	case [2]uint32{2, 1}:
		return V21, nil
	case [2]uint32{2, 2}:
		return V22, nil
	}
	return "", fmt.Errorf("file version %d.%d is not supported (0.1, 2.0, 2.1 and 2.2 are)", major, minor)
}

// CheckWritable refuses a version that cannot be written.
func (v Version) CheckWritable() error {
	if v != V20 && v != V21 && v != V22 {
		return fmt.Errorf("file version %q cannot be written (2.0, 2.1 and 2.2 can)", v)
	}
	return nil
}

// ManifestNumbers returns the numbers that a manifest's file entry gives for v.
func (v Version) ManifestNumbers() (major, minor uint32) {
	return uint32(v[0] - '0'), uint32(v[2] - '0')
}

// Range is the rows from Start up to but not including End.
type Range struct {
	Start, End int64
}

// Len returns the number of rows in r.
func (r Range) Len() int64 { return r.End - r.Start }
