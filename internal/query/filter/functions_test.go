package filter

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the list of functions in the docs")

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestDocsListTheFunctions(t *testing.T) {
	const page, mark = "../../../docs/filters.md", "<!-- The rest is generated from internal/query/filter/functions.go. -->\n"
	var list strings.Builder
	for _, family := range functions {
		fmt.Fprintf(&list, "\n### %s\n\n| Function | Gives | Also named |\n|---|---|---|\n", family.family)
		for _, f := range family.members {
			names := strings.Fields(f.names)
			others := mapped(names[1:], func(name string) string { return "`" + name + "`" })
			fmt.Fprintf(&list, "| `%s(%s)` | %s | %s |\n", names[0], f.takes, f.gives, strings.Join(others, ", "))
		}
	}
	head, listed, found := strings.Cut(readText(t, page), mark)
	require.True(t, found)
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(head+mark+list.String()), 0o600))
		return
	}
	require.Equal(t, list.String(), listed, "run this test with -update")
}

func TestEveryFunctionIsComparedWithStockLance(t *testing.T) {
	compared := readText(t, "testdata/filters.txt") + readText(t, "testdata/values.txt")
	for name, f := range functionsByName() {
		assert.Regexp(t, `\b`+name+`\b`, compared)
		parameterNames, _ := f.parametersFor(0)
		for _, parameter := range parameterNames {
			assert.Contains(t, parameters, parameter, name)
		}
	}
}
