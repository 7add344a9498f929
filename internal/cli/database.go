package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

// DatabaseFlags defines the flags of a command that works on the newest version of a
// table, or of every table of a database.
func (c *Call) DatabaseFlags() {
	c.TableFlags()
	c.Flags.Lookup("dataset_version").Hidden = true
	c.Flags.StringVar(&c.table.database, "database", "", "in place of --dataset: the path or `URI` of a LanceDB folder, whose tables are NAME.lance")
	c.OfferPaths("database")
}

// Database returns what --database gave.
func (c *Call) Database() string { return c.table.database }

// Table is one of those that [Call.DatabaseFlags] name. It may have failed to open.
type Table struct {
	URI string
	*lance.Table
	Err error
}

// OpenTables opens the table, or the database's tables by name.
func (c *Call) OpenTables(ctx context.Context) ([]Table, error) {
	switch t := c.table; {
	case t.version != "":
		return nil, errclass.Usagef("this command works on the newest version, so it takes no --dataset_version")
	case (t.uri == "") == (t.database == ""):
		return nil, errclass.Usagef("give either --dataset or --database")
	case t.database != "" && t.branch != "":
		return nil, errclass.Usagef("a branch belongs to one table, so --branch needs --dataset")
	case t.database != "":
		return c.openDatabase(ctx)
	}
	table, err := c.OpenTable(ctx)
	if err != nil {
		return nil, err
	}
	return []Table{{URI: table.URI(), Table: (*lance.Table)(table)}}, nil
}

// tablesAtOnce is how many are opened at once.
const tablesAtOnce = 16

func (c *Call) openDatabase(ctx context.Context) ([]Table, error) {
	root, err := c.Path(c.table.database)
	if err != nil {
		return nil, err
	}
	folders, err := root.Folders(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list database %s: %w", root, err)
	}
	var all, tables []Table
	for _, name := range folders {
		if name == "_versions" {
			return nil, errclass.Usagef("%s is a table, so it goes after --dataset", root)
		} else if strings.HasSuffix(name, tableSuffix) {
			all = append(all, Table{URI: root.Join(name).String()})
		}
	}
	if err := store.InParallel(ctx, len(all), tablesAtOnce, func(ctx context.Context, i int) error {
		all[i].Table, all[i].Err = lance.Open(ctx, all[i].URI, lance.WithStorageOptions(c.StorageOptions()))
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	for _, table := range all {
		// A folder without a version is a table that is being made or dropped.
		if errors.Is(table.Err, errclass.ErrNotFound) {
			c.Note(fmt.Sprintf("passing over %s, which has no version", table.URI))
		} else {
			tables = append(tables, table)
		}
	}
	if len(tables) == 0 {
		return nil, Advise(fmt.Errorf("database %s has no table", root), "--database takes the folder that holds NAME.lance.")
	}
	return tables, nil
}
