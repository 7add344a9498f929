package buildindex

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/registry"
)

// The Dataflow template has a parameter for each setting that a kind declares, between
// lance_version and file. `make record-api` writes them.
func TestTheTemplateHasTheKindsSettings(t *testing.T) {
	const file = "../../../deploy/dataflow/buildindex.json"
	var lines string
	params, usedBy := paramsOf(registry.All())
	for _, param := range params {
		label := strings.ToUpper(param.Name[:1]) + strings.ReplaceAll(param.Name[1:], "_", " ")
		help, err := json.Marshal(helpOf(param, usedBy[param.Name]) + ".")
		require.NoError(t, err)
		lines += fmt.Sprintf(`    {"name": %q, "label": %q, "helpText": %s, "isOptional": true`, param.Name, label, help)
		if _, isCount := param.Default.(int); isCount {
			lines += `, "regexes": ["^[1-9][0-9]*$"]`
		}
		lines += "},\n"
	}
	stored, err := os.ReadFile(file)
	require.NoError(t, err)
	parts := regexp.MustCompile(`(?s)^(.*"Type", "helpText": ")[^"]*(".*"lance_version"[^\n]*\n).*?( *\{"name": "file".*)$`).FindStringSubmatch(string(stored))
	require.NotNil(t, parts)
	want := parts[1] + cli.Or(registry.Names()) + "." + parts[2] + lines + parts[3]
	if os.Getenv("LANCEBEAM_RECORD") != "" {
		require.NoError(t, os.WriteFile(file, []byte(want), 0o644))
		return
	}
	require.Equal(t, want, string(stored), "run `make record-api`")
}
