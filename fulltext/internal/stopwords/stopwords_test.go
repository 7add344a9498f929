package stopwords_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/fulltext/internal/stem"
	"github.com/lancebeam/lancebeam/fulltext/internal/stopwords"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func TestAgreesWithStock(t *testing.T) {
	dictionaries := filepath.Join(pylance.Root(), ".data", "dictionaries")
	require.DirExists(t, dictionaries, "this test needs Debian's dictionaries; run `make dictionaries` first")
	stride := cmp.Or(os.Getenv("LANCEBEAM_STRIDE"), "31")
	var stock map[string]struct {
		Tried   int
		Dropped []string
	}
	require.NoError(t, json.Unmarshal(pylance.Python(t, "testdata/dropped.py", "lists", dictionaries, stride), &stock))
	for _, language := range stem.Languages() {
		require.NotEmpty(t, stock[language].Dropped, language)
		assert.Equal(t, stock[language].Dropped, stopwords.For(language), language)
		t.Logf("count: words tried as stop words %d", stock[language].Tried)
	}
}

func TestUnknownLanguageHasNone(t *testing.T) {
	for _, unknown := range []string{"", "english", "Polish", "../lists/English"} {
		assert.Nil(t, stopwords.For(unknown), unknown)
	}
}
