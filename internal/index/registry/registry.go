// Package registry is the one list of the kinds of index that can be built.
package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/bitmap"
	"github.com/lancebeam/lancebeam/btree"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/vector"
	"github.com/lancebeam/lancebeam/zonemap"
)

// all starts with the kinds that answer a filter exactly, and read least.
var all = []indexkind.Kind{
	btree.Kind,
	bitmap.Kind,
	zonemap.Kind,
	vector.PQ,
	vector.SQ,
	vector.Flat,
}

// All returns every kind.
func All() []indexkind.Kind { return all }

// Names returns the names of all kinds.
func Names() []string {
	names := make([]string, len(all))
	for i, kind := range all {
		names[i] = kind.Name()
	}
	return names
}

// Rank is lower for the kind to prefer, where several can answer a filter.
func Rank(kind indexkind.Kind) int { return slices.Index(all, kind) }

// Named returns the kind with the given name, in any letter case.
func Named(name string) (indexkind.Kind, error) {
	for _, kind := range all {
		if strings.EqualFold(kind.Name(), name) {
			return kind, nil
		}
	}
	return nil, errclass.Usagef("unknown index type %q: the types are %s", name, strings.Join(Names(), ", "))
}

// Of returns the kind of a segment, if it is one that can be read.
func Of(segment lance.IndexSegment) (indexkind.Kind, bool) {
	kind, ok := owner(segment)
	if ok {
		_, ok = kind.Traits().Version(segment.IndexVersion)
	}
	if !ok {
		return nil, false
	}
	return kind, true
}

func owner(segment lance.IndexSegment) (indexkind.Kind, bool) {
	for _, kind := range all {
		if kind.Owns(segment) && len(segment.FieldIDs) == 1 {
			return kind, true
		}
	}
	return nil, false
}

// Require is [Of] with an error that says why a segment cannot be read.
func Require(ctx context.Context, table *lance.Table, segment lance.IndexSegment) (indexkind.Kind, error) {
	if kind, ok := Of(segment); ok {
		return kind, nil
	}
	if kind, ok := owner(segment); ok {
		return nil, fmt.Errorf("it is version %d of %s, which is not supported: %s", segment.IndexVersion, kind.Name(),
			table.ReleaseThatAdded(ctx, segment).Advice("build the index again without --incremental"))
	}
	return nil, fmt.Errorf("it is of type %s, version %d, which is not supported", NameOf(segment), segment.IndexVersion)
}

// Serves returns the queries that a segment serves, in any version. It is empty
// for a kind that none of ours can replace.
func Serves(segment lance.IndexSegment) indexkind.Queries {
	for _, kind := range all {
		if segment.DetailsName() == kind.Traits().Details {
			return kind.Traits().Serves
		}
	}
	return ""
}

// NameOf names a segment's kind for the user, whether or not it can be read.
func NameOf(segment lance.IndexSegment) string {
	if kind, ok := owner(segment); ok {
		return kind.Name()
	}
	name := strings.TrimSuffix(segment.DetailsName(), "IndexDetails")
	if name == "" {
		return "unknown"
	}
	return strings.ToLower(name)
}
