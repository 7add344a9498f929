package filter

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// shortList is the longest IN list that Lance rewrites with = and OR.
const shortList = 3

// floatRank orders floats as Lance's filters do: by the IEEE total order, but
// with no sign on a zero or a NaN. So every NaN lies above infinity.
func floatRank(f float64) uint64 {
	if hasTwin(f) {
		f = math.Abs(f)
	}
	return totalRank(f)
}

// hasTwin reports whether f equals the value with the other sign.
func hasTwin(f float64) bool { return f == 0 || math.IsNaN(f) }

func fitsFloat32(f float64) bool { return math.Float64bits(float64(float32(f))) == math.Float64bits(f) }

// totalRank is the IEEE total order, which index keys follow.
func totalRank(f float64) uint64 {
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | signBit)
}

// nearestFloat returns the bits of the value of type t that is nearest to the
// one with the given total rank, and that value's own rank.
func nearestFloat(t arrow.DataType, rank uint64) (bits, nearestRank uint64) {
	bits = rank ^ (uint64(int64(^rank)>>63) | signBit)
	switch x := math.Float64frombits(bits); t.ID() {
	case arrow.FLOAT16:
		n, _ := half.Nearest(x) // too large is infinite
		return uint64(n.Uint16()), totalRank(float64(half.Float32(n)))
	case arrow.FLOAT32:
		return uint64(math.Float32bits(float32(x))), totalRank(float64(float32(x)))
	}
	return bits, rank
}

// withNegativeNaNs takes a set of index keys in which only the positive NaNs are
// right. The negative ones have the lowest keys, in reverse order, and each is
// made a member just if its positive twin is.
func withNegativeNaNs(codec sortkey.Codec, s set) set {
	negativeInfinity, infinity := codec.Infinities()
	last := negativeInfinity + infinity // a key and its twin add up to this
	parts := []set{inAtLeast(2, s, set{rankEdge(negativeInfinity)})}
	for pair := range slices.Chunk(inAtLeast(2, s, set{rankEdge(infinity + 1)}).ranks(), 2) {
		low := ""
		if len(pair) == 2 && pair[1] <= last {
			low = rankEdge(last - pair[1] + 1)
		}
		if pair[0] <= last {
			parts = append(parts, span(low, rankEdge(last-pair[0]+1)))
		}
	}
	return inAtLeast(1, parts...)
}

// listedByBits reports whether Lance compares a float with the varying items of an
// IN list by their bits, so that the sign of a zero or a NaN counts. It does
// unless it rewrites the list, to which it first adds its constants' twins.
func listedByBits(value *expr, list []*expr) bool {
	if value.class() != floatClass || value.constant != nil || len(list) == 1 {
		return false
	}
	length, constants := len(list), map[uint64]bool{}
	for _, item := range list {
		if item.class() == floatClass && bitWidth(item.typ) > bitWidth(value.typ) {
			return true // the value is cast, and so is no plain column
		}
		if item.constant != nil && !item.isNullConstant() && item.class() == floatClass && hasTwin(item.constant.floats[0]) {
			constants[math.Float64bits(item.constant.floats[0])] = true
		}
	}
	for bits := range constants {
		if !constants[bits^signBit] {
			length++
		}
	}
	return length > shortList || value.column == "" || value.nested
}

func sameBits(left, right *expr) (*expr, error) {
	return strict(boolType, func(_ *frame, out *vector, in []vector) {
		for i, x := range in[0].floats {
			out.truths[i] = truthOf(math.Float64bits(x) == math.Float64bits(in[1].floats[i]))
		}
	}, left, right)
}
