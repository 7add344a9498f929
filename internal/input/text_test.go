package input

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func TestTheRowsOfTextAreEstimated(t *testing.T) {
	const rows = 100_000 // more than are sampled
	for header, line := range map[string]string{"id,a,b\n": "%06d,\"x\",1.5\r\n", "": `{"id": "%06d", "a long name": 1}` + "\n"} {
		text := []byte(header)
		for i := range rows {
			text = fmt.Appendf(text, line, i)
		}
		name := filepath.Join(t.TempDir(), "input")
		require.NoError(t, os.WriteFile(name, text, 0o600))
		in, err := Open(t.Context(), name, Options{Selection: Selection{Key: "id"}, TypeOf: func(string) arrow.DataType { return nil }})
		require.NoError(t, err)
		require.InEpsilon(t, rows, in.Rows, 0.01, line)
	}
}
