package registry

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func TestKindsDescribeThemselves(t *testing.T) {
	require.Equal(t, []string{"btree", "bitmap", "zonemap"}, Names()[:3], "the order of preference")
	types := map[string]reflect.Type{}
	for _, kind := range All() {
		named, err := Named(strings.ToUpper(indexkind.Name(kind)))
		require.NoError(t, err)
		require.Equal(t, kind, named)
		require.NotEmpty(t, kind.Traits().Versions)
		for _, param := range indexkind.Describe(kind) {
			require.NotEmpty(t, param.Help, param.Name)
			types[param.Name] = cmp.Or(types[param.Name], reflect.TypeOf(param.Default))
			require.Equal(t, types[param.Name], reflect.TypeOf(param.Default), "kinds share the flag --%s", param.Name)
		}
	}
}

func TestNames(t *testing.T) {
	kind, err := Named("FTS")
	require.NoError(t, err)
	require.Equal(t, "inverted", indexkind.Name(kind))
	for name, want := range map[string]string{
		"":      "the types are btree, ",
		"hash":  "the types are btree, ",
		"rtree": `create_scalar_index(column, "RTREE")`,
	} {
		_, err := Named(name)
		require.ErrorContains(t, err, want)
	}
}

func TestASegmentOfAnUnknownKindOrVersionIsNamedButNotRead(t *testing.T) {
	for _, c := range []struct {
		details  string
		version  int32
		name     string
		readable bool
	}{
		{"BTreeIndexDetails", 0, "btree", true},
		{"BTreeIndexDetails", 99, "btree", false},
		{"RTreeIndexDetails", 0, "rtree", false},
	} {
		segment := lance.IndexSegment{DetailsURL: "/lance.table." + c.details, IndexVersion: c.version, FieldIDs: []int32{0}}
		_, readable := Of(segment)
		require.Equal(t, c.readable, readable, c)
		require.Equal(t, c.name, NameOf(segment))
	}
}
