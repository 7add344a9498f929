package buildindex

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

type everyType struct {
	Count int     `json:"count,omitempty"`
	Seed  uint64  `json:"seed,omitempty"`
	Share float64 `json:"share,omitempty"`
	Text  string  `json:"text,omitempty"`
	Lower *bool   `json:"lower,omitempty"`
	Upper *bool   `json:"upper,omitempty"`
}

func (everyType) IndexType() string { return "test" }

type testKind struct{ indexkind.Kind }

func (testKind) Params() indexkind.Params { return everyType{Lower: new(true)} }

func TestEveryTypeOfSettingGetsAFlag(t *testing.T) {
	c := &cli.Call{Flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	flags := settingFlags(c, []indexkind.Kind{testKind{}})
	require.Contains(t, c.Flags.Lookup("lower").Usage, "(default true)")
	require.NoError(t, c.Flags.Parse(strings.Fields("--count 3 --seed 0x10 --share 0.5 --text a --lower=false")))
	settings, err := indexkind.NewSettings(testKind{}, flags)
	require.NoError(t, err)
	require.Equal(t, everyType{3, 16, 0.5, "a", new(false), nil}, indexkind.ParamsOf[everyType](settings))
}
