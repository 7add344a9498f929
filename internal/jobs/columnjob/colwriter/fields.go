package colwriter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

func (r Request) fresh(fields []arrow.Field) ([]*filepb.Field, error) {
	taken := input.Names(r.Table.Schema())
	for i, field := range fields {
		if at := slices.IndexFunc(taken, func(name string) bool { return strings.EqualFold(name, field.Name) }); at >= r.Table.Schema().NumFields() {
			return nil, fmt.Errorf("the input has both %q and %q, which Lance cannot tell apart: choose one with --columns", taken[at], field.Name)
		} else if at >= 0 {
			return nil, fmt.Errorf("column %q already exists: set its values with --update, or name the new columns with --columns", taken[at])
		}
		if strings.HasPrefix(field.Name, "_row") {
			return nil, fmt.Errorf("a column cannot be called %q: Lance keeps names that start with _row for itself", field.Name)
		}
		if stated := r.stated(field.Name); stated != nil {
			field = arrow.Field{Name: field.Name, Type: stated}
		}
		field.Nullable = true
		fields[i], taken = r.storable(field), append(taken, field.Name)
	}
	s, err := lance.NewFields(arrow.NewSchema(fields, nil), r.MaxFieldID+1, r.version())
	if err != nil {
		return nil, err
	}
	return s.Proto().Fields, nil
}

func (r Request) storable(f arrow.Field) arrow.Field {
	return input.Storing{Version: r.version()}.Field(f)
}

// existing returns the table's own fields for the input's columns.
func (r Request) existing(fields []arrow.Field) ([]*filepb.Field, error) {
	if len(r.Types) > 0 {
		return nil, errclass.Usagef("an update keeps the types of the table's columns, so none can be stated")
	}
	have := input.Names(r.Table.Schema())
	var names []string
	for _, field := range fields {
		at, err := input.Find(have, field.Name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot update the table: %w; without --update the column is added", err)
		case slices.Contains(names, have[at]):
			return nil, fmt.Errorf("two columns of the input stand for %q", have[at])
		}
		names = append(names, have[at])
	}
	excerpt, err := r.Table.Excerpt(nil, names)
	if err != nil {
		return nil, err
	}
	stored, err := manifest.Decode(excerpt.Manifest)
	if err != nil {
		return nil, err
	}
	for _, f := range stored.Manifest.Fields {
		if strings.HasPrefix(f.LogicalType, "dict:") {
			return nil, fmt.Errorf("field %q has type %s, which cannot be updated", f.Name, f.LogicalType)
		}
	}
	return stored.Manifest.Fields, nil
}
