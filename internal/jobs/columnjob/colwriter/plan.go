// Package colwriter holds what every way of merging columns shares: which input
// column becomes which field, and the writing of a fragment's values in order.
package colwriter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/fileio/rowcodec"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// Request is a merge as the user asked for it.
type Request struct {
	Table *lance.Table
	// On is the table's key, and RightOn the input's if it has other names.
	On, RightOn []string
	// Columns are those of the input to merge. None means all.
	Columns    []string
	Update     bool
	Types      map[string]arrow.DataType
	MaxFieldID int32
}

// Plan is what a merge writes. It is a plain value.
type Plan struct {
	// On is the table's key, and RightOn the input's.
	On, RightOn []string
	// KeyAt has the places of the key's columns among those that are read of the input.
	KeyAt []int
	// Basis has the field ids of the key, if that is columns.
	Basis []int32
	// Key has the key's types, and Fields the columns to write.
	Key, Fields []*filepb.Field
	Update      bool
	MaxFieldID  int32
	Version     lancefile.Version
}

func (r Request) version() lancefile.Version { return lancefile.Version(r.Table.FileVersion()) }

// Check refuses a table or a key that no input can be merged with.
func (r Request) Check() error {
	if r.version() == lancefile.Legacy {
		return fmt.Errorf("table %s has legacy (0.1) files, which cannot be written: migrate it first, with "+
			`lance.write_dataset(lance.dataset(old).scanner().to_reader(), new, data_storage_version="stable")`, r.Table.URI())
	}
	if _, err := r.keys(); err != nil || r.Update {
		return err
	}
	return r.Table.CheckNoMemWAL()
}

// TypeOf returns the type that a selected column of text is read as, or nil if the
// input decides. Check must have passed.
func (r Request) TypeOf(name string) arrow.DataType {
	if part := r.keyPart(name); part >= 0 {
		keys, _ := r.keys()
		return keys[part].Field.Type
	}
	if r.Update {
		if at, err := input.Find(input.Names(r.Table.Schema()), name); err == nil {
			return asRead(r.Table.Schema().Field(at)).Type
		}
	}
	if stated := r.stated(name); stated != nil {
		return asRead(r.storable(arrow.Field{Type: stated}, true)).Type
	}
	return nil
}

// asRead returns the field that text is parsed as, on its way into f.
func asRead(f arrow.Field) arrow.Field { return jsonb.Retype(datafile.Plain(f), jsonb.TextType) }

// HasStatedType reports whether the user gave a column's type.
func (r Request) HasStatedType(name string) bool { return r.stated(name) != nil }

func (r Request) stated(name string) arrow.DataType {
	names := slices.Collect(maps.Keys(r.Types))
	if at, err := input.Find(names, name); err == nil {
		return r.Types[names[at]]
	}
	return nil
}

// Plan matches the columns of [Request.Selection] with the table.
func (r Request) Plan(in *arrow.Schema) (p Plan, err error) {
	keys, err := r.keys()
	if err != nil {
		return p, err
	}
	p = Plan{Update: r.Update, MaxFieldID: r.MaxFieldID, Version: r.version()}
	if p.KeyAt, err = r.findKey(input.Names(in)); err != nil {
		return p, err
	}
	keyFields, fields := divide(in.Fields(), p.KeyAt)
	for i, key := range keys {
		p.On, p.RightOn = append(p.On, key.Path), append(p.RightOn, keyFields[i].Name)
		keyFields[i] = arrow.Field{Name: keyFields[i].Name, Type: key.Field.Type, Nullable: true}
		if key.ID >= 0 {
			p.Basis = append(p.Basis, key.ID)
		}
	}
	if p.Key, err = numbered(keyFields, 0); err != nil {
		return p, err
	}
	if err := r.checkTypes(input.Names(arrow.NewSchema(fields, nil))); err != nil {
		return p, err
	}
	if r.Update {
		p.Fields, err = r.existing(fields)
	} else {
		p.Fields, err = r.fresh(fields)
	}
	if err != nil {
		return p, err
	}
	stored, err := schema.FromProto(p.Fields, nil)
	if err != nil {
		return p, err
	}
	return p, cmp.Or(r.Table.CheckBlobsWritable(stored), p.rehearse(in))
}

