package colwriter

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/fileio/rowcodec"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// SetKey takes each side's key from the option for one column or that for several.
func (r *Request) SetKey(on string, onColumns []string, rightOn string, rightOnColumns []string) error {
	if on != "" && len(onColumns) > 0 || rightOn != "" && len(rightOnColumns) > 0 {
		return errclass.Usagef("give On or OnColumns, and RightOn or RightOnColumns, but not both")
	}
	if r.On = onColumns; on != "" {
		r.On = []string{on}
	}
	if r.RightOn = rightOnColumns; rightOn != "" {
		r.RightOn = []string{rightOn}
	}
	return nil
}

func isRowIdentity(name string) bool { return name == lance.RowID || name == lance.RowAddress }

// keys returns the columns of the table's key.
func (r Request) keys() (keys []lance.Column, _ error) {
	if len(r.On) == 0 {
		return nil, errclass.Usagef("a merge needs a key: %s, %s or a column", lance.RowAddress, lance.RowID)
	} else if len(r.RightOn) > 0 && len(r.RightOn) != len(r.On) {
		return nil, errclass.Usagef("the table's key %q and the input's key %q must have the same number of columns", r.On, r.RightOn)
	}
	if len(r.On) == 1 && isRowIdentity(r.On[0]) {
		return []lance.Column{{ID: -1, Path: r.On[0], Field: arrow.Field{Type: arrow.PrimitiveTypes.Uint64}}}, nil
	}
	for i, name := range r.On {
		if isRowIdentity(name) {
			return nil, errclass.Usagef("%s names a row by itself, so it cannot be a part of a key", name)
		}
		column, err := r.Table.Column(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(keys, func(c lance.Column) bool { return c.ID == column.ID }) || slices.Index(r.inputKey(), r.inputKey()[i]) < i {
			return nil, errclass.Usagef("a key has one column twice")
		}
		if d, ok := column.Field.Type.(*arrow.DictionaryType); ok {
			column.Field.Type = d.ValueType
		}
		keys = append(keys, column)
	}
	return keys, nil
}

func (r Request) inputKey() []string {
	if len(r.RightOn) == 0 {
		return r.On
	}
	return r.RightOn
}

// Selection returns what to read of the input, once Check has passed. The key's
// other columns are read like those to merge.
func (r Request) Selection() input.Selection {
	key := r.inputKey()
	if len(r.Columns) == 0 {
		return input.Selection{Key: key[0]}
	}
	return input.Selection{Key: key[0], Columns: slices.Concat(key[1:], r.Columns)}
}

// keyPart returns which part of the key a selected column is, or -1.
func (r Request) keyPart(name string) int {
	key := r.inputKey()
	if at := slices.Index(key, name); at >= 0 || len(r.Columns) > 0 {
		return at
	}
	// Columns that nobody listed keep the input's own spelling.
	if at, err := input.Find(key[1:], name); err == nil {
		return at + 1
	}
	return -1
}

// findKey returns where the key's columns are among the selected ones.
func (r Request) findKey(names []string) ([]int, error) {
	at := make([]int, len(r.On))
	for part, name := range r.inputKey() {
		var err error
		if at[part], err = input.Find(names, name); err != nil {
			return nil, fmt.Errorf("input: %w", err)
		} else if slices.Contains(at[:part], at[part]) {
			return nil, fmt.Errorf("the input's column %q stands for two columns of the key %q", names[at[part]], r.inputKey())
		}
	}
	for i, name := range names {
		if part := r.keyPart(name); part >= 0 && at[part] != i {
			return nil, fmt.Errorf("the input has both %q and %q: name the columns to merge with --columns", names[at[part]], name)
		}
	}
	if len(names) == len(at) {
		return nil, fmt.Errorf("the input has no column besides the key %q", r.inputKey())
	}
	return at, nil
}

// divide separates the key's columns, in their order, from the others.
func divide[T any](all []T, keyAt []int) (key, others []T) {
	for _, i := range keyAt {
		key = append(key, all[i])
	}
	for i, column := range all {
		if !slices.Contains(keyAt, i) {
			others = append(others, column)
		}
	}
	return key, others
}

// readKeys reads the input's keys or the table's. In a key of several columns,
// each part follows its length, and one null makes the whole key null.
func (t *Target) readKeys(columns []arrow.Array) (rowcodec.Keys, error) {
	parts := make([]rowcodec.Keys, len(t.key))
	for i, field := range t.key {
		var err error
		if parts[i], err = rowcodec.NewKeys(columns[i], field.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	var key []byte
	return func(row int) ([]byte, bool) {
		key = key[:0]
		for _, read := range parts {
			part, ok := read(row)
			if !ok {
				return nil, false
			}
			key = append(binary.AppendUvarint(key, uint64(len(part))), part...)
		}
		return key, true
	}, nil
}

// Describe spells a key for a message, as in "id is 5".
func (t *Target) Describe(key []byte) string {
	var parts []string
	for _, field := range t.key {
		part := key
		if len(t.key) > 1 {
			size, n := binary.Uvarint(key)
			part, key = key[n:][:size], key[n:][size:]
		}
		parts = append(parts, field.Name+" is "+rowcodec.FormatKey(part, field.Type))
	}
	return strings.Join(parts, " and ")
}

// Duplicate returns the error for a key that the input has twice.
func (t *Target) Duplicate(key []byte) error {
	return fmt.Errorf("the input has more than one row whose %s", t.Describe(key))
}

// KeyColumns returns the columns to scan for [Target.EachKey].
func (p Plan) KeyColumns() []string {
	return slices.Compact(append(slices.Clip(p.On), lance.RowAddress))
}

// EachKey hands use the key and the address of each table row whose key is not null.
func (t *Target) EachKey(rows array.RecordReader, use func(key []byte, address uint64)) error {
	for rows.Next() {
		columns := rows.RecordBatch().Columns()
		keys, err := t.readKeys(columns)
		if err != nil {
			return err
		}
		for row, address := range columns[len(columns)-1].(*array.Uint64).Values() {
			if key, ok := keys(row); ok {
				use(key, address)
			}
		}
	}
	return rows.Err()
}
