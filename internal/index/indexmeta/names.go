package indexmeta

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// DefaultName returns <column>_idx, or as stock Lance does <column>_idx_2 and so
// on. It prefers the name of an index that one of the kind would replace, and
// else takes the first that is free. A nil kind stands for any, those for
// comparisons and vectors first. An empty path inside the column stands for any too.
func DefaultName(ctx context.Context, table *lance.Table, kind indexkind.Kind, spelling string, column lance.Column, path string) (string, error) {
	segments, err := table.Indexes(ctx)
	if err != nil {
		return "", err
	}
	base := spelling + "_idx"
	var replaceable, others []string
	for _, segment := range segments {
		if !isNumbered(segment.Name, base) || !slices.Equal(segment.FieldIDs, []int32{column.ID}) || !isOnPath(segment, path) {
			continue
		}
		if segment.DetailsURL == "" {
			if err := Complete(ctx, table, &segment); err != nil {
				return "", err
			}
		}
		switch serves := servedBy(segment); {
		case kind != nil && kind.Owns(segment):
			return segment.Name, nil
		case kind == nil && (serves == indexkind.Comparisons || serves == indexkind.Similarity),
			kind != nil && Replaceable(table, kind, column, segment):
			replaceable = append(replaceable, segment.Name)
		case kind == nil && serves != "":
			others = append(others, segment.Name)
		}
	}
	if len(replaceable) > 0 {
		return slices.Min(replaceable), nil
	} else if len(others) > 0 {
		return slices.Min(others), nil
	}
	name := base
	for n := 2; kind != nil && slices.ContainsFunc(segments, func(s lance.IndexSegment) bool { return s.Name == name }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name, nil
}

func isNumbered(name, base string) bool {
	number, ok := strings.CutPrefix(name, base+"_")
	_, err := strconv.ParseUint(number, 10, 32)
	return name == base || ok && err == nil
}

// PathOf returns the path inside its column that a segment indexes, if it has one.
func PathOf(segment lance.IndexSegment) (path string) {
	for _, kind := range registry.All() {
		if indexer, ok := kind.(indexkind.PathIndexer); ok && path == "" {
			path = indexer.Path(segment)
		}
	}
	return path
}

func isOnPath(segment lance.IndexSegment, path string) bool {
	return path == "" || PathOf(segment) == path
}

// servedBy takes a segment that has been completed.
func servedBy(segment lance.IndexSegment) indexkind.Queries {
	if segment.DetailsURL == "" && slices.ContainsFunc(segment.Files, func(f lance.IndexFile) bool { return f.Name == vectorFile }) {
		return indexkind.Similarity
	}
	return registry.Serves(segment)
}

// Replaceable reports whether an index of the kind, on the column, serves the
// same queries as the segment.
func Replaceable(table *lance.Table, kind indexkind.Kind, column lance.Column, segment lance.IndexSegment) bool {
	return slices.Equal(segment.FieldIDs, []int32{column.ID}) && servedBy(segment) == kind.Traits().Serves &&
		(!table.MemWALMaintains(segment.Name) || segment.DetailsName() == kind.Traits().Details)
}

// CheckReplaceable is [Replaceable] with an error that says why not. If the new index
// is on a path inside the column, the segment must be too.
func CheckReplaceable(table *lance.Table, kind indexkind.Kind, column lance.Column, path string, segment lance.IndexSegment) error {
	if replaceable := Replaceable(table, kind, column, segment); replaceable && isOnPath(segment, path) {
		return nil
	} else if replaceable {
		return fmt.Errorf("index %q is on the path %q, not %q: give another --name, or drop it first", segment.Name, PathOf(segment), path)
	} else if table.MemWALMaintains(segment.Name) {
		return fmt.Errorf("the table's MemWAL maintains index %q, so it must stay a %s: give another --name", segment.Name, registry.NameOf(segment))
	}
	var columns []string
	for _, id := range segment.FieldIDs {
		other, _ := table.ColumnByID(id)
		columns = append(columns, strconv.Quote(other.Path))
	}
	return fmt.Errorf("index %q is of type %s on %s, so a %s on %q, which serves different queries, cannot replace it: give another --name, or drop it first",
		segment.Name, registry.NameOf(segment), strings.Join(columns, ", "), indexkind.Name(kind), column.Path)
}

// Metric returns that of a vector index, or nothing if it cannot be told.
func Metric(ctx context.Context, table *lance.Table, name string) string {
	segments, _ := Named(ctx, table, name)
	for _, kind := range registry.All() {
		if inheritor, ok := kind.(indexkind.Inheritor); ok && len(segments) > 0 && servedBy(segments[0]) == kind.Traits().Serves {
			stored, _ := indexkind.NewStored(table, kind, segments[0])
			metric, _ := inheritor.Metric(ctx, stored)
			return metric
		}
	}
	return ""
}
