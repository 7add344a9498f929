// Package input reads the rows that a user brings: Parquet, Arrow IPC, CSV, JSON
// Lines or a Lance table, from one file or many, in tasks that run side by side.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// A task is about this much input, so that its runs are worth a file.
const (
	taskRows  = 1 << 20
	taskBytes = 64 << 20
)

// Options says what to read.
type Options struct {
	Selection
	Storage map[string]string
	Limits  pool.Limits
	Text    TextOptions
	// TypeOf gives the type that text in a column must have, or nil to infer it.
	TypeOf func(name string) arrow.DataType
	// Stated, if set, reports whether that type is the user's own choice.
	Stated func(name string) bool
	// KeepDictionaries describes a column that is a dictionary as one, and not by its values.
	KeepDictionaries bool
}

// Selection names the key if there is one, and the other columns; none means all.
type Selection struct {
	Key     string
	Columns []string
}

// Input is an input whose files have been looked at.
type Input struct {
	// Schema has the key first, and then the columns.
	Schema *arrow.Schema
	Tasks  []Task
	// Rows and Bytes are estimates.
	Rows, Bytes int64
	// Notes tell of what was made of text, where the user may expect otherwise.
	Notes []string
	// int96 has the columns that hold such timestamps.
	int96 map[string]bool
}

// Task is a part of the input. It is a plain value, and changes if the input does.
type Task struct {
	File File `json:",omitzero"`
	// From and To bound row groups, batches or bytes, as the format has it.
	From, To int64         `json:",omitempty"`
	Text     *Text         `json:",omitempty"`
	Block    *blocks.Block `json:",omitempty"`
}

// part is what one file adds to an input.
type part struct {
	schema      *arrow.Schema
	tasks       []Task
	rows, bytes int64
	int96       []string
}

// Open looks at a file, a folder, a glob or a Lance table.
func Open(ctx context.Context, uri string, options Options) (*Input, error) {
	in, err := openAny(ctx, uri, options)
	if err == nil {
		in.settleInt96(ctx, options)
		in.noteEmbeddings(ctx, options)
	}
	return in, err
}

func openAny(ctx context.Context, uri string, options Options) (*Input, error) {
	if err := options.Text.check(); err != nil {
		return nil, errclass.Mark(err, errclass.ErrUsage)
	}
	files, isTable, err := list(ctx, uri, options.Storage)
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", uri, err)
	}
	if isTable {
		return openTable(ctx, uri, options)
	}
	files, err = pool.Map(ctx, options.Limits, files, identify)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if f.isText() != files[0].isText() {
			return nil, fmt.Errorf("input %s mixes text with other files, such as %s and %s: pick some with a glob", uri, files[0].Path, f.Path)
		}
	}
	if files[0].isText() {
		return openText(ctx, files, options)
	}
	return openColumnar(ctx, files, options)
}

func openColumnar(ctx context.Context, files []File, options Options) (*Input, error) {
	parts, err := pool.Map(ctx, options.Limits, files, func(ctx context.Context, f File) (p part, err error) {
		err = f.use(ctx, func(r *reader) error {
			plan := planArrow
			if f.Format == formatParquet {
				plan = planParquet
			}
			err := r.decode(func() (err error) {
				p, err = plan(f, r, options.Limits.Share())
				return err
			})
			if err != nil {
				return err
			}
			fields := nested.MapSchema(p.schema, withoutDictionary).Fields()
			for i, field := range p.schema.Fields() {
				if options.KeepDictionaries && field.Type.ID() == arrow.DICTIONARY {
					fields[i].Type = field.Type
				}
			}
			for _, field := range f.Partition.besides(Names(p.schema)) {
				field.Type = cmp.Or(options.TypeOf(field.Name), field.Type)
				fields = append(fields, field)
			}
			p.schema, err = options.Project(arrow.NewSchema(fields, nil))
			return err
		})
		return p, err
	})
	if err != nil {
		return nil, err
	}
	in := &Input{int96: map[string]bool{}}
	fields := parts[0].schema.Fields()
	for i, p := range parts {
		at, err := Positions(p.schema, parts[0].schema)
		if err == nil && len(at) < p.schema.NumFields() {
			err = fmt.Errorf("it has more columns than %s: name those to read with --columns", files[0].Path)
		}
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", files[i].Path, err)
		}
		for j := range fields {
			fields[j] = nested.Widen(fields[j], p.schema.Field(at[j]))
			if _, err := Find(p.int96, fields[j].Name); err == nil {
				in.int96[fields[j].Name] = true
			}
		}
		in.add(p)
	}
	in.Schema = arrow.NewSchema(fields, nil)
	return in, nil
}

