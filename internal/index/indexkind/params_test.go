package indexkind

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

type testParams struct {
	Type string `json:"-"`
	Size int    `json:"size,omitempty" help:"how many" choices:"1,2" tuning:"true"`
	Seed uint64 `json:"seed,omitempty" only:"b,c"`
	File string `json:"file,omitempty" value:"FILE"`
}

func (p testParams) IndexType() string { return p.Type }

type testKind struct {
	Kind
	name string
}

func (k testKind) Params() Params { return testParams{Type: k.name, Size: 2} }

func TestDescribe(t *testing.T) {
	all := Describe(testKind{name: "a"})
	require.Equal(t, Param{Name: "size", Help: "how many", Choices: []string{"1", "2"}, Default: 2, Tuning: true}, all[0])
	require.Len(t, all, 2)
	require.True(t, all[1].IsPath())
	require.Equal(t, "seed", Describe(testKind{name: "c"})[1].Name)
}

func TestSettingsKeepWhatTheKindKnows(t *testing.T) {
	s, err := NewSettings(testKind{}, map[string]any{"size": 0, "seed": uint64(math.MaxUint64), "file": "a", "other": 1})
	require.NoError(t, err)
	require.Equal(t, `{"file":"a","seed":18446744073709551615}`, string(Encode(s)))
	require.Equal(t, testParams{Seed: math.MaxUint64, File: "b"}, ParamsOf[testParams](s.WithText("file", "b")))
	require.NotContains(t, s.WithText("file", ""), "file")
	require.Equal(t, "a", s.Text("file"))

	_, err = NewSettings(testKind{}, map[string]any{"size": "many"})
	require.ErrorIs(t, err, errclass.ErrUsage)
}
