package columnjob

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

// lostCoverage compares the indexes of the version that an update made with those
// of the one before, which may be newer than the one that was read.
func lostCoverage(ctx context.Context, read, committed *lance.Table) (stale []columns.StaleIndex, _ error) {
	if previous := committed.Version() - 1; previous != read.Version() {
		var err error
		if read, err = indexmeta.OpenVersion(ctx, read.URI(), read.StorageOptions(), previous); err != nil {
			return nil, err
		}
	}
	before, beforeErr := indexmeta.Segments(ctx, read)
	after, err := indexmeta.Segments(ctx, committed)
	if err := cmp.Or(beforeErr, err); err != nil {
		return nil, err
	}
	lost, refresh := map[string]*roaring.Bitmap{}, map[string]string{}
	for _, segment := range before {
		lost[segment.Name] = roaring.Or(cmp.Or(lost[segment.Name], roaring.New()), segment.Fragments)
		if _, known := registry.Of(segment); known {
			refresh[segment.Name] = refreshCommand(read, segment.Name)
		}
	}
	for _, segment := range after {
		if fragments := lost[segment.Name]; fragments != nil {
			fragments.AndNot(segment.Fragments)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		if count := int(lost[name].GetCardinality()); count > 0 {
			stale = append(stale, columns.StaleIndex{Name: name, Fragments: count, Refresh: refresh[name]})
		}
	}
	return stale, nil
}

func refreshCommand(table *lance.Table, index string) string {
	words := []string{"buildindex", "--dataset", printable.ShellWord(table.URI())}
	namespace, name, options := store.NamespaceOf(store.WithoutSecrets(table.StorageOptions()))
	if namespace != "" {
		words = []string{"buildindex", "--namespace", printable.ShellWord(namespace), "--table", printable.ShellWord(name)}
		if branch := table.Branch(); branch != "" {
			words = append(words, "--branch", printable.ShellWord(branch))
		}
	}
	words = append(words, "--name", printable.ShellWord(index), "--incremental")
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if property, ok := strings.CutPrefix(key, store.NamespacePrefix); ok {
			words = append(words, "--namespace_option", printable.ShellWord(property+"="+options[key]))
		} else {
			words = append(words, "--storage_option", printable.ShellWord(key+"="+options[key]))
		}
	}
	return strings.Join(words, " ")
}