func (in *Input) add(p part) {
	in.Tasks, in.Rows, in.Bytes = append(in.Tasks, p.tasks...), in.Rows+p.rows, in.Bytes+p.bytes
}

// Read hands the task's rows to use, as the columns of want by name. Text is
// parsed as want's types, and other formats keep their own. The arrays are valid
// during the call.
func (t Task) Read(ctx context.Context, want *arrow.Schema, memory int64, use func([]arrow.Array) error) error {
	if t.Block != nil {
		return t.readTable(ctx, want, memory, use)
	}
	if now, err := t.File.Path.Stat(ctx); errors.Is(err, fs.ErrNotExist) || (err == nil && (now.Size != t.File.Size || now.Modified.Unix() != t.File.Modified.Unix())) {
		return fmt.Errorf("input %s changed during the job", t.File.Path)
	}
	return t.File.use(ctx, func(r *reader) error {
		if t.File.isText() {
			return t.readText(r, want, memory, use)
		}
		return t.readColumnar(ctx, r, want, memory, use)
	})
}

// Each hands use the columns of want from every batch of rows.
func Each(rows array.RecordReader, want *arrow.Schema, use func([]arrow.Array) error) error {
	for rows.Next() {
		if err := Pick(rows.RecordBatch(), want, use); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Pick hands use the columns of want from a batch, unless it is empty.
func Pick(batch arrow.RecordBatch, want *arrow.Schema, use func([]arrow.Array) error) error {
	at, err := Positions(batch.Schema(), want)
	if err != nil || batch.NumRows() == 0 {
		return err
	}
	arrays := make([]arrow.Array, len(at))
	for i := range at {
		if arrays[i] = batch.Column(at[i]); int64(arrays[i].Len()) != batch.NumRows() {
			return errors.New("it is damaged: its columns differ in length")
		}
	}
	return use(arrays)
}

// Project returns the selected fields of a schema, under the names selected.
func (s Selection) Project(schema *arrow.Schema) (*arrow.Schema, error) {
	names, at, err := s.choose(Names(schema))
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(at))
	for i := range at {
		fields[i] = schema.Field(at[i])
		fields[i].Name = names[i]
	}
	return arrow.NewSchema(fields, nil), nil
}

// choose returns the selected names, the key first, and where they are in have.
func (s Selection) choose(have []string) (names []string, at []int, _ error) {
	key := -1
	if s.Key != "" {
		names = []string{s.Key}
		key, _ = Find(have, s.Key)
	}
	if names = append(names, s.Columns...); len(s.Columns) == 0 {
		for i, name := range have {
			if i != key && !isIncidental(name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		i, err := Find(have, name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(at, i) {
			return nil, nil, fmt.Errorf("column %q is named twice, or is the key", name)
		}
		at = append(at, i)
	}
	if len(names) == 0 {
		return nil, nil, errors.New("it has no column with a name")
	} else if len(names) == 1 && s.Key != "" {
		return nil, nil, fmt.Errorf("it has no column besides the key %q", s.Key)
	}
	return names, at, nil
}

// isIncidental tells the columns that exports leave behind.
func isIncidental(name string) bool {
	return name == "" || name == lance.RowID || name == lance.RowAddress || strings.HasPrefix(name, "__index_level_")
}

// Names returns the names of a schema's fields.
func Names(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

// Positions finds each field of want in have.
func Positions(have, want *arrow.Schema) ([]int, error) {
	names, at := Names(have), make([]int, want.NumFields())
	for i := range at {
		// This runs for each batch, which may have thousands of columns.
		if same := have.FieldIndices(want.Field(i).Name); len(same) == 1 {
			at[i] = same[0]
			continue
		}
		var err error
		if at[i], err = Find(names, want.Field(i).Name); err != nil {
			return nil, err
		}
	}
	return at, nil
}

// Find returns the position of the one name that is the wanted one, or failing
// that differs only in letter case and in what separates its words.
func Find(names []string, want string) (int, error) {
	for _, spell := range []func(string) string{func(name string) string { return name }, fold} {
		wanted := spell(want)
		same := func(name string) bool { return spell(name) == wanted }
		if i := slices.IndexFunc(names, same); i >= 0 {
			if slices.ContainsFunc(names[i+1:], same) {
				return -1, fmt.Errorf("two columns are called %q", want)
			}
			return i, nil
		}
	}
	return -1, fmt.Errorf("there is no column %q; %s", want, suggest.Hint(want, names))
}

func fold(name string) string {
	name = strings.TrimSpace(name)
	hidden := name[:len(name)-len(strings.TrimLeft(name, "_"))] // _id is not id
	return hidden + strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
