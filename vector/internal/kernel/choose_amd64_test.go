//go:build !purego

package kernel

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The generator takes registers of AVX-512 when it runs out of others. A processor
// that has them would pass every other test.
func TestAVX2KernelsNeedNoAVX512(t *testing.T) {
	source, err := os.ReadFile("kernel_amd64.s")
	require.NoError(t, err)
	needs := regexp.MustCompile(`Requires:.*AVX512|\bZ\d+\b|\b[XY](1[6-9]|[23]\d)\b`)
	functions := strings.Split(string(source), "\n// func ")[1:]
	require.NotEmpty(t, functions)
	for _, function := range functions {
		name, _, _ := strings.Cut(function, "(")
		require.Equal(t, strings.HasSuffix(name, "AVX512") || strings.HasSuffix(name, "VNNI"), needs.MatchString(function), name)
	}
}
