package extsort

// leastDense is the fewest pairs that pay for the tables of [wideSorter.sortDense].
const leastDense = 512

// sortDense suits words that seldom repeat, as in UUIDs and hashes. It renumbers the bytes that
// occur at each place, so that the words lie as close as numbers do and a radix sort takes two passes.
func (s *wideSorter) sortDense(pairs, scratch []pair, depth, round int) {
	var seen [8][256]bool
	for _, p := range pairs {
		w := p.key
		seen[0][uint8(w)], seen[1][uint8(w>>8)], seen[2][uint8(w>>16)], seen[3][uint8(w>>24)] = true, true, true, true
		seen[4][uint8(w>>32)], seen[5][uint8(w>>40)], seen[6][uint8(w>>48)], seen[7][uint8(w>>56)] = true, true, true, true
	}
	worth, unit := &s.worth, uint64(1)
	for place := range seen {
		var next uint64
		for b, occurs := range &seen[place] {
			if occurs {
				worth[place][b], next = next, next+unit
			}
		}
		unit = next
	}
	for i, p := range pairs {
		w := p.key
		pairs[i].key = worth[0][uint8(w)] + worth[1][uint8(w>>8)] + worth[2][uint8(w>>16)] + worth[3][uint8(w>>24)] +
			worth[4][uint8(w>>32)] + worth[5][uint8(w>>40)] + worth[6][uint8(w>>48)] + worth[7][uint8(w>>56)]
	}
	if sorted := sortPairs(pairs, scratch); &sorted[0] != &pairs[0] {
		copy(pairs, sorted)
	}
	for end := 1; end < len(pairs); end++ {
		if start := end - 1; pairs[start].key == pairs[end].key {
			for end < len(pairs) && pairs[end].key == pairs[start].key {
				end++
			}
			pairs[start].key = s.arena.word(pairs[start].value, depth)
			s.sortTies(pairs[start:end], scratch, depth, round)
		}
	}
}
