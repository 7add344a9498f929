package ngram

import (
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// The numbers are from files that pylance wrote.
func TestTokens(t *testing.T) {
	tokens := new(tokenizer)
	for text, want := range map[string][]uint32{
		"maple":      {31920, 16043, 36423},
		"MAPLÉ, map": {31920, 16043, 36423},
		"aaaaaaaaaa": {15477},
		"™a":         {356876},
		"𝐀𝐙𝐕":        {321863},
		"𝐕𝐕𝐕":        {nullToken},
		"pé a-b 天气很": nil,
		"":           nil,
	} {
		require.Equal(t, want, append([]uint32(nil), tokens.appendText(nil, []byte(text))...), text)
	}
}

func TestAWordMayLieAcrossStretches(t *testing.T) {
	tokens := new(tokenizer)
	for before := stretchBytes - 8; before < stretchBytes+4; before++ {
		for _, after := range []string{"", " ", " maple"} {
			text := strings.Repeat(" ", before) + "maple" + after
			require.Equal(t, []uint32{31920, 16043, 36423}, tokens.appendText(nil, []byte(text)), "after %d spaces", before)
		}
	}
}

func TestTheCountOfRowsMayWrapAround(t *testing.T) {
	tokens := &tokenizer{row: math.MaxUint32 - 2}
	for range 4 {
		require.Len(t, tokens.appendText(nil, []byte("maple maple")), 3)
	}
}

func TestEveryTokenGetsItsRows(t *testing.T) {
	random, g := rand.New(rand.NewPCG(1, 2)), new(grouper)
	for _, rows := range []int{300, 20_000, 1} { // a grouper is reused
		g.reset()
		want := map[uint64][]uint64{}
		for _, id := range random.Perm(rows) { // stable row ids come in any order
			text := make([]byte, random.IntN(30))
			for i := range text {
				text[i] = "ab9 "[random.IntN(4)]
			}
			start := len(g.tokens)
			g.tokens = g.appendText(g.tokens, text)
			g.endRow(uint64(id) * 3)
			for _, token := range g.tokens[start:] {
				want[uint64(token)] = append(want[uint64(token)], uint64(id)*3)
			}
		}
		var tokens []uint64
		require.NoError(t, g.write(func(key, stored []byte) error {
			token := binary.BigEndian.Uint64(key)
			tokens = append(tokens, token)
			set, err := rowset.Parse(stored, rowset.NoWholeFragments)
			var ids []uint64
			for batch := range set.Batches() {
				ids = append(ids, batch...)
			}
			require.Equal(t, slices.Sorted(slices.Values(want[token])), ids)
			return err
		}))
		require.Equal(t, slices.Sorted(maps.Keys(want)), tokens)
	}
}
