package fsst

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// SampleSize is how many bytes of values make a good sample for [Train].
const SampleSize = 24 << 10

const (
	rounds = 5
	// A token is a code, or 256 plus a byte that had to be escaped.
	tokens = 512
)

// Train chooses symbols that suit the sample. The encoder takes any values.
func Train(sample [][]byte) *Encoder {
	greedy := &Encoder{greedy: trainMatcher(sample)}
	pairs := &Encoder{pairs: trainPairs(sample)}
	// Speed is worth a twentieth of the stored size, which includes an offset a value.
	offsets := 4 * len(sample)
	if 20*(pairs.Size(sample)+offsets) <= 21*(greedy.Size(sample)+offsets) {
		return pairs
	}
	return greedy
}

// census counts the tokens of a sample, and the pairs of neighbouring tokens.
type census struct {
	single [tokens]int
	pair   [tokens * tokens]int32
	seen   []int32 // the pairs whose count is not zero
}

var censuses = sync.Pool{New: func() any { return new(census) }}

// trainMatcher compresses the sample again and again. After each round the
// symbols in use compete for the table with the joins of neighbouring ones.
func trainMatcher(sample [][]byte) *matcher {
	m := new(matcher)
	m.fill(nil)
	c := censuses.Get().(*census)
	defer censuses.Put(c)
	for round := 1; round <= rounds; round++ {
		for i, value := range sample {
			// Early rounds need only part of the sample.
			if i%rounds < round {
				c.count(m, value, round < rounds)
			}
		}
		m.fill(byGain(c.drain(&m.table, round)))
	}
	return m
}

func (c *census) count(m *matcher, value []byte, join bool) {
	previous := -1
	for i := 0; i < len(value); {
		found := m.find(wordAt(value, i), len(value)-i)
		token, first := int(byte(found)), 256+int(value[i])
		if found == escaped {
			token = first
		}
		c.single[token]++
		if join && previous >= 0 {
			c.countPair(previous, token)
		}
		// The first byte alone is a rival to the whole symbol.
		if found>>8 > 1 {
			c.single[first]++
			if join && previous >= 0 {
				c.countPair(previous, first)
			}
		}
		previous, i = token, i+int(found>>8)
	}
}

func (c *census) countPair(first, second int) {
	at := first*tokens + second
	if c.pair[at]++; c.pair[at] == 1 {
		c.seen = append(c.seen, int32(at))
	}
}

// drain returns how many bytes each candidate would cover, and empties c.
func (c *census) drain(t *Table, minCount int) map[symbol]int {
	symbolOf := func(token int) symbol {
		if token >= 256 {
			return symbol{uint64(token - 256), 1}
		}
		return symbol{t.words[token], t.lengths[token]}
	}
	gains := map[symbol]int{}
	for token, count := range c.single {
		if s := symbolOf(token); count > 0 && s.length == 1 {
			gains[s] += 8 * count // escapes are slow as well as large
		} else if count >= minCount {
			gains[s] += count * int(s.length)
		}
	}
	for _, at := range c.seen {
		first, second := symbolOf(int(at/tokens)), symbolOf(int(at%tokens))
		if count := int(c.pair[at]); count > minCount && first.length < 8 {
			joined := symbol{first.word | second.word<<(8*first.length), min(8, first.length+second.length)}
			gains[joined] += count * int(joined.length)
		}
		c.pair[at] = 0
	}
	c.single, c.seen = [tokens]int{}, c.seen[:0]
	return gains
}

// byGain returns the symbols, best first.
func byGain(gains map[symbol]int) []symbol {
	return slices.SortedFunc(maps.Keys(gains), func(a, b symbol) int {
		return cmp.Or(gains[b]-gains[a], cmp.Compare(a.word, b.word), cmp.Compare(a.length, b.length))
	})
}

func trainPairs(sample [][]byte) *pairCoder {
	var singles [256]int
	gains := map[symbol]int{}
	for _, value := range sample {
		for i, b := range value {
			if singles[b]++; i%2 == 1 {
				gains[symbol{uint64(value[i-1]) | uint64(b)<<8, 2}]++
			}
		}
	}
	for b, count := range singles {
		if count > 0 {
			gains[symbol{uint64(b), 1}] = count
		}
	}
	symbols := byGain(gains)
	return newPairCoder(symbols[:min(len(symbols), maxSymbols)])
}
