// Package catalog finds tables by name in a Lance namespace, directory or REST.
//
// It gives a table's URI and storage options, which are all that opening it takes. For a
// REST namespace the options name the namespace, and package store asks it for credentials
// and versions from whichever process uses them.
package catalog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Catalog is one namespace. A table's name is dotted, as in sales.eu.orders.
type Catalog interface {
	// Locate gives [errclass.ErrNotFound] for a table that the namespace does not have.
	Locate(ctx context.Context, name string) (uri string, options map[string]string, _ error)
	// Tables returns the sorted names of the tables at all levels, and notes on what could not be listed.
	Tables(ctx context.Context) (names, notes []string, _ error)
}

var restURL = regexp.MustCompile(`(?i)^https?://`)

// Open takes the URL of a REST namespace, or the folder of a directory namespace.
func Open(ctx context.Context, uri string, options map[string]string) (Catalog, error) {
	if !restURL.MatchString(uri) {
		return openDirectory(ctx, uri, options)
	}
	n, err := store.OpenNamespace(uri, options)
	return rest{n, options}, err
}

func parseName(name string) ([]string, error) {
	id := dotted.Split(name)
	if id == nil || slices.ContainsFunc(id, func(part string) bool { return strings.Trim(part, ".") == "" }) {
		return nil, errclass.Usagef("%q is not a table's name: join its parts with dots, and put one that has a dot between backquotes", name)
	}
	return id, nil
}

func notFound(name string, namespace fmt.Stringer) error {
	return fmt.Errorf("table %s in namespace %s: %w", name, namespace, errclass.ErrNotFound)
}
