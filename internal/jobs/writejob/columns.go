package writejob

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/write"
)

// request is a write that has been checked against the table's newest version.
type request struct {
	write.Options
	table *lance.Table
	// mode is Create if there is no table.
	mode    write.Mode
	storing input.Storing
}

func (r *request) stated(name string) arrow.DataType {
	names := slices.Collect(maps.Keys(r.Types))
	if at, err := input.Find(names, name); err == nil {
		return r.Types[names[at]]
	}
	return nil
}

// typeOf returns the type that a column of text is read as, or nil if the input decides.
func (r *request) typeOf(name string) arrow.DataType {
	if own := r.table.Schema(); r.mode == write.Append {
		if at, err := input.Find(input.Names(own), name); err == nil {
			return asRead(own.Field(at)).Type
		}
	} else if stated := r.stated(name); stated != nil {
		return asRead(r.storing.Field(arrow.Field{Type: stated})).Type
	}
	return nil
}

// target matches the input's columns with the table's, or makes new ones of them.
func (r *request) target(in *arrow.Schema) (t Target, warnings []string, err error) {
	t.Version = r.storing.Version
	if r.mode == write.Append {
		t.Fields = r.table.Fields()
		t.Sources, warnings, err = match(in, r.table.Schema(), t.Version)
		if err != nil {
			err = fmt.Errorf("cannot append to table %s: %w", r.table.URI(), err)
		}
		return t, warnings, err
	}
	fields, err := r.newFields(in)
	if err != nil {
		return t, nil, err
	}
	stored, err := lance.NewFields(arrow.NewSchema(fields, new(in.Metadata())), r.table.FirstFieldID(), t.Version)
	if err != nil {
		return t, nil, err
	}
	t.Fields, t.Metadata, t.Sources = stored.Proto().Fields, stored.Proto().Metadata, input.Names(in)
	if r.mode != r.Mode {
		warnings = append(warnings, fmt.Sprintf("there was no table to %s, so it is created", r.Mode))
	}
	return t, warnings, nil
}

func (r *request) newFields(in *arrow.Schema) ([]arrow.Field, error) {
	fields, names := in.Fields(), input.Names(in)
	typed := map[int]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		at, err := input.Find(names, name)
		if err != nil {
			return nil, fmt.Errorf("a type is stated, but among the columns to write %w", err)
		} else if typed[at] {
			return nil, errclass.Usagef("more than one type is stated for column %q", names[at])
		}
		fields[at], typed[at] = arrow.Field{Name: names[at], Type: r.Types[name], Nullable: true}, true
	}
	for i, name := range names {
		if !typed[i] && r.stated(name) != nil {
			return nil, errclass.Usagef("a type that is stated could be meant for %q too: state a type for each", name)
		}
		if at := slices.IndexFunc(names[:i], func(other string) bool { return strings.EqualFold(other, name) }); at >= 0 {
			return nil, fmt.Errorf("the input has both %q and %q, which Lance cannot tell apart: choose one with --columns", names[at], name)
		}
		fields[i] = r.storing.Field(fields[i])
	}
	return fields, nil
}

// match returns the input's name for each of the table's columns.
func match(in, own *arrow.Schema, version lancefile.Version) (sources, warnings []string, _ error) {
	sources = make([]string, own.NumFields())
	for _, name := range input.Names(in) {
		at, err := input.Find(input.Names(own), name)
		if err != nil {
			return nil, nil, fmt.Errorf("in the table %w; to leave it out, name the others with --columns", err)
		} else if sources[at] != "" {
			return nil, nil, fmt.Errorf("both %q and %q stand for its column %q", sources[at], name, own.Field(at).Name)
		}
		sources[at] = name
	}
	for i, field := range own.Fields() {
		switch blank := version == lancefile.V20 && datafile.Plain(field).Type.ID() == arrow.STRUCT; {
		case sources[i] != "":
		case !field.Nullable:
			return nil, nil, fmt.Errorf("the input lacks column %q, which does not allow nulls", field.Name)
		case blank && needsValue(field):
			return nil, nil, fmt.Errorf("the input lacks column %q: file version 2.0 has no null struct, and one of its fields does not allow nulls", field.Name)
		case blank:
			warnings = append(warnings, fmt.Sprintf("the input lacks column %q, so its fields are null in the new rows", field.Name))
		default:
			warnings = append(warnings, fmt.Sprintf("the input lacks column %q, so it is null in the new rows", field.Name))
		}
	}
	return sources, warnings, nil
}

// needsValue reports whether a field cannot be null, or if it is a struct, one of its own.
func needsValue(f arrow.Field) bool {
	if parts, ok := f.Type.(*arrow.StructType); ok {
		return slices.ContainsFunc(parts.Fields(), needsValue)
	}
	return !f.Nullable
}

// rehearse finds, before any work is done, the types that do not fit.
func (c *converter) rehearse(in *arrow.Schema) error {
	w, err := c.layout.NewWriter(io.Discard, 0)
	if err != nil {
		return err
	}
	at, err := input.Positions(in, c.input)
	if err != nil {
		return err
	}
	var empty []arrow.Array
	for i, field := range c.input.Fields() {
		from := in.Field(at[i])
		if err := input.CheckStoredJSON(from, c.table.Field(slices.Index(c.Sources, field.Name))); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
		empty = append(empty, nested.Empty(from.Type))
	}
	batch, err := c.convert(empty)
	if err != nil {
		return err
	}
	return w.Write(batch)
}
