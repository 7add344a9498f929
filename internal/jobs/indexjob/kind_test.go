package indexjob_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/btree"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// digits is a kind with an entry for each decimal digit of a row. It stores only their count.
type digits struct{ indexkind.Kind }

type digitParams struct {
	Loses int64 `json:"loses,omitempty" help:"the entries that a merge loses"`
}

func (digitParams) IndexType() string { return "digits" }

func init() { indexkind.Register(digits{}) }

func (digits) Params() indexkind.Params                                         { return digitParams{} }
func (digits) Owns(lance.IndexSegment) bool                                     { return false }
func (digits) Traits() indexkind.Traits                                         { return indexkind.Traits{Versions: []indexkind.Version{{}}} }
func (digits) Prepare(context.Context, *indexkind.Spec, indexkind.Target) error { return nil }

func (digits) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (part indexkind.Part, _ error) {
	file, err := env.Work.WriteFile(ctx, "digits", nil)
	part.Files = append(part.Files, file)
	return part, errors.Join(err, rows.Each(func(values arrow.Array, _ []uint64) error {
		for i := range values.Len() {
			part.Rows, part.Entries = part.Rows+1, part.Entries+int64(len(values.ValueStr(i)))
		}
		return nil
	}))
}

func (digits) Divide(context.Context, indexkind.Env, []indexkind.Part, int) ([]json.RawMessage, error) {
	return []json.RawMessage{[]byte("0")}, nil
}

func (digits) Merge(_ context.Context, env indexkind.Env, parts []indexkind.Part, _ json.RawMessage) (indexkind.Part, error) {
	return indexkind.Part{Entries: indexkind.Sum(parts).Entries - indexkind.ParamsOf[digitParams](env.Settings).Loses}, nil
}

func (digits) Join(ctx context.Context, _ indexkind.Env, _ []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	return indexkind.Output{Files: []lance.IndexFile{{Name: "f", Size: 1}}}, folder.Join("f").Put(ctx, []byte{0})
}

func TestANewKindMayHaveManyEntriesForARow(t *testing.T) {
	table := (*lanceio.Table)(numbers.Table(t, 200, 50))
	run := func(params digitParams) (index.Summary, error) {
		return build.Index(t.Context(), table, index.Options{Column: "n", Params: params, Uncommitted: true}, job.Options{})
	}
	summary, err := run(digitParams{})
	require.NoError(t, err)
	require.EqualValues(t, 200, summary.Rows)
	_, err = run(digitParams{Loses: 1})
	require.ErrorContains(t, err, "490 entries went into the merge and 489 came out")
}

func TestParamsMustAgreeWithTheOtherOptions(t *testing.T) {
	table := (*lanceio.Table)(numbers.Table(t, 1, 1))
	for refusal, options := range map[string]index.Options{
		"a nil pointer":            {Params: (*btree.Params)(nil)},
		"the Params are for btree": {Type: "bitmap", Params: btree.Params{}},
		"not both":                 {Params: btree.Params{}, Settings: index.Settings{PageSize: 8}},
	} {
		options.Column = "n"
		_, err := build.Index(t.Context(), table, options, job.Options{})
		require.ErrorContains(t, err, refusal)
	}
}
