package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/catalog"
	"github.com/lancebeam/lancebeam/internal/store"
)

// DatabaseFlags defines the flags of a command that works on the newest version of a
// table, or of every table of a database.
func (c *Call) DatabaseFlags() {
	c.TableFlags()
	c.Flags.Lookup("dataset_version").Hidden = true
	c.Flags.StringVar(&c.table.database, "database", "", "in place of --dataset: the path or `URI` of a LanceDB folder, whose tables are NAME.lance")
	c.Flags.Lookup("namespace").Usage += "; without --table, all its tables"
	c.OfferPaths("database")
}

// Database returns the folder or the namespace all of whose tables are meant, if any.
func (c *Call) Database() string {
	if c.table.name != "" {
		return ""
	}
	return cmp.Or(c.table.database, c.table.namespace)
}

// Table is one of those that [Call.DatabaseFlags] name. It may have failed to open.
type Table struct {
	// Name is its name in a namespace. URI is that too, if it could not be looked up.
	Name, URI string
	*lance.Table
	Err error
}

// OpenTables opens the table, or the database's tables by name.
func (c *Call) OpenTables(ctx context.Context) ([]Table, error) {
	switch t := c.table; {
	case t.check() != nil:
		return nil, t.check()
	case t.version != "":
		return nil, errclass.Usagef("this command works on the newest version, so it takes no --dataset_version")
	case (t.uri+t.namespace == "") == (t.database == ""):
		return nil, errclass.Usagef("give exactly one of --dataset, --database and --namespace")
	case c.Database() != "" && t.branch != "":
		return nil, errclass.Usagef("a branch belongs to one table, so --branch needs --dataset or --table")
	case t.database != "":
		return c.openDatabase(ctx)
	case c.Database() != "":
		return c.openNamespace(ctx)
	}
	table, err := c.OpenTable(ctx)
	if err != nil {
		return nil, err
	}
	return []Table{{Name: c.table.name, URI: table.URI(), Table: (*lance.Table)(table)}}, nil
}

func (c *Call) openDatabase(ctx context.Context) ([]Table, error) {
	root, err := c.Path(c.table.database)
	if err != nil {
		return nil, err
	}
	folders, err := root.Folders(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list database %s: %w", root, err)
	}
	var all []Table
	for _, name := range folders {
		if name == "_versions" {
			return nil, errclass.Usagef("%s is a table, so it goes after --dataset", root)
		} else if name == "__manifest" {
			c.Note(fmt.Sprintf("%s is also a namespace: pass it as --namespace to include its nested tables", root))
		} else if strings.HasSuffix(name, tableSuffix) {
			all = append(all, Table{URI: root.Join(name).String()})
		}
	}
	tables, err := c.openEach(ctx, all, func(ctx context.Context, t *Table) (*lance.Table, error) {
		return lance.Open(ctx, t.URI, lance.WithStorageOptions(c.StorageOptions()))
	})
	if err == nil && len(tables) == 0 {
		err = Advise(fmt.Errorf("database %s has no table", root), "--database takes the folder that holds NAME.lance.")
	}
	return tables, err
}

func (c *Call) openNamespace(ctx context.Context) ([]Table, error) {
	namespace, err := catalog.Open(ctx, c.table.namespace, c.StorageOptions())
	if err != nil {
		return nil, err
	}
	names, notes, err := namespace.Tables(ctx)
	if err != nil {
		return nil, err
	}
	c.Warn(notes)
	all := make([]Table, len(names))
	for i, name := range names {
		all[i] = Table{Name: name, URI: name}
	}
	tables, err := c.openEach(ctx, all, func(ctx context.Context, t *Table) (*lance.Table, error) {
		uri, options, err := namespace.Locate(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		t.URI = uri
		return lance.Open(ctx, uri, lance.WithStorageOptions(options))
	})
	if err == nil && len(tables) == 0 {
		err = fmt.Errorf("namespace %s has no table", c.table.namespace)
	}
	return tables, err
}

// tablesAtOnce is how many are opened at once.
const tablesAtOnce = 16

// openEach leaves out those without a version, which are being made or dropped.
func (c *Call) openEach(ctx context.Context, all []Table, open func(context.Context, *Table) (*lance.Table, error)) (tables []Table, _ error) {
	if err := store.InParallel(ctx, len(all), tablesAtOnce, func(ctx context.Context, i int) error {
		all[i].Table, all[i].Err = open(ctx, &all[i])
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	for _, table := range all {
		if errors.Is(table.Err, errclass.ErrNotFound) {
			c.Note(fmt.Sprintf("skipping %s, which has no version: it may be in the middle of being created or dropped", cmp.Or(table.Name, table.URI)))
		} else {
			tables = append(tables, table)
		}
	}
	return tables, nil
}
