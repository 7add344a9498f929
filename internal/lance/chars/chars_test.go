package chars

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func TestEveryCharacterAgreesWithStock(t *testing.T) {
	var text, alphanumeric []byte
	for r := range rune(unicode.MaxRune + 1) {
		if !utf8.ValidRune(r) {
			continue
		}
		if text = utf8.AppendRune(text, r); IsAlphanumeric(r) {
			alphanumeric = utf8.AppendRune(alphanumeric, r)
		}
	}
	file := filepath.Join(t.TempDir(), "text")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	stock := bytes.Split(pylance.Python(t, "testdata/stock.py", file), []byte{0xff})
	for i, ours := range [][]byte{alphanumeric, AppendLower(nil, text), AppendFolded(nil, text)} {
		require.Len(t, ours, len(stock[i]), "conversion %d", i)
		for at := 0; at < len(ours); at += 64 {
			end := min(at+64, len(ours))
			if !bytes.Equal(stock[i][at:end], ours[at:end]) {
				t.Fatalf("conversion %d: stock gives %+q, and we give %+q", i, stock[i][at:end], ours[at:end])
			}
		}
	}
}

func TestWhatIsNoCharacterIsLeftAlone(t *testing.T) {
	text := []byte("\xffÉ\xc3A\xe2\x84")
	require.Equal(t, "x\xffé\xc3a\xe2\x84", string(AppendLower([]byte("x"), text)))
	require.Equal(t, "x\xffE\xc3A\xe2\x84", string(AppendFolded([]byte("x"), text)))
	for _, r := range []rune{-1, 0xd800, utf8.RuneError, unicode.MaxRune + 1} {
		require.False(t, IsAlphanumeric(r))
	}
}
