package reader

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	v20 "github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/v20"
	v21 "github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/v21"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// assignColumns repeats the writer's numbering. In 2.0 every field has a column,
// and later only leaves do. The members of a packed struct or a blob never have one.
func (c *container) assignColumns(fields []*schema.Field) {
	for _, field := range fields {
		leaf := field.IsLeaf()
		if leaf || c.version == lancefile.V20 {
			c.indices[field.ID], c.stored = int32(len(c.stored)), append(c.stored, field)
		}
		if !leaf {
			c.assignColumns(field.Children)
		}
	}
}

func isPacked(field *schema.Field) bool {
	return field.Type.ID() == arrow.STRUCT && (field.MarkedPacked() || field.BlobType() != nil)
}

func (c *container) Column(field *schema.Field, columns map[int32]int32) (column.Reader, error) {
	if columns == nil {
		columns = c.indices
	}
	node, err := c.node(field, columns)
	if err != nil {
		return nil, err
	}
	if c.version == lancefile.V20 {
		return v20.New(c.source, node)
	}
	return v21.New(c.source, node)
}

func (c *container) node(field *schema.Field, columns map[int32]int32) (_ *column.Node, err error) {
	node := &column.Node{Field: field}
	index, listed := columns[field.ID]
	if listed = listed && index >= 0 && int(index) < len(c.columns); listed {
		if node.Pages, err = c.pages(index); err != nil {
			return nil, err
		}
		if field.BlobType() != nil {
			return node, nil
		}
		if int(index) < len(c.stored) && isPacked(c.stored[index]) {
			node.Members, err = members(field, c.stored[index])
			return node, err
		}
	}
	if !listed && len(field.Children) == 0 {
		return nil, fmt.Errorf("the file has no column for field %q (id %d)", field.Name, field.ID)
	}
	for _, f := range field.Children {
		child, err := c.node(f, columns)
		if err != nil {
			return nil, err
		}
		node.Children = append(node.Children, child)
	}
	return node, nil
}

// members finds the wanted members of a packed struct among the stored ones. It goes
// by name if the file was written with other ids than the table gave it.
func members(wanted, stored *schema.Field) ([]int, error) {
	places := slices.Repeat([]int{-1}, len(stored.Children))
	for i, child := range wanted.Children {
		at := slices.IndexFunc(stored.Children, func(f *schema.Field) bool {
			if wanted.ID == stored.ID {
				return f.ID == child.ID
			}
			return f.Name == child.Name
		})
		if at < 0 {
			return nil, fmt.Errorf("the packed struct %q has no member %q", wanted.Name, child.Name)
		}
		places[at] = i
	}
	return places, nil
}
