package bitmap

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// nullListsKey is the file's metadata that numbers the global buffer of null lists.
const nullListsKey = "lance:label_list_nulls"

// LabelListParams are the settings of a LABEL_LIST, for index.Options. It has none yet.
type LabelListParams struct {
	_ [0]func() // no ==, so that fields can be added
}

// IndexType returns "label_list".
func (LabelListParams) IndexType() string { return "label_list" }

func init() { indexkind.Register(labelList{}) }

type labelList struct{}

func (labelList) Params() indexkind.Params { return LabelListParams{} }

var labelListTraits = indexkind.Traits{
	Rank: 6, Details: "LabelListIndexDetails", Serves: indexkind.Labels,
	// Version 0 does not tell null lists from empty ones.
	Versions:        []indexkind.Version{{Number: 1, RowIDs: true}, {Number: 2, Since: 15, StableOnly: true}},
	OldEntriesMatch: true, Traits: conflict.Traits{FollowsMoves: true},
}

func (labelList) Traits() indexkind.Traits { return labelListTraits }

func (labelList) Owns(segment lance.IndexSegment) bool {
	return segment.DetailsName() == labelListTraits.Details
}

func (labelList) Prepare(_ context.Context, _ *indexkind.Spec, target indexkind.Target) error {
	_, err := labelsOf(target.Type)
	return err
}

func (labelList) Adopt(_ context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	spec.IndexKey = segment.IDs()
	return nil
}

// labelsOf returns the keys of an index on a column of type t.
func labelsOf(t arrow.DataType) (keyColumn, error) {
	if t.ID() != arrow.LIST && t.ID() != arrow.LARGE_LIST {
		return keyColumn{}, fmt.Errorf("type %s is not supported: it takes a list or a large list", t)
	}
	element := t.(arrow.ListLikeType).ElemField()
	if jsonb.IsStored(element) || element.Type.ID() == arrow.NULL {
		return keyColumn{}, errors.New("no filter would use an index on lists of JSON, or on lists of the null type")
	}
	keys, err := newKeyColumn(element.Type)
	if err != nil {
		return keys, fmt.Errorf("type %s is not supported: the elements must be numbers, booleans, dates, times, strings or binary", t)
	}
	return keys, nil
}

// withKeys returns env as the code that BITMAP shares wants it, with the keys' type.
func withKeys(env indexkind.Env, keys keyColumn) indexkind.Env {
	env.Type = keys.codec.Type
	return env
}
