package writejob

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// A later run reads an attempt, and would append twice if it misread it.
func TestTheLayoutOfAnAttempt(t *testing.T) {
	golden, err := os.ReadFile("testdata/attempt-format-1.json")
	require.NoError(t, err)
	written, err := json.Marshal(attempt{Transaction: "id", After: 3})
	require.NoError(t, err)
	require.JSONEq(t, string(golden), string(written), "a new layout needs a new checkpoint format")
}
