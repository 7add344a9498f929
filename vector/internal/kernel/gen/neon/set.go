package main

import (
	"math"
	"slices"
)

const (
	tileRegs  = 6 // registers across a tile's rows
	groupSize = 4 // centroids scored at once
	lineBytes = tileRegs * 16
)

func nearest() {
	function("nearestSIMD", "(tile *float32, dim int, packed *float32, groups int, numbers, best *int32, norms *float32)", func() {
		tile, dim, packed := argument("tile"), argument("dim"), argument("packed")
		numbers, best, norms := argument("numbers"), argument("best"), argument("norms")
		scope(func() { halfNorms(tile, norms, dim) })
		repeat(argument("groups"), 1, func() {
			scores := slices.Collect(slices.Chunk(vectors(groupSize*tileRegs), tileRegs))
			scope(func() { scoreGroup(scores, tile, packed, norms, dim) })
			keepBest(scores, numbers, best)
		})
	})
}

func halfNorms(tile, norms, dim general) {
	squares, line := zeros(tileRegs), copyOf(tile)
	repeat(copyOf(dim), 1, func() {
		for r, x := range load(line, 0, tileRegs) {
			fmla(squares[r], x, x)
		}
		advance(lineBytes, line)
	})
	half := repeated(math.Float32bits(0.5))
	for _, square := range squares {
		fmul(square, square, half)
	}
	store(norms, 0, squares...)
}

func scoreGroup(scores [][]vector, tile, packed, norms, dim general) {
	scope(func() {
		own, biases, bias := load(norms, 0, tileRegs), load(packed, 0, 1)[0], newVector()
		for c := range scores {
			dup(bias, biases, c)
			for r, score := range scores[c] {
				fadd(score, own[r], bias)
			}
		}
	})
	advance(4*groupSize, packed)
	line := copyOf(tile)
	repeat(copyOf(dim), 1, func() {
		values := load(packed, 0, 1)[0]
		for r, x := range load(line, 0, tileRegs) {
			for c := range scores {
				fmlsLane(scores[c][r], x, values, c)
			}
		}
		advance(lineBytes, line)
		advance(4*groupSize, packed)
	})
}

func keepBest(scores [][]vector, numbers, best general) {
	scope(func() {
		lowByte, all, number := repeated(0xff), load(numbers, 0, 1)[0], newVector()
		for c := range scores {
			dup(number, all, c)
			for r, score := range scores[c] {
				if bit(score, number, lowByte); c > 0 {
					smin(scores[0][r], scores[0][r], score)
				}
			}
		}
	})
	for r, before := range load(best, 0, tileRegs) {
		smin(scores[0][r], scores[0][r], before)
	}
	store(best, 0, scores[0]...)
	advance(4*groupSize, numbers)
}

func pack() {
	function("packSIMD", "(tile, rows *float32, strideBytes, dim int, centre, scaleAndLimits *float32)", func() {
		tile, centre, factors := argument("tile"), argument("centre"), argument("scaleAndLimits")
		rows, all := spaced(argument("rows"), argument("strideBytes"), lanes), vectors(3)
		scale, low, high := all[0], all[1], all[2]
		emit("VLD3R (R%d), [V%d.S4, V%d.S4, V%d.S4]", factors, scale, low, high)
		repeat(argument("dim"), lanes, func() {
			var block []vector
			middle := load(centre, 0, 1)[0]
			for _, row := range rows {
				x := load(row, 0, 1)[0]
				fsub(x, x, middle)
				fmul(x, x, scale)
				fmax(x, x, low)
				fmin(x, x, high)
				block = append(block, x)
			}
			transpose(block)
			for i, x := range block {
				store(tile, i*lineBytes, x)
			}
			advance(lanes*lineBytes, tile)
			advance(16, append(rows, centre)...)
		})
	})
}
