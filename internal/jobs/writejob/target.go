package writejob

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/fileio/rowcodec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/utf8check"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// Target is the columns that are written. It is a plain value.
type Target struct {
	Fields   []*filepb.Field
	Metadata map[string][]byte `json:",omitempty"`
	Version  lancefile.Version
	// Sources has the input's name for each column, or "" for one that is all null.
	Sources []string
}

func (t Target) layout() (datafile.Layout, error) {
	stored, err := schema.FromProto(t.Fields, t.Metadata)
	return datafile.Layout{Schema: stored, Version: t.Version}, err
}

// converter gives the input's columns the table's types.
type converter struct {
	Target
	layout datafile.Layout
	// table has the columns to write, and input those to read, with the types that text is parsed as.
	table, input *arrow.Schema
	// builders are made when a column first needs one.
	builders []*rowcodec.Builder
	row      []byte
}

func (t Target) newConverter() (*converter, error) {
	layout, err := t.layout()
	if err != nil {
		return nil, err
	}
	c := &converter{Target: t, layout: layout, table: layout.Schema.Arrow(), builders: make([]*rowcodec.Builder, len(t.Sources))}
	var read []arrow.Field
	for i, field := range c.table.Fields() {
		if field.Name = t.Sources[i]; field.Name != "" {
			read = append(read, asRead(field))
		}
	}
	c.input = arrow.NewSchema(read, nil)
	return c, nil
}

func asRead(f arrow.Field) arrow.Field { return jsonb.Retype(datafile.Plain(f), jsonb.TextType) }

// convert takes the columns of c.input. The batch is valid until the next call.
func (c *converter) convert(arrays []arrow.Array) (_ arrow.RecordBatch, err error) {
	rows := arrays[0].Len()
	fields, columns := c.table.Fields(), make([]arrow.Array, len(c.Sources))
	for i := range columns {
		var values arrow.Array = array.NewNull(rows)
		if c.Sources[i] != "" {
			values, arrays = arrays[0], arrays[1:]
		}
		if columns[i], err = c.column(i, values); err != nil {
			return nil, err
		}
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(rows)), nil
}

func (c *converter) column(i int, values arrow.Array) (arrow.Array, error) {
	field := c.table.Field(i)
	// A dictionary keeps its order where it can go to a page as it is.
	if field.Type.ID() != arrow.DICTIONARY || values.DataType().ID() != arrow.DICTIONARY || c.layout.Spooled() {
		field = datafile.Plain(field)
	}
	if writer.SameValues(field.Type, values.DataType()) && !hasJSON(field) {
		if err := utf8check.Array(values.Data()); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		return values, nil
	}
	to := []arrow.Field{datafile.Plain(field)}
	encoder, err := rowcodec.NewEncoder([]arrow.Array{values}, to)
	if err != nil {
		return nil, err
	} else if hasDictionary(to[0]) {
		return nil, fmt.Errorf("column %q has a dictionary inside it, so its values must have the very type %s", field.Name, field.Type)
	}
	if c.builders[i] == nil {
		// In 2.0 the writer refuses the input's null structs. Only a missing column gets null fields instead.
		c.builders[i] = rowcodec.NewBuilder(arrow.NewSchema(to, nil), c.Version != lancefile.V20 || c.Sources[i] != "")
	}
	for row := 0; row < values.Len() && err == nil; row++ {
		c.row = encoder.Append(c.row[:0], row)
		err = cmp.Or(encoder.Err(), c.builders[i].Append(c.row))
	}
	if err == nil {
		err = c.builders[i].Flush(func(batch arrow.RecordBatch) error {
			values = batch.Column(0)
			return nil
		})
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", field.Name, err)
	}
	return values, nil
}

func leaves(f arrow.Field) (all []arrow.Field) {
	nested.MapLeaves(f, func(leaf arrow.Field) arrow.Field {
		all = append(all, leaf)
		return leaf
	})
	return all
}

func hasJSON(f arrow.Field) bool { return slices.ContainsFunc(leaves(f), jsonb.IsStored) }

func hasDictionary(f arrow.Field) bool {
	return slices.ContainsFunc(leaves(f), func(leaf arrow.Field) bool { return leaf.Type.ID() == arrow.DICTIONARY })
}
