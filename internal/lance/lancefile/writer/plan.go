package writer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// column is one column of the file: a leaf of the schema, or in 2.0 any field.
type column struct {
	name string
	// top is the index of the top-level field, and path leads from it to the column.
	top   int
	path  []step
	shape *shape
	// unnested is set in 2.0, where parents record their own nulls and lengths.
	unnested bool

	// compression is what the field's metadata asks for.
	compression compression

	staged *stage
	text   textModel
	pages  []*filepb.Page
	rows   int64 // the top-level rows in pages
	// dictionaryItems sums the sizes of the pages' Arrow dictionaries.
	dictionaryItems int
}

func (c *column) maxRep() uint16 { return c.path[0].rep }

// step is one field on the way to a column.
type step struct {
	field *schema.Field
	// child is the field's index in its parent.
	child int
	// list is set for a list or map that the path passes through.
	list bool
	// rep is the number of lists from here down: the repetition level that starts
	// one of this field's values.
	rep uint16
	// null is the definition level of a null here. An empty list has the next.
	null uint16
}

type kind uint8

const (
	fixed kind = iota
	variable
	booleans
	nulls
	// Only 2.0 has columns for parents.
	structs
	listLengths
)

// shape is how a column's values lie in memory.
type shape struct {
	kind kind
	// itemSize is the bytes of a scalar, or of a variable one's offset. A boolean
	// takes one byte until it is encoded.
	itemSize int
	// dims holds the sizes of the fixed-size lists around the scalar, outermost first.
	dims []int
	// size is the bytes of a whole value that is not variable.
	size int
	text bool
	// keys is the index type of an Arrow dictionary, and dictionary the shape of its values.
	// The column's own values are then 4-byte numbers of the stage's dictionary items.
	keys       arrow.FixedWidthDataType
	dictionary *shape
	// members are those of a packed struct. blobs says that it describes blobs of the first generation.
	members []*shape
	blobs   bool
}

func planColumns(s *schema.Schema, version lancefile.Version) ([]*column, error) {
	if err := version.CheckWritable(); err != nil {
		return nil, err
	}
	if len(s.Fields) == 0 {
		return nil, errors.New("a file needs at least one column")
	}
	p := planner{version: version}
	for i, f := range s.Fields {
		if err := f.Check(); err != nil {
			return nil, err
		}
		if err := p.add(nil, f, i, f.Name); err != nil {
			return nil, err
		}
	}
	return p.columns, nil
}

type planner struct {
	version lancefile.Version
	columns []*column
}

func (p *planner) add(parents []step, f *schema.Field, child int, name string) error {
	path := append(slices.Clone(parents), step{field: f, child: child})
	sh, err := shapeOf(f)
	if packed := packedType(f); packed != nil {
		if sh, err = packedShape(packed, p.version); err == nil {
			sh.blobs = f.BlobType() == schema.BlobV1Type
		}
	}
	if err == nil {
		err = p.check(f, parents)
	}
	if err != nil {
		return fmt.Errorf("column %q: %w", name, err)
	}
	if f.IsLeaf() || p.version == lancefile.V20 {
		c := &column{name: name, top: path[0].child, path: slices.Clone(path), shape: sh, unnested: p.version == lancefile.V20}
		c.compression = compressionOf(path)
		c.numberLevels()
		p.columns = append(p.columns, c)
	}
	if f.IsLeaf() {
		return nil
	}
	path[len(parents)].list = sh.kind == listLengths
	for i, part := range f.Children {
		if err := p.add(path, part, i, name+"."+part.Name); err != nil {
			return err
		}
	}
	return nil
}

// packedType returns the struct whose members share a field's column, if there is one.
func packedType(f *schema.Field) *arrow.StructType {
	if t, isStruct := storage(f.Type).(*arrow.StructType); isStruct && f.MarkedPacked() && f.BlobType() == nil {
		return t
	}
	return f.BlobType()
}

// check refuses a field that the file cannot hold.
func (p *planner) check(f *schema.Field, parents []step) error {
	inList := slices.ContainsFunc(parents, func(s step) bool { return s.list })
	switch blob := f.BlobType(); {
	case blob == nil && f.MarkedBlob():
		return fmt.Errorf("a blob of type %s cannot be written", f.Type)
	case blob == schema.BlobV1Type && inList:
		return errors.New("blobs of the first generation cannot be written inside a list")
	case f.Type.ID() == arrow.STRUCT && len(f.Children) == 0:
		return errors.New("a struct without fields cannot be written")
	case f.Type.ID() == arrow.MAP && p.version != lancefile.V22:
		return fmt.Errorf("file version %s cannot hold a map; 2.2 can", p.version)
	case f.Type.ID() == arrow.FIXED_SIZE_LIST && len(f.Children) > 0:
		return errors.New("a fixed-size list of structs cannot be written, because Lance cannot read one beside other columns")
	}
	return nil
}