// checkTypes makes sure that stated types and their columns pair off.
func (r Request) checkTypes(columns []string) error {
	stated := slices.Sorted(maps.Keys(r.Types))
	for i, name := range stated {
		at, err := input.Find(columns, name)
		if err != nil {
			return fmt.Errorf("a type is stated, but among the columns to merge %w", err)
		}
		if back, _ := input.Find(stated, columns[at]); back != i {
			return errclass.Usagef("more than one type is stated for column %q", columns[at])
		}
	}
	for i, column := range columns {
		if at, err := input.Find(stated, column); err == nil {
			if back, _ := input.Find(columns, stated[at]); back != i {
				return errclass.Usagef("the type that is stated for %q could be meant for %q too: state a type for each", stated[at], column)
			}
		}
	}
	return nil
}

func numbered(fields []arrow.Field, firstID int32) ([]*filepb.Field, error) {
	s, err := schema.FromArrow(arrow.NewSchema(fields, nil), firstID)
	if err != nil {
		return nil, err
	}
	return s.Proto().Fields, nil
}

// rehearse finds, before any work is done, the types that do not fit.
func (p Plan) rehearse(in *arrow.Schema) error {
	t, err := p.Open()
	if err != nil {
		return err
	}
	if _, err := t.Layout().NewWriter(io.Discard, 0); err != nil {
		return err
	}
	_, fields := divide(in.Fields(), p.KeyAt)
	for i, field := range fields {
		if err := input.CheckStoredJSON(field, t.Columns.Field(i)); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	var empty []arrow.Array
	for _, field := range in.Fields() {
		empty = append(empty, nested.Empty(field.Type))
	}
	_, _, err = t.Rows(empty)
	return err
}

// Target is a plan that is ready for use.
type Target struct {
	Plan
	Stored *schema.Schema
	// Columns has the columns to write, and Input those and the key as they are read.
	Columns, Input *arrow.Schema
	key            []arrow.Field
	// plain is Columns as the rows travel.
	plain *arrow.Schema
}

// Layout returns that of the new files.
func (t *Target) Layout() datafile.Layout {
	return datafile.Layout{Schema: t.Stored, Version: t.Version}
}

// Writing returns a target that can write and commit files of the plan's fields, and reads no input.
func (p Plan) Writing(stored *schema.Schema) *Target {
	t := &Target{Plan: p, Stored: stored, Columns: stored.Arrow()}
	t.plain = t.Layout().Plain()
	return t
}

// Open prepares the plan for use.
func (p Plan) Open() (*Target, error) {
	key, keyErr := schema.FromProto(p.Key, nil)
	stored, err := schema.FromProto(p.Fields, nil)
	if err = errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	t := p.Writing(stored)
	t.key = key.Arrow().Fields()
	read, others := make([]arrow.Field, len(t.key)+len(stored.Fields)), t.Columns.Fields()
	for i := range read {
		if part := slices.Index(p.KeyAt, i); part >= 0 {
			read[i] = t.key[part]
		} else {
			read[i], others = asRead(others[0]), others[1:]
		}
	}
	t.Input = arrow.NewSchema(read, nil)
	return t, nil
}

// Rows reads a batch that has the columns of t.Input.
func (t *Target) Rows(arrays []arrow.Array) (rowcodec.Keys, *rowcodec.Encoder, error) {
	keyArrays, others := divide(arrays, t.KeyAt)
	keys, err := t.readKeys(keyArrays)
	if err != nil {
		return nil, nil, err
	}
	values, err := rowcodec.NewEncoder(others, t.plain.Fields())
	return keys, values, err
}

// Misfit tells of the first value of [Target.Rows] that did not fit, and of its row.
func (t *Target) Misfit(keys rowcodec.Keys, values *rowcodec.Encoder) error {
	if values.Err() == nil {
		return nil
	}
	key, _ := keys(values.ErrRow())
	return fmt.Errorf("in the row whose %s, %w", t.Describe(key), values.Err())
}
