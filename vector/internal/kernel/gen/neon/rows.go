package main

import (
	"math"
	"slices"
)

const (
	tileLanes     = 32
	kept          = 4
	maxMembers    = 1 << 10
	membersAtOnce = 4
	// sumsPerMember makes sixteen registers of sums, which keep four units busy.
	sumsPerMember = 4
)

// multiplier is a way to add up the products of words, lane by lane.
type multiplier struct {
	bytes bool
	// sums is how many registers hold the sums for one register of words.
	sums int
	add  func(sums []vector, a, b vector)
	// addLane takes one lane of b for all.
	addLane func(sums, all []vector, b vector, lane int)
}

func oneInstruction(bytes bool, add func(d, n, m vector), addLane func(d, n, m vector, lane int)) multiplier {
	return multiplier{
		bytes: bytes, sums: 1,
		add: func(sums []vector, a, b vector) { add(sums[0], a, b) },
		addLane: func(sums, all []vector, b vector, lane int) {
			for i, a := range all {
				addLane(sums[i], a, b, lane)
			}
		},
	}
}

// widening is for int8s without SDOT. Two products may overflow an int16, so each is widened by itself.
func widening() multiplier {
	add := func(sums []vector, a, b vector) {
		scope(func() {
			products := vectors(2)
			smull(products[0], a, b)
			smull2(products[1], a, b)
			sadalp(sums[0], products[0])
			sadalp(sums[1], products[1])
		})
	}
	return multiplier{bytes: true, sums: 2, add: add, addLane: func(sums, all []vector, b vector, lane int) {
		scope(func() {
			word := newVector()
			dup(word, b, lane)
			for i, a := range all {
				add(sums[2*i:], a, word)
			}
		})
	}}
}

// total returns the register that has a sum for each word.
func (m multiplier) total(sums []vector) vector {
	if m.sums == 2 {
		addp(sums[0], sums[0], sums[1])
	}
	return sums[0]
}

func rowKernels() {
	gather()
	dot := oneInstruction(true, sdot, sdotLane)
	byteDots("byteDotsSDOT", dot)
	byteDots("byteDotsNEON", widening())
	best("bestBytesSDOT", dot)
	best("bestBytesNEON", widening())
	best("bestFloatsNEON", oneInstruction(false, fmla, fmlaLane))
}

// rowsAt returns the rows of the next n ids.
func rowsAt(rows, stride, ids general, n int) (all []general) {
	for range n {
		row := newGeneral()
		emit("MOVWU.P 4(R%d), R%d", ids, row)
		emit("MADD R%d, R%d, R%d, R%[3]d", stride, rows, row)
		all = append(all, row)
	}
	return all
}

func gather() {
	function("gatherNEON", "(tile, rows *uint32, stride int, ids *uint32)", func() {
		tile, rows, stride, ids, left := argument("tile"), argument("rows"), argument("stride"), argument("ids"), newGeneral()
		emit("MOVD $%d, R%d", tileLanes, left)
		repeat(left, lanes, func() {
			starts, line := rowsAt(rows, stride, ids, lanes), copyOf(tile)
			repeat(copyOf(stride), 16, func() {
				var block []vector
				for _, row := range starts {
					block = append(block, load(row, 0, 1)...)
				}
				transpose(block)
				for i, x := range block {
					store(line, 4*tileLanes*i, x)
				}
				advance(16*tileLanes, line)
				advance(16, starts...)
			})
			advance(16, tile)
		})
	})
}

