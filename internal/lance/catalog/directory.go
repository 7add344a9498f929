package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	manifestTable = "__manifest"
	readerFlags   = "lance.namespace.manifest.reader_feature_flags"
	// flagEscapedIDs says that a name's % and $ are written %25 and %24.
	flagEscapedIDs = 1
	tableSuffix    = ".lance"
	deregistered   = ".lance-deregistered"
)

// directory is a folder with a Lance table that lists its tables. A NAME.lance that is not
// listed counts too. Its way to manage versions is the conditional create of any commit.
type directory struct {
	root    store.Path
	options map[string]string
	// listed has the tables' folders by name, relative to root.
	listed map[string]string
}

func openDirectory(ctx context.Context, uri string, options map[string]string) (*directory, error) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if property, ok := strings.CutPrefix(name, store.NamespacePrefix); ok {
			return nil, errclass.Usagef("the namespace option %q is for a REST namespace, and this is a folder", property)
		}
	}
	root, err := store.Parse(uri, options)
	if err != nil {
		return nil, err
	}
	d := &directory{root, options, map[string]string{}}
	table, err := lance.Open(ctx, root.Join(manifestTable).String(), lance.WithStorageOptions(options))
	if errors.Is(err, errclass.ErrNotFound) {
		return d, nil
	} else if err == nil {
		err = d.read(ctx, table)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read namespace %s: %w", root, err)
	}
	return d, nil
}

var unescape = strings.NewReplacer("%24", "$", "%25", "%")

func (d *directory) read(ctx context.Context, table *lance.Table) error {
	flags, err := strconv.ParseUint(cmp.Or(table.Metadata(readerFlags), "0"), 10, 64)
	if err != nil || flags&^flagEscapedIDs != 0 {
		return fmt.Errorf("its reader flags, %q, are those of a newer Lance", table.Metadata(readerFlags))
	}
	rows, err := table.Scan(ctx, lance.ScanOptions{Columns: []string{"object_id", "object_type", "location"}})
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		var columns [3]*array.String
		for i := range columns {
			if columns[i], _ = rows.RecordBatch().Column(i).(*array.String); columns[i] == nil {
				return fmt.Errorf("column %s of %s is not a string", rows.Schema().Field(i).Name, manifestTable)
			}
		}
		for row := range columns[0].Len() {
			switch columns[1].Value(row) {
			case "table_version":
				return errors.New("it records the tables' versions in " + manifestTable + ", which lancebeam does not write: serve it as a REST namespace")
			case "table":
				id := strings.Split(strings.Clone(columns[0].Value(row)), "$")
				for i := 0; flags&flagEscapedIDs != 0 && i < len(id); i++ {
					id[i] = unescape.Replace(id[i])
				}
				d.listed[dotted.Join(id)] = strings.Clone(columns[2].Value(row))
			}
		}
	}
	return rows.Err()
}

func (d *directory) Locate(ctx context.Context, name string) (string, map[string]string, error) {
	id, err := parseName(name)
	if err != nil {
		return "", nil, err
	}
	location, found := d.listed[dotted.Join(id)]
	if !found && len(id) == 1 && !strings.Contains(id[0], "/") {
		location = id[0] + tableSuffix
		if found, err = d.isRegistered(ctx, location); err != nil {
			return "", nil, err
		}
	}
	if !found {
		return "", nil, notFound(name, d.root)
	}
	folder, err := d.root.Inside(location)
	if err != nil || strings.Contains(location, "://") {
		return "", nil, fmt.Errorf("namespace %s has table %s at %q, which is not a folder inside it", d.root, name, location)
	}
	return folder.String(), d.options, nil
}

func (d *directory) isRegistered(ctx context.Context, folder string) (bool, error) {
	_, err := d.root.Join(folder, deregistered).Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}

func (d *directory) Tables(ctx context.Context) (names, _ []string, _ error) {
	folders, err := d.root.Folders(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list namespace %s: %w", d.root, err)
	}
	taken := map[string]bool{}
	for name, folder := range d.listed {
		names, taken[folder] = append(names, name), true
	}
	for _, folder := range folders {
		if name, ok := strings.CutSuffix(folder, tableSuffix); ok && name != "" && !taken[folder] {
			if registered, err := d.isRegistered(ctx, folder); err != nil {
				return nil, nil, err
			} else if registered {
				names = append(names, dotted.Join([]string{name}))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil, nil
}
