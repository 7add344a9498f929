package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const pythonModule = "python/lancebeam/__init__.py"

// released is a small module. It imports nothing, so that it loads quickly.
var released = map[string]string{
	"go.mod": "module example.invalid/m\n\ngo 1.26\n",
	"internal/cli/cli.go": `package cli
type Call struct{}
type Size struct{ Bytes int }
type Box struct{ Call Call }
func (Call) Print(any) {}
func Explain[Plan any](func(Plan)) {}`,
	"lib/lib.go": `package lib
import "example.invalid/m/internal/cli"
var _ cli.Call
type hidden struct{ Promoted int }
const Limit = 1
type Size struct{ Bytes int }
func Measure() []Size { return nil }
type Visitor interface{ Visit() }
type Result struct {
	Rows int64 'json:"rows"'
	hidden
}
func (Result) Each(n int) error { return nil }
// more`,
	"cmd/tool/main.go": "package main\nfunc main() {}",
	"internal/cli/tool/tool.go": `package tool
import "example.invalid/m/internal/cli"
type report struct{ Parts []struct{ Size int 'json:"size"' } 'json:"parts"' }
type plan struct{ Steps int 'json:"steps"' }
func Run() { cli.Call{}.Print(report{}); cli.Explain(func(plan) {}) }`,
	"bin/tool": `#!/bin/sh
[ "$1" = list ] && echo "      --all   every one" && exit
echo "      --name NAME   a name, unlike"
echo "                    --wrapped"
echo "  -h, --help        this"
echo "Available Commands:"
echo "  list   List."`,
	pythonModule: `
import dataclasses, os, typing
__all__ = ["run", "Result", "Failure"]
Place = str | os.PathLike[str]
class Options(typing.TypedDict, total=False):
    threads: int
def run(uri: Place, mode: str = "create", *, fast: bool = False, **options: typing.Unpack[Options]) -> None: ...
@dataclasses.dataclass
class Result:
    rows: int
    def part(self, at: int) -> int: ...
class Failure(ValueError): ...`,
	"api/.keep": "",
}

func write(t *testing.T, root, name, text string) {
	file := filepath.Join(root, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(text, "'", "`")), 0o755))
}

const gone, added, exposed = "removed or changed", "make record-api", "a user cannot name"

func TestEachKindOfChange(t *testing.T) {
	root := t.TempDir()
	for name, text := range released {
		write(t, root, name, text)
	}
	require.ErrorContains(t, check(root, false), added)
	require.NoError(t, check(root, true))

	for _, c := range []struct{ file, old, new, verdict, naming string }{
		{"lib/lib.go", "n int", "count int", "", ""},
		{"lib/lib.go", "n int", "n int64", gone, "Result.Each value method func(int) error"},
		{"lib/lib.go", "(Result)", "(*Result)", gone, "Result.Each"},
		{"lib/lib.go", "Limit = 1", "Limit = 2", gone, "Limit"},
		{"lib/lib.go", "Visit()", "Visit(); Leave()", gone, "Visitor"},
		{"lib/lib.go", "Promoted", "promoted", gone, "Result.Promoted field int"},
		{"lib/lib.go", `"rows"`, `"rows,omitempty"`, gone, "lib: Result.rows integer"},
		{"lib/lib.go", "// more", "type Call = cli.Call", added, "lib: Call.Print value method func(any)"},
		{"lib/lib.go", "type Size struct{ Bytes int }", "type Size = cli.Size", "", ""},
		{"lib/lib.go", "type Size struct{ Bytes int }", "type Size = cli.Call", gone, "Size.Bytes field int"},
		{"lib/lib.go", "// more", "type Box = cli.Box", exposed, "lib.Box.Call"},
		{"lib/lib.go", "// more", "func F(func() map[int][]*cli.Call) {}", exposed, "lib.F"},
		{"lib/lib.go", "// more", "type T struct{ H hidden }", exposed, "lib.T.H"},
		{"internal/cli/tool/tool.go", "Size int", "Size string", gone, "tool: report.parts[].size integer"},
		{"internal/cli/tool/tool.go", `"steps"`, `"stages"`, gone, "tool: plan.steps"},
		{"internal/cli/tool/tool.go", "report{}", "any(report{})", "cannot be known", "tool"},
		{"bin/tool", "--wrapped", "other words", "", ""},
		{"bin/tool", "--name NAME", "--name", gone, "tool --name VALUE"},
		{"bin/tool", "-h,", "   ", gone, "tool -h"},
		{"bin/tool", "--all", "--every", gone, "tool list --all"},
		{"bin/tool", "Available", "", gone, "tool list\n"},
		{pythonModule, `"run", `, "", gone, "run returns"},
		{"lib/lib.go", "// more", "func New() {}", added, "lib: New func()"},
	} {
		require.Contains(t, released[c.file], c.old)
		write(t, root, c.file, strings.Replace(released[c.file], c.old, c.new, 1))
		// Recording must not hide a break.
		err := check(root, c.verdict != added && c.verdict != "")
		if c.verdict == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.verdict, c)
			require.ErrorContains(t, err, c.naming, c)
		}
		write(t, root, c.file, released[c.file])
	}

	write(t, root, "lib/lib.go", strings.Replace(released["lib/lib.go"], "Limit = 1", "Limit = 2", 1))
	require.ErrorContains(t, check(root, false), gone)
	write(t, root, "lib/lib.go", released["lib/lib.go"]+"\nfunc New() {}")
	require.NoError(t, check(root, true))
	require.NoError(t, check(root, false))
}

func TestEachKindOfChangeInPython(t *testing.T) {
	root := t.TempDir()
	checkPython := func(text string, record bool) error {
		write(t, root, pythonModule, text)
		lines, err := pythonAPI(filepath.Join(root, "python"))
		require.NoError(t, err)
		return compare(filepath.Join(root, "python.txt"), lines, record)
	}
	require.NoError(t, checkPython(released[pythonModule], true))
	require.NoError(t, checkPython(strings.Replace(released[pythonModule], "**options", "**rest", 1), false))
	for _, c := range []struct{ old, new, verdict, naming string }{
		{"str | os.PathLike[str]", "str", gone, "run uri"},
		{`"create"`, `"append"`, gone, "run mode"},
		{"Place, mode", "Place, other: int = 0, mode", gone, "run mode"},
		{"*, fast", "*, needed: int, fast", gone, "run requires uri"},
		{"*, fast", "*, extra: int = 0, fast", added, "run extra"},
		{"threads", "cores", gone, "run threads"},
		{"rows: int", "rows: str", gone, "Result.rows"},
		{"at: int", "index: int", gone, "Result.part at"},
		{"(ValueError)", "(Exception)", gone, "Failure is a ValueError"},
	} {
		err := checkPython(strings.Replace(released[pythonModule], c.old, c.new, 1), false)
		require.ErrorContains(t, err, c.verdict, c)
		require.ErrorContains(t, err, c.naming, c)
	}
}