func byteDots(name string, m multiplier) {
	function(name, "(from, rows *uint32, stride int, ids *uint32, n int, out *float32)", func() {
		from, rows, stride, ids := argument("from"), argument("rows"), argument("stride"), argument("ids")
		left, out := argument("n"), argument("out")
		for _, n := range []int{4, 1} {
			repeat(left, n, func() {
				starts, at := rowsAt(rows, stride, ids, n), copyOf(from)
				sums := slices.Collect(slices.Chunk(zeros(2*n), 2))
				repeat(copyOf(stride), 64, func() {
					own := load(at, 0, 4)
					for r, row := range starts {
						scope(func() {
							for i, x := range load(row, 0, 4) {
								m.add(sums[r][i*m.sums%2:], own[i], x)
							}
						})
					}
					advance(64, append(starts, at)...)
				})
				for _, pair := range sums {
					addp(pair[0], pair[0], pair[1])
				}
				totals, later := newVector(), newVector()
				addp(totals, sums[0][0], sums[1%n][0])
				addp(later, sums[2%n][0], sums[3%n][0])
				addp(totals, totals, later)
				scvtf(totals, totals)
				emit("%s.P F%d, %d(R%d)", map[int]string{4: "FMOVQ", 1: "FMOVS"}[n], totals, 4*n, out)
			})
		}
	})
}

// best takes some lanes of the tile at a time. It reads up to three rows past the last
// member, and ignores them. It expects best to be +Inf.
func best(name string, m multiplier) {
	function(name, "(tile, members *uint32, stride, n int, own, biases, best *float32)", func() {
		tile, stride, n, own, out := argument("tile"), argument("stride"), argument("n"), argument("own"), argument("best")
		regs, left := sumsPerMember/m.sums, newGeneral()
		emit("MOVD $%d, R%d", tileLanes, left)
		repeat(left, regs*lanes, func() {
			members, biases, number, group := argument("members"), argument("biases"), newGeneral(), newLabel()
			emit("MOVD $0, R%d", number)
			label(group)
			sums := slices.Collect(slices.Chunk(zeros(membersAtOnce*sumsPerMember), sumsPerMember))
			scope(func() { multiply(m, sums, tile, members, stride) })
			for r := range regs {
				var products []vector
				for _, member := range sums {
					product := m.total(member[r*m.sums:])
					if products = append(products, product); m.bytes {
						scvtf(product, product)
					}
				}
				scope(func() { rank(products, 16*r, own, copyOf(biases), out, copyOf(number), n) })
			}
			advance(4*membersAtOnce, biases)
			advance(membersAtOnce, number)
			branch(number, "LT", n, group)
			advance(16*regs, tile, own, out)
		})
	})
}

// multiply adds up the products of a group of members, and moves to the next.
func multiply(m multiplier, sums [][]vector, tile, members, stride general) {
	rows, line := spaced(members, stride, membersAtOnce), copyOf(tile)
	repeat(copyOf(stride), 16, func() {
		var words []vector
		for _, row := range rows {
			words = append(words, load(row, 0, 1)...)
		}
		for lane := range lanes {
			scope(func() {
				x := load(line, 4*tileLanes*lane, sumsPerMember/m.sums)
				for i := range sums {
					m.addLane(sums[i], x, words[i], lane)
				}
			})
		}
		advance(16*tileLanes, line)
		advance(16, rows...)
	})
	emit("MOVD R%d, R%d", rows[membersAtOnce-1], members)
}

// rank offers a group's members to the four lanes at some byte of a line.
func rank(products []vector, offset int, owns, biases, out, number, n general) {
	own, lowBits, two, done := load(owns, offset, 1)[0], repeated(maxMembers-1), repeated(math.Float32bits(2)), newLabel()
	var best []vector
	for rank := range kept {
		best = append(best, load(out, 4*tileLanes*rank+offset, 1)...)
	}
	for _, product := range products {
		scope(func() {
			score := newVector()
			emit("VLD1R.P 4(R%d), [V%d.S4]", biases, score)
			fadd(score, score, own)
			fmls(score, product, two)
			bit(score, broadcast(number), lowBits)
			for rank := kept - 1; rank > 0; rank-- {
				fmax(product, best[rank-1], score)
				fmin(best[rank], best[rank], product)
			}
			fmin(best[0], best[0], score)
		})
		advance(1, number)
		branch(number, "EQ", n, done)
	}
	label(done)
	for rank, v := range best {
		store(out, 4*tileLanes*rank+offset, v)
	}
}
