//go:build !purego

package kernel

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

const lanes = 4

const (
	// neon is on every arm64 processor that Go runs on.
	neon instructionSet = iota + 1
	sdot
)

var instructionSetNames = []string{"Go", "NEON", "SDOT"}

func bestInstructionSet() instructionSet {
	if cpu.ARM64.HasASIMDDP || runtime.GOOS == "darwin" { // all Apple silicon has it, but not every macOS says so
		return sdot
	}
	return neon
}

func byteDots(r *Rows, from uint32, to []uint32, out []float32) {
	switch own := &r.row(int(from))[0]; inUse {
	case sdot:
		byteDotsSDOT(own, &r.words[0], 4*r.width, &to[0], len(to), &out[0])
	case neon:
		byteDotsNEON(own, &r.words[0], 4*r.width, &to[0], len(to), &out[0])
	default:
		byteDotsPlain(r, from, to, out)
	}
}

func gather(tile []uint32, r *Rows, ids *[TileLanes]uint32) {
	if inUse == plainGo {
		gatherPlain(tile, r, ids)
		return
	}
	gatherNEON(&tile[0], &r.words[0], 4*r.width, &ids[0])
}

func bestMembers(t *Tile, members *Rows, first int, biases []float32) {
	t.best = noMembers
	switch rows, stride := &members.row(first)[0], 4*members.width; {
	case inUse == plainGo:
		bestMembersPlain(t, members, first, biases)
	case members.floats:
		bestFloatsNEON(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &t.best[0][0])
	case inUse == sdot:
		bestBytesSDOT(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &t.best[0][0])
	default:
		bestBytesNEON(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &t.best[0][0])
	}
}
