package input

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/store"
)

// tableFormats keep the files of deleted and replaced rows beside the live ones.
// A table has a file that matches marker in its folder log, and the path of each of
// its data files holds data.
var tableFormats = []struct {
	name, log, data string
	marker          *regexp.Regexp
}{
	{"a Delta Lake", "_delta_log", "/", regexp.MustCompile(``)},
	{"a Hudi", ".hoodie", "/", regexp.MustCompile(``)},
	{"an Iceberg", "metadata", "/data/", regexp.MustCompile(`^[^/]+\.metadata\.json(\.gz)?$`)},
	{"a Paimon", "snapshot", "/bucket-", regexp.MustCompile(`^snapshot-\d+$`)},
}

// refuseTables fails if one of the files is part of such a table, whether its folder
// is in the listing of root or above it.
func refuseTables(ctx context.Context, root store.Path, listing []store.Info, files []File) error {
	for _, format := range tableFormats {
		holdsFiles := func(table store.Path) bool {
			return slices.ContainsFunc(files, func(f File) bool {
				rest, ok := strings.CutPrefix(f.Path.Key, strings.TrimSuffix(table.Key, "/")+"/")
				return (ok || table.Key == "") && strings.Contains("/"+rest, format.data)
			})
		}
		var tables []store.Path
		for _, info := range listing {
			if folder, name, ok := strings.Cut("/"+info.Name, "/"+format.log+"/"); ok && format.marker.MatchString(name) {
				tables = append(tables, root.Join(folder))
			}
		}
		for above := root; strings.Trim(above.Key, "/") != ""; {
			if above.Key = path.Dir(above.Key); above.Key == "." {
				above.Key = ""
			}
			if holdsFiles(above) {
				// The user may have no right to list what is above the input.
				log, _ := above.Join(format.log).List(ctx)
				if slices.ContainsFunc(log, func(info store.Info) bool { return format.marker.MatchString(info.Name) }) {
					tables = append(tables, above)
				}
			}
		}
		for _, table := range slices.CompactFunc(tables, func(a, b store.Path) bool { return a.Key == b.Key }) {
			if holdsFiles(table) {
				return fmt.Errorf("%s is %s table (it has %s/), whose files may hold deleted or replaced rows: export its current rows as Parquet, and merge those",
					table, format.name, format.log)
			}
		}
	}
	return nil
}

// partition is a column that a folder called NAME=VALUE gives to the files in it,
// as Hive writes them. An empty value is null.
type partition struct {
	Name, Value string
	// Type is a name for [ParseType] that fits the values of all files.
	Type string
}

type partitions []partition

func partitionsOf(file string) (all partitions) {
	unescape := func(text string) string {
		plain, _ := url.PathUnescape(text)
		return cmp.Or(plain, text)
	}
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if name, value, ok := strings.Cut(folder, "="); ok && name != "" {
			if value == "__HIVE_DEFAULT_PARTITION__" {
				value = ""
			}
			all = append(all, partition{Name: unescape(name), Value: unescape(value)})
		}
	}
	return all
}

// inferPartitionTypes also gives every file every column, as null where its path has none.
func inferPartitionTypes(files []File) {
	var all partitions
	for _, f := range files {
		for _, p := range f.Partition {
			at := slices.IndexFunc(all, func(known partition) bool { return known.Name == p.Name })
			if at < 0 {
				at, all = len(all), append(all, partition{Name: p.Name})
			}
			if t := partitionType(p.Value); all[at].Type == "" {
				all[at].Type = t
			} else if t != "" && t != all[at].Type {
				all[at].Type = "string"
			}
		}
	}
	for i, f := range files {
		files[i].Partition = slices.Clone(all)
		for j, p := range all {
			if at := slices.IndexFunc(f.Partition, func(own partition) bool { return own.Name == p.Name }); at >= 0 {
				files[i].Partition[j].Value = f.Partition[at].Value
			}
		}
	}
}

// partitionType takes only what can be written back as it was: 01 is text.
func partitionType(value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && strconv.FormatInt(n, 10) == value {
		return "int64"
	} else if _, err := time.Parse(time.DateOnly, value); err == nil {
		return "date"
	} else if value == "true" || value == "false" {
		return "bool"
	} else if value == "" {
		return ""
	}
	return "string"
}

// besides returns the columns that a file with the given ones does not hold itself.
func (all partitions) besides(own []string) (fields []arrow.Field) {
	for _, p := range all {
		if !slices.ContainsFunc(own, func(name string) bool { return fold(name) == fold(p.Name) }) {
			fields = append(fields, arrow.Field{Name: p.Name, Type: namedTypes[cmp.Or(p.Type, "string")], Nullable: true})
		}
	}
	return fields
}

func (all partitions) value(name string) cell {
	for _, p := range all {
		if p.Value != "" && fold(p.Name) == fold(name) {
			return cell{kind: bare, text: p.Value}
		}
	}
	return noCell
}

// addTo gives a batch the columns of want that come from the path.
func (all partitions) addTo(batch arrow.RecordBatch, want *arrow.Schema) (arrow.RecordBatch, error) {
	for _, field := range all.besides(Names(batch.Schema())) {
		at, err := Find(Names(want), field.Name)
		if err != nil {
			continue
		}
		field.Type = want.Field(at).Type
		b, value := array.NewBuilder(memory.DefaultAllocator, field.Type), all.value(field.Name)
		for range batch.NumRows() {
			if err := (style{Usual: decimalPoint}).add(b, value); err != nil {
				return nil, fmt.Errorf("column %q, from the name of a folder: %w", field.Name, err)
			}
		}
		schema := arrow.NewSchema(append(batch.Schema().Fields(), field), nil)
		batch = array.NewRecordBatch(schema, append(slices.Clip(batch.Columns()), b.NewArray()), batch.NumRows())
	}
	return batch, nil
}
