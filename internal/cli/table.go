package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/lanceio"
)

// tableSuffix ends the name of a table's folder in a LanceDB database.
const tableSuffix = ".lance"

type tableFlags struct {
	uri, version, branch      string
	database, namespace, name string
	mayBeNew                  bool
	storage, properties       []string
}

// TableFlags defines the flags that name a table.
func (c *Call) TableFlags() {
	c.Flags.StringVar(&c.table.uri, "dataset", "", "the table's folder: a path, or a file://, s3://, gs:// or az:// `URI`")
	c.Flags.StringVar(&c.table.namespace, "namespace", "", "in place of --dataset: the `URI` of a Lance namespace, which is an http(s):// URL or a folder")
	c.Flags.StringVar(&c.table.name, "table", "", "the table's `NAME` in --namespace, such as sales.eu.orders")
	c.Flags.StringVar(&c.table.version, "dataset_version", "", "read this `VERSION` or tag (default: the newest)")
	c.Flags.StringVar(&c.table.branch, "branch", "", "work on the branch of this `NAME`")
	c.OfferPaths("dataset")
	c.OfferPaths("namespace")
	c.StorageFlag()
}

// AllowNewTable has [Call.OpenTable] give version 0 where there is no table.
func (c *Call) AllowNewTable() { c.table.mayBeNew = true }

// StorageFlag defines --storage_option and --namespace_option, for a command that names no table.
func (c *Call) StorageFlag() {
	c.Flags.StringArrayVar(&c.table.storage, "storage_option", nil, "a Lance storage option, as `KEY=VALUE`; can be repeated")
	c.Flags.StringArrayVar(&c.table.properties, "namespace_option", nil, "a property of a REST namespace, as `KEY=VALUE`; can be repeated")
}

// StorageOptions returns what --storage_option and --namespace_option gave.
func (c *Call) StorageOptions() map[string]string {
	options := map[string]string{}
	for prefix, given := range map[string][]string{"": c.table.storage, store.NamespacePrefix: c.table.properties} {
		for _, option := range given {
			if key, value, ok := strings.Cut(option, "="); ok {
				options[prefix+key] = value
			}
		}
	}
	return options
}

// checkStorageOptions does not repeat what it refuses, which may be a secret.
func (c *Call) checkStorageOptions() error {
	malformed := func(option string) bool { return option != "" && strings.Index(option, "=") < 1 }
	if slices.ContainsFunc(c.table.storage, malformed) {
		return errclass.Usagef("--storage_option takes KEY=VALUE")
	} else if slices.ContainsFunc(c.table.properties, malformed) {
		return errclass.Usagef("--namespace_option takes KEY=VALUE")
	}
	if ignored := store.IgnoredOptions(c.StorageOptions()); len(ignored) > 0 {
		c.Note("these storage options have no effect here: " + strings.Join(ignored, ", "))
	}
	return nil
}

// check refuses flags that name a table in two ways, or in half of one.
func (t tableFlags) check() error {
	switch {
	case t.namespace != "" && t.uri != "":
		return errclass.Usagef("give either --dataset, or --namespace and --table")
	case t.database != "" && t.name != "":
		return errclass.Usagef("--database means every table: for one of them, give --dataset DATABASE/TABLE.lance")
	case t.namespace == "" && t.name != "":
		return errclass.Usagef("--table is a name in a namespace, so it needs --namespace; a table's folder goes after --dataset")
	}
	return nil
}

// OpenTable opens the table that the flags name.
func (c *Call) OpenTable(ctx context.Context) (*lanceio.Table, error) {
	if err := c.Require(ctx, "dataset"); err != nil {
		return nil, err
	}
	options := c.whereOptions()
	if c.table.branch != "" {
		options = append(options, lanceio.WithBranch(c.table.branch))
	}
	switch number, err := strconv.ParseInt(c.table.version, 10, 64); {
	case c.table.version == "":
	case err != nil:
		options = append(options, lanceio.WithTag(c.table.version))
	case number < 1:
		return nil, errclass.Usagef("--dataset_version must be a tag or a number from 1 on, not %d", number)
	default:
		options = append(options, lanceio.WithVersion(uint64(number)))
	}
	open := lanceio.Open
	if c.table.mayBeNew {
		open = lanceio.OpenOrNew
	}
	table, err := open(ctx, cmp.Or(c.table.uri, c.table.name), options...)
	if errors.Is(err, lanceio.ErrNotFound) {
		return nil, Advise(err, "%s", c.whereToLook(ctx))
	}
	return table, err
}

func (c *Call) whereOptions() []lanceio.Option {
	return []lanceio.Option{lanceio.WithStorageOptions(c.StorageOptions()), lanceio.WithNamespace(c.table.namespace, nil)}
}

// whereToLook says what to do about a table, branch or version that was not found.
func (c *Call) whereToLook(ctx context.Context) string {
	isTable := func(uri string) bool {
		_, err := lanceio.Open(ctx, uri, c.whereOptions()...)
		return err == nil
	}
	uri := cmp.Or(c.table.name, strings.TrimRight(c.table.uri, "/"))
	if isTable(uri) {
		return "The table itself exists: check --dataset_version and --branch."
	} else if c.table.namespace != "" {
		return "`lancebeam status --namespace URI` lists a namespace's tables. --table joins the parts of a name with dots."
	}
	near := []string{uri + tableSuffix}
	if outer, _, ok := strings.Cut(uri, tableSuffix+"/"); ok {
		near = append(near, outer+tableSuffix)
	}
	if i := slices.IndexFunc(near, isTable); i >= 0 {
		return fmt.Sprintf("Did you mean --dataset %s?", near[i])
	}
	// A bucket can only be listed whole, so only a local folder is looked into.
	if place, err := c.Path(uri); err == nil && place.IsLocal() {
		if tables, _ := fs.Glob(os.DirFS(place.Key), "*"+tableSuffix); len(tables) > 0 && c.Flags.Lookup("database") != nil {
			return fmt.Sprintf("That folder holds tables. For all of them, give --database %s.", uri)
		} else if len(tables) > 0 {
			return fmt.Sprintf("That folder holds tables. Name one, such as --dataset %s/%s.", uri, tables[0])
		}
	}
	return "--dataset takes a table's own folder, which holds _versions. LanceDB keeps it at DATABASE/TABLE.lance."
}
