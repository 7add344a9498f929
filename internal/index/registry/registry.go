// Package registry is the one list of the kinds of index that can be built.
package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"

	_ "github.com/lancebeam/lancebeam/bitmap"    // BITMAP and LABEL_LIST
	_ "github.com/lancebeam/lancebeam/btree"     // BTREE
	_ "github.com/lancebeam/lancebeam/fulltext"  // INVERTED
	_ "github.com/lancebeam/lancebeam/jsonindex" // JSON
	_ "github.com/lancebeam/lancebeam/ngram"     // NGRAM
	_ "github.com/lancebeam/lancebeam/vector"    // IVF_*
	_ "github.com/lancebeam/lancebeam/zonemap"   // ZONEMAP and BLOOMFILTER
)

// All returns every kind, by rank.
func All() []indexkind.Kind { return indexkind.Registered() }

// Names returns the names of all kinds.
func Names() []string {
	names := make([]string, len(All()))
	for i, kind := range All() {
		names[i] = indexkind.Name(kind)
	}
	return names
}

// stockOnly are the types that stock Lance builds and we do not.
var stockOnly = []string{"rtree", "fm", "minhashlsh", "ivf_hnsw_rq"}

// Named returns the kind with the given name or alias, in any letter case.
func Named(name string) (indexkind.Kind, error) {
	for _, kind := range All() {
		if strings.EqualFold(indexkind.Name(kind), name) || name != "" && strings.EqualFold(kind.Traits().Alias, name) {
			return kind, nil
		}
	}
	if lower := strings.ToLower(name); slices.Contains(stockOnly, lower) {
		call := "create_scalar_index"
		if strings.HasPrefix(lower, "ivf_") {
			call = "create_index"
		}
		return nil, errclass.Usagef("%s is a type of index that only stock Lance builds: use dataset.%s(column, %q) in pylance",
			lower, call, strings.ToUpper(name))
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
	for _, kind := range All() {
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
		advice := "build the index again without --incremental"
		if traits := kind.Traits(); slices.Contains(traits.StockOnly, segment.IndexVersion) {
			advice = "refresh it in stock Lance, with optimize_indices"
		} else if segment.IndexVersion > traits.Versions[0].Number {
			advice = table.ReleaseThatAdded(ctx, segment).Advice(advice)
		}
		return nil, fmt.Errorf("it is version %d of %s, which is not supported: %s", segment.IndexVersion, indexkind.Name(kind), advice)
	}
	if Serves(segment) == indexkind.Similarity {
		return nil, errors.New("it is a type of vector index that is not supported, such as IVF_HNSW_RQ, or RaBitQ with a rotation matrix")
	}
	return nil, fmt.Errorf("it is of type %s, version %d, which is not supported", NameOf(segment), segment.IndexVersion)
}

// Serves returns the queries that a segment serves, in any version. It is empty
// for a kind that none of ours can replace.
func Serves(segment lance.IndexSegment) indexkind.Queries {
	for _, kind := range All() {
		if segment.DetailsName() == kind.Traits().Details {
			return kind.Traits().Serves
		}
	}
	return ""
}

// NameOf names a segment's kind for the user, whether or not it can be read.
func NameOf(segment lance.IndexSegment) string {
	if kind, ok := owner(segment); ok {
		return indexkind.Name(kind)
	}
	name := strings.TrimSuffix(segment.DetailsName(), "IndexDetails")
	if name == "" {
		return "unknown"
	}
	return strings.ToLower(name)
}
