package compactjob

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStoredReservationStillReads(t *testing.T) {
	stored, err := os.ReadFile("testdata/reservation-format-1.json")
	require.NoError(t, err)
	var read reservation
	require.NoError(t, json.Unmarshal(stored, &read))
	require.Equal(t, reservation{12, "0b9a3f0e-6f0c-5d0b-9c53-3f1f0a3d7e21", 7}, read)
}
