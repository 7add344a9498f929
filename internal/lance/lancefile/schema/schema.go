// Package schema converts between Lance's schemas and Arrow's.
//
// Lance stores a schema as a flat list of fields, parents before children. Each
// has an id that outlives renames, and a type spelled as a string. Structs,
// lists, maps and fixed-size lists of structs have child fields; a list's one
// child is its item, and a map's is the struct of key and value. Any other
// fixed-size list is a leaf, with the item type inside its own string.
package schema

import (
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// MaxDepth is how deeply types may nest.
const MaxDepth = 64

const extensionKey = "ARROW:extension:name"

var errTooDeep = fmt.Errorf("types nest more than %d deep", MaxDepth)

// Field is a column, or a part of one. Treat it as immutable.
type Field struct {
	ID   int32
	Name string
	// Type is never an Arrow extension type: it is the storage type, and Metadata
	// names the extension. It is null where [Field.Check] fails.
	Type     arrow.DataType
	Nullable bool
	Metadata map[string]string
	Children []*Field
	// Proto is the field as stored, with whatever this package does not interpret.
	Proto *filepb.Field

	unknown error
}

// Schema is the columns of a file or table.
type Schema struct {
	Fields   []*Field
	Metadata map[string]string
}

// FromProto builds the tree that a stored list describes. A field of unknown
// type is no error here, so that the other columns stay readable.
func FromProto(fields []*filepb.Field, metadata map[string][]byte) (*Schema, error) {
	type node struct {
		field *Field
		depth int
	}
	s := &Schema{Metadata: toStrings(metadata)}
	nodes := make(map[int32]node, len(fields))
	for _, p := range fields {
		f := &Field{ID: p.Id, Name: p.Name, Nullable: p.Nullable, Metadata: fieldMetadata(p), Proto: p}
		parent, found := nodes[p.ParentId]
		switch {
		case p.ParentId == -1:
			s.Fields, parent = append(s.Fields, f), node{}
		case !found:
			return nil, fmt.Errorf("field %q has parent %d, which does not come before it", p.Name, p.ParentId)
		case parent.depth == MaxDepth:
			return nil, fmt.Errorf("field %q: %w", p.Name, errTooDeep)
		default:
			parent.field.Children = append(parent.field.Children, f)
		}
		if _, taken := nodes[p.Id]; !taken {
			nodes[p.Id] = node{f, parent.depth + 1}
		}
	}
	for _, f := range s.Fields {
		f.resolveTree()
	}
	return s, nil
}

func (f *Field) resolveTree() {
	for _, c := range f.Children {
		c.resolveTree()
	}
	f.resolve()
}

func (f *Field) resolve() {
	if f.Type, f.unknown = typeOf(f.Proto.LogicalType, f.Children); f.unknown != nil {
		f.Type = arrow.Null
	}
}

func fieldMetadata(p *filepb.Field) map[string]string {
	m := toStrings(p.Metadata)
	if p.ExtensionName != "" {
		m[extensionKey] = p.ExtensionName
	}
	switch p.LogicalType {
	case "json":
		m[extensionKey] = "lance.json"
	case "blob":
		m[BlobKey] = "true"
	}
	return m
}

// Check reports whether the types of f and of all its parts are known.
func (f *Field) Check() error {
	for part := range f.All() {
		if part.unknown != nil {
			return fmt.Errorf("field %q: %w", part.Name, part.unknown)
		}
	}
	return nil
}

// WithChildren returns a copy of f that has the given children, and the type
// that follows from them.
func (f *Field) WithChildren(children ...*Field) *Field {
	pruned := *f
	pruned.Children = children
	pruned.resolve()
	return &pruned
}

// All yields f and everything below it, parents first.
func (f *Field) All() iter.Seq[*Field] {
	return func(yield func(*Field) bool) { walk([]*Field{f}, yield) }
}

// All yields every field, parents first.
func (s *Schema) All() iter.Seq[*Field] {
	return func(yield func(*Field) bool) { walk(s.Fields, yield) }
}

func walk(fields []*Field, yield func(*Field) bool) bool {
	for _, f := range fields {
		if !yield(f) || !walk(f.Children, yield) {
			return false
		}
	}
	return true
}

// Arrow returns f as an Arrow field.
func (f *Field) Arrow() arrow.Field {
	return arrow.Field{Name: f.Name, Type: f.Type, Nullable: f.Nullable, Metadata: toArrow(f.Metadata)}
}

// Arrow returns s as an Arrow schema.
func (s *Schema) Arrow() *arrow.Schema {
	metadata := toArrow(s.Metadata)
	return arrow.NewSchema(arrowFields(s.Fields), &metadata)
}

// Proto returns s as it is stored.
func (s *Schema) Proto() *filepb.Schema {
	p := &filepb.Schema{Metadata: toBytes(s.Metadata)}
	for f := range s.All() {
		p.Fields = append(p.Fields, f.Proto)
	}
	return p
}

func arrowFields(fields []*Field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = f.Arrow()
	}
	return out
}

func toArrow(m map[string]string) arrow.Metadata {
	if len(m) == 0 {
		return arrow.Metadata{}
	}
	return arrow.MetadataFrom(m)
}

func toStrings(m map[string][]byte) map[string]string {
	out := make(map[string]string, len(m))
	for k, v := range m {
		out[k] = string(v)
	}
	return out
}

func toBytes(m map[string]string) map[string][]byte {
	out := make(map[string][]byte, len(m))
	for k, v := range m {
		out[k] = []byte(v)
	}
	return out
}
