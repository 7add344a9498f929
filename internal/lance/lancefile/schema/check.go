package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a worker's image may have no zones
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

const primaryKey = "lance-schema:unenforced-primary-key"

// systemNames are the columns that Lance adds to scans.
var systemNames = []string{"_rowid", "_rowaddr", "_rowoffset", "_row_created_at_version", "_row_last_updated_at_version"}

// IsSetting reports whether a key of a field's metadata tells Lance, or a file's
// reader, how to treat the field in the table or file that it came from.
func IsSetting(key string) bool {
	return key == "packed" || key == "PARQUET:field_id" || strings.HasPrefix(key, "lance-") || strings.HasPrefix(key, "lance:")
}

// CheckNew refuses the names, types and metadata with which stock Lance could not
// read a table, or write to it.
func (s *Schema) CheckNew() error {
	if err := checkEncoded(s.Metadata); err != nil {
		return err
	}
	for _, f := range s.Fields {
		switch {
		case f.Name == "" || strings.ContainsAny(f.Name, ".`"):
			return fmt.Errorf("a column cannot be called %q: Lance takes no name that is empty, or has a dot or a backtick", f.Name)
		case slices.Contains(systemNames, f.Name):
			return fmt.Errorf("a column cannot be called %q: the name is reserved", f.Name)
		}
		if err := f.checkNew(true); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return nil
}

// checkNew is told whether every row has exactly one of f's parent.
func (f *Field) checkNew(required bool) error {
	if !utf8.ValidString(f.Name) || strings.ContainsRune(f.Name, 0) {
		return errors.New("a name must be UTF-8, without NUL characters")
	}
	required = required && !f.Nullable
	if f.inPrimaryKey() && (!required || len(f.Children) > 0) {
		return errors.New("a primary key cannot allow nulls, have parts or lie in a list")
	}
	if scheme, ok := f.Metadata["lance-encoding:compression"]; ok && !slices.Contains([]string{"none", "fsst", "lz4", "zstd"}, scheme) {
		return fmt.Errorf("there is no compression %q in Lance", scheme)
	}
	if layout, ok := f.Metadata["lance-encoding:structural-encoding"]; ok && !slices.Contains([]string{"miniblock", "fullzip", "sparse"}, strings.ToLower(layout)) {
		return fmt.Errorf("there is no structural encoding %q in Lance", layout)
	}
	if name := f.Metadata[extensionKey]; !extensionFits(name, f.Metadata["ARROW:extension:metadata"], f.Type) {
		return fmt.Errorf("its metadata names the extension type %s, but does not describe one that is stored as %s", name, f.Type)
	}
	if err := errors.Join(checkEncoded(f.Metadata), checkType(f.Type)); err != nil {
		return err
	}
	for _, child := range f.Children {
		if err := child.checkNew(required && f.Type.ID() == arrow.STRUCT); err != nil {
			return fmt.Errorf("field %q: %w", child.Name, err)
		}
	}
	return nil
}

func (f *Field) inPrimaryKey() bool {
	_, err := strconv.ParseUint(f.Metadata[primaryKey+":position"], 10, 32)
	return err == nil || f.isOn(primaryKey)
}

func checkEncoded(metadata map[string]string) error {
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("the metadata %q is not UTF-8", key)
		}
	}
	return nil
}

// checkType looks at the parameters that are spelled in a type's own name.
func checkType(t arrow.DataType) error {
	switch t := t.(type) {
	case *arrow.FixedSizeListType:
		return checkType(t.Elem())
	case *arrow.DictionaryType:
		// Lance cuts the name of a dictionary's type at every colon.
		if strings.Contains(leafName(t.ValueType), ":") {
			return fmt.Errorf("a dictionary of %s cannot be read by Lance", t.ValueType)
		}
	case arrow.DecimalType:
		most := map[arrow.Type]int32{arrow.DECIMAL128: 38, arrow.DECIMAL256: 76}[t.ID()]
		if precision, scale := t.GetPrecision(), t.GetScale(); precision < 1 || precision > most || scale > precision || scale < -most {
			return fmt.Errorf("type %s needs a precision from 1 to %d, and a scale from -%[2]d up to the precision", t, most)
		}
	case *arrow.TimestampType:
		if _, err := time.LoadLocation(t.TimeZone); (err != nil || t.TimeZone == "Local") && !zoneOffset.MatchString(t.TimeZone) {
			return fmt.Errorf("time zone %q is neither a name such as Europe/Paris nor an offset such as +01:00", t.TimeZone)
		}
	}
	return nil
}

var zoneOffset = regexp.MustCompile(`^[+-]([01]\d|2[0-3])(:?[0-5]\d)?$`)

// extensionFits judges the extension types that pylance knows, since it cannot
// open a table in which one is malformed. It takes any other for its storage type.
func extensionFits(name, parameters string, t arrow.DataType) bool {
	isBytes := func(width int) bool { return arrow.TypeEqual(t, &arrow.FixedSizeBinaryType{ByteWidth: width}) }
	var described struct {
		Shape  []int32
		Type   *string `json:"type_name"`
		Vendor *string `json:"vendor_name"`
	}
	isJSON := json.Unmarshal([]byte(parameters), &described) == nil
	switch name {
	case "arrow.uuid":
		return isBytes(16) && parameters == ""
	case "arrow.bool8":
		return t.ID() == arrow.INT8 && parameters == ""
	case "arrow.opaque":
		return isJSON && described.Type != nil && described.Vendor != nil
	case "arrow.fixed_shape_tensor", "lance.arrow.fixed_shape_image_tensor":
		items := 1.0
		for _, size := range described.Shape {
			items *= float64(max(size, 0))
		}
		list, ok := t.(*arrow.FixedSizeListType)
		return ok && isJSON && described.Shape != nil && items == float64(list.Len())
	case "arrow.variable_shape_tensor":
		parts, ok := t.(*arrow.StructType)
		return ok && parts.NumFields() == 2 && parts.Field(0).Type.ID() == arrow.LIST && parts.Field(1).Type.ID() == arrow.FIXED_SIZE_LIST
	case "lance.json":
		return t.ID() == arrow.LARGE_BINARY
	case bfloat16:
		return isBytes(2)
	case "lance.arrow.image_uri":
		return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING
	case "lance.arrow.encoded_image":
		return t.ID() == arrow.BINARY || t.ID() == arrow.LARGE_BINARY
	}
	return true
}