// numberLevels gives every case a definition level, innermost first. A page
// later drops those that it does not use.
func (c *column) numberLevels() {
	var rep, def uint16
	for i := len(c.path) - 1; i >= 0; i-- {
		s := &c.path[i]
		def++
		s.null = def
		if s.list && !c.unnested {
			rep, def = rep+1, def+1
		}
		s.rep = rep
	}
}

func shapeOf(f *schema.Field) (*shape, error) {
	switch {
	case f.Type.ID() == arrow.STRUCT:
		return &shape{kind: structs}, nil
	case len(f.Children) > 0:
		return &shape{kind: listLengths, itemSize: 8, size: 8}, nil
	}
	d, ok := storage(f.Type).(*arrow.DictionaryType)
	if !ok {
		return valueShape(f.Type)
	}
	items, err := valueShape(d.ValueType)
	if err != nil || items.kind != fixed && items.kind != variable || items.dims != nil {
		return nil, fmt.Errorf("type %s cannot be written", f.Type)
	}
	return &shape{itemSize: 4, size: 4, keys: d.IndexType.(arrow.FixedWidthDataType), dictionary: items}, nil
}

func valueShape(declared arrow.DataType) (*shape, error) {
	sh, t, items := new(shape), storage(declared), 1
	for t.ID() == arrow.FIXED_SIZE_LIST && items <= maxRowSize {
		list := t.(*arrow.FixedSizeListType)
		sh.dims, items, t = append(sh.dims, int(list.Len())), items*int(list.Len()), storage(list.Elem())
	}
	scalar, isFixed := t.(arrow.FixedWidthDataType)
	switch {
	case t.ID() == arrow.NULL && sh.dims == nil:
		return &shape{kind: nulls}, nil
	case arrow.IsBaseBinary(t.ID()) && sh.dims == nil:
		sh.kind, sh.itemSize, sh.text = variable, 4, t.(arrow.BinaryDataType).IsUtf8()
		if arrow.IsLargeBinaryLike(t.ID()) {
			sh.itemSize = 8
		}
		return sh, nil
	case t.ID() == arrow.BOOL:
		sh.kind, sh.itemSize = booleans, 1
	case isFixed && t.ID() != arrow.DICTIONARY:
		sh.itemSize = scalar.BitWidth() / 8
	}
	if sh.size = min(items, maxRowSize+1) * sh.itemSize; sh.size <= 0 || sh.size > maxRowSize {
		return nil, fmt.Errorf("type %s cannot be written", declared)
	}
	return sh, nil
}

func storage(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

func checkBatch(want *schema.Schema, got *arrow.Schema) error {
	if got.NumFields() != len(want.Fields) {
		return fmt.Errorf("a batch has %d columns, and the file has %d", got.NumFields(), len(want.Fields))
	}
	for i, f := range want.Fields {
		if t := got.Field(i).Type; !SameValues(f.Described().Type, t) {
			return fmt.Errorf("column %q: a batch has type %s, and the file has %s", f.Name, t, f.Type)
		}
	}
	return nil
}

// SameValues compares types without the metadata, nullability and item names
// that a Lance schema may have changed.
func SameValues(a, b arrow.DataType) bool {
	a, b = storage(a), storage(b)
	if a.ID() != b.ID() {
		return false
	}
	switch a := a.(type) {
	case *arrow.DictionaryType:
		b := b.(*arrow.DictionaryType)
		return SameValues(a.IndexType, b.IndexType) && SameValues(a.ValueType, b.ValueType)
	case *arrow.FixedSizeListType:
		b := b.(*arrow.FixedSizeListType)
		return a.Len() == b.Len() && SameValues(a.Elem(), b.Elem())
	case arrow.NestedType:
		return slices.EqualFunc(a.Fields(), b.(arrow.NestedType).Fields(), func(x, y arrow.Field) bool {
			return SameValues(x.Type, y.Type) && (a.ID() != arrow.STRUCT || x.Name == y.Name)
		})
	}
	return arrow.TypeEqual(a, b)
}
