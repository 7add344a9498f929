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
		fields[i], taken = r.storable(field, r.HasStatedType(field.Name)), append(taken, field.Name)
	}
	s, err := lance.NewFields(arrow.NewSchema(fields, nil), r.MaxFieldID+1, r.version())
	if err != nil {
		return nil, err
	}
	return s.Proto().Fields, nil
}

// storable keeps a dictionary only where the user has stated one.
func (r Request) storable(f arrow.Field, stated bool) arrow.Field {
	return input.Storing{Version: r.version(), KeepDictionary: stated}.Field(f)
}

// Added returns the new columns of an update whose input also has some that the table has.
func (r Request) Added(in *arrow.Schema) ([]*filepb.Field, error) {
	keyAt, err := r.findKey(input.Names(in))
	if err != nil || !r.Update {
		return nil, err
	}
	_, fields := divide(in.Fields(), keyAt)
	added := slices.DeleteFunc(slices.Clone(fields), func(f arrow.Field) bool {
		return slices.ContainsFunc(r.Table.Schema().Fields(), func(own arrow.Field) bool {
			_, err := input.Find([]string{own.Name}, f.Name)
			return err == nil
		})
	})
	if len(added) == 0 || len(added) == len(fields) {
		return nil, nil
	} else if err := r.Table.CheckNoMemWAL(); err != nil {
		return nil, err
	}
	return r.fresh(added)
}

// existing returns the table's own fields for the input's columns.
func (r Request) existing(fields []arrow.Field) ([]*filepb.Field, error) {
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
		// The type that an earlier run stated for a column that it added may be stated again.
		if own, stated := r.Table.Schema().Field(at), r.stated(field.Name); stated != nil &&
			input.TypeName(r.storable(arrow.Field{Type: stated}, true)) != input.TypeName(own) {
			return nil, errclass.Usagef("an update keeps the types of the table's columns, so no other can be stated for %q", own.Name)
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
		if strings.HasPrefix(f.LogicalType, "dict:") && f.ParentId >= 0 {
			return nil, fmt.Errorf("field %q has type %s, which cannot be updated inside a struct or a list", f.Name, f.LogicalType)
		}
	}
	return stored.Manifest.Fields, nil
}
