// Package splits turns a filtered scan of a Lance table into pieces of even size
// that can be read anywhere.
//
// [Plan] asks the table's indexes which rows the filter may keep, and packs them
// into splits. A [Split] is a plain value that goes to JSON or bytes and back.
// [Split.Read] needs nothing but the table's data files.
package splits

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance"
)

const (
	// A format is added whenever older code could misread a newer split, and a split has
	// the lowest that serves. The second has the same fields, and filters whose meaning
	// changed with Lance 15.
	firstFormat, revisedFormat = 1, 2
	// maxSize is the most bytes that a split may take, as JSON or in binary.
	maxSize = 256 << 20
)

// Split is some rows and columns of one version of a table. It holds no secret.
// As JSON or in binary it takes at most 256 MiB.
type Split struct {
	// Format is the version of this description.
	Format  int    `json:"format"`
	Table   string `json:"table"`
	Version uint64 `json:"version"`
	// Rows counts the rows that are read, before any filter. Bytes estimates
	// what they take in the data files.
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	Columns []string `json:"columns"`
	// Scans are read in order.
	Scans          []Scan            `json:"scans"`
	StorageOptions map[string]string `json:"storage_options,omitempty"`
	// Manifest is opaque. It says where the fragments' files are, so that a
	// reader need not open the table's own.
	Manifest []byte `json:"manifest,omitempty"`
}

// Scan is fragments whose rows have the same test left to pass.
type Scan struct {
	// Filter is the SQL that indexes did not answer. It is empty if all rows count.
	Filter    string     `json:"filter,omitempty"`
	Fragments []Fragment `json:"fragments"`
}

// Fragment is some live rows of one fragment. [Fragment.RowRanges] returns them.
type Fragment struct {
	ID uint32 `json:"id"`
	// Ranges are pairs of physical offsets: the first row, and the one after the last.
	Ranges [][]int64 `json:"ranges,omitempty"`
	// Packed takes the place of many ranges. It is a zlib stream of unsigned
	// LEB128 numbers: for all ranges the gap before each, and then all lengths.
	Packed []byte `json:"packed,omitempty"`
}

// plainSplit has a split's fields without its methods.
type plainSplit Split

// MarshalJSON returns the split as one line. A filter's < and > stay readable.
func (s Split) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(plainSplit(s)); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), checkSize(out.Len())
}

// UnmarshalJSON refuses what is not a whole and consistent split.
func (s *Split) UnmarshalJSON(data []byte) error {
	if err := s.decode(data); err != nil {
		return err
	}
	return s.check()
}

func (s *Split) decode(data []byte) error {
	if err := checkSize(len(data)); err != nil {
		return err
	}
	*s = Split{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode((*plainSplit)(s))
	var wrongType *json.UnmarshalTypeError
	switch {
	case s.Format > revisedFormat:
		return s.checkFormat()
	case errors.As(err, &wrongType) && wrongType.Field != "":
		return fmt.Errorf("not a split: its field %q cannot be a %.40s", wrongType.Field, wrongType.Value)
	case errors.As(err, &wrongType):
		return fmt.Errorf("not a split, but a JSON %s", wrongType.Value)
	case err != nil:
		return fmt.Errorf("not a split: %w", err)
	}
	return nil
}

func checkSize(size int) error {
	if size > maxSize {
		return fmt.Errorf("a split takes more than the limit of %d MiB", maxSize>>20)
	}
	return nil
}

func (s *Split) checkFormat() error {
	switch s.Format {
	case firstFormat, revisedFormat:
		return nil
	case 0:
		return errors.New(`not a split: it has no "format"`)
	}
	return fmt.Errorf("the split has format %d, and this release reads formats %d and %d", s.Format, firstFormat, revisedFormat)
}

func (s *Split) check() error {
	if err := s.checkFormat(); err != nil {
		return err
	}
	if err := s.checkContent(); err != nil {
		return fmt.Errorf("the split is damaged: %w", err)
	}
	return nil
}

func (s *Split) checkContent() error {
	for _, field := range []struct {
		name string
		size int
	}{{"table", len(s.Table)}, {"columns", len(s.Columns)}, {"scans", len(s.Scans)}, {"manifest", len(s.Manifest)}} {
		if field.size == 0 {
			return fmt.Errorf("it has no %q", field.name)
		}
	}
	var rows int64
	var count int
	for _, scan := range s.Scans {
		for _, fragment := range scan.Fragments {
			ranges, err := fragment.RowRanges()
			if err != nil {
				return err
			}
			if count += len(ranges); count > maxRanges {
				return errTooManyRanges
			}
			for _, r := range ranges {
				rows += r.End - r.Start
			}
		}
	}
	if rows != s.Rows {
		return fmt.Errorf(`its ranges hold %d rows, and its "rows" says %d`, rows, s.Rows)
	}
	return nil
}

// excerptFormat is the form of the manifest in a split of either format.
const excerptFormat = 1

func (s *Split) excerpt() (lance.Excerpt, error) {
	manifest, err := inflate(s.Manifest, maxSize)
	if err != nil {
		return lance.Excerpt{}, fmt.Errorf("the split is damaged: its manifest: %w", err)
	}
	return lance.Excerpt{Format: excerptFormat, URI: s.Table, StorageOptions: s.StorageOptions, Version: s.Version, Manifest: manifest}, nil
}

// magic starts the binary form. Then come chunks, each a LEB128 length and that
// many bytes: the JSON without its binary fields as a zlib stream, the manifest,
// and every fragment's packed ranges.
const magic = "LBS1"

// MarshalBinary returns a more compact form than JSON.
func (s Split) MarshalBinary() ([]byte, error) {
	s.Scans = slices.Clone(s.Scans)
	for i := range s.Scans {
		s.Scans[i].Fragments = slices.Clone(s.Scans[i].Fragments)
	}
	var chunks [][]byte
	for _, field := range s.binaryFields() {
		chunks, *field = append(chunks, *field), nil
	}
	head, err := s.MarshalJSON()
	if err != nil {
		return nil, err
	}
	out := []byte(magic)
	for _, chunk := range slices.Insert(chunks, 0, deflate(head)) {
		out = append(binary.AppendUvarint(out, uint64(len(chunk))), chunk...)
	}
	return out, checkSize(len(out))
}

// UnmarshalBinary undoes [Split.MarshalBinary].
func (s *Split) UnmarshalBinary(data []byte) error {
	if err := checkSize(len(data)); err != nil {
		return err
	}
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return errors.New("not a split in binary form")
	}
	next := func() []byte {
		size, n := binary.Uvarint(rest)
		if ok = ok && n > 0 && size <= uint64(len(rest)-n); !ok {
			return nil
		}
		chunk := rest[n:][:size]
		rest = rest[n+len(chunk):]
		return append([]byte(nil), chunk...)
	}
	head, err := inflate(next(), maxSize)
	if err != nil {
		return fmt.Errorf("the split is damaged: %w", err)
	}
	if err := s.decode(head); err != nil {
		return err
	}
	for _, field := range s.binaryFields() {
		*field = next()
	}
	if !ok || len(rest) > 0 {
		return errors.New("the split is damaged: it has the wrong length")
	}
	return s.check()
}

func (s *Split) binaryFields() []*[]byte {
	fields := []*[]byte{&s.Manifest}
	for _, scan := range s.Scans {
		for i := range scan.Fragments {
			fields = append(fields, &scan.Fragments[i].Packed)
		}
	}
	return fields
}
