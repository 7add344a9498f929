package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

// maxDepth ends the walk of a server that lists a namespace as its own child.
const maxDepth = 16

type rest struct {
	*store.Namespace
	options map[string]string
}

func (r rest) Locate(ctx context.Context, name string) (string, map[string]string, error) {
	id, err := parseName(name)
	if err != nil {
		return "", nil, err
	}
	d, err := r.Describe(ctx, id)
	if err != nil {
		return "", nil, err
	}
	options, err := r.Options(id, d, r.options)
	if err != nil {
		return "", nil, fmt.Errorf("table %s in namespace %s: %w", name, r, err)
	}
	return d.Location, options, nil
}

func (r rest) Tables(ctx context.Context) (names, notes []string, err error) {
	var walk func(parent []string) error
	walk = func(parent []string) error {
		// Some servers keep tables at one level, and refuse a listing at the others.
		// A namespace below the root may be closed to this user, or just have been dropped.
		tolerate := func(found []string, err error) ([]string, error) {
			closed := errors.Is(err, fs.ErrPermission) || errors.Is(err, errclass.ErrNotFound)
			if errors.Is(err, errclass.ErrUnsupported) || closed && len(parent) > 0 {
				notes, err = append(notes, err.Error()), nil
			}
			return found, err
		}
		if len(parent) > maxDepth {
			return fmt.Errorf("namespace %s is over %d levels deep at %s", r, maxDepth, dotted.Join(parent))
		}
		tables, err := tolerate(r.Namespace.Tables(ctx, parent))
		if err != nil {
			return err
		}
		for _, table := range tables {
			names = append(names, dotted.Join(append(slices.Clone(parent), table)))
		}
		children, err := tolerate(r.Children(ctx, parent))
		for i := 0; err == nil && i < len(children); i++ {
			err = walk(append(slices.Clone(parent), children[i]))
		}
		return err
	}
	err = walk(nil)
	slices.Sort(names)
	return slices.Compact(names), notes, err
}
