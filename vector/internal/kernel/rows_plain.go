package kernel

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

func byteDotPlain(a, b []int8) (sum int32) {
	b = b[:len(a)]
	for i, v := range a {
		sum += int32(v) * int32(b[i])
	}
	return sum
}

func byteDotsPlain(r *Rows, from uint32, to []uint32, out []float32) {
	for i, id := range to {
		out[i] = float32(byteDotPlain(r.int8s(int(from)), r.int8s(int(id))))
	}
}

// gatherPlain stores each row down a column of the tile.
func gatherPlain(tile []uint32, r *Rows, ids *[TileLanes]uint32) {
	for lane, id := range ids {
		for w, word := range r.row(int(id)) {
			tile[w*TileLanes+lane] = word
		}
	}
}

var noMembers = func() (best [Kept][TileLanes]float32) {
	for i := range Kept * TileLanes {
		best[i/TileLanes][i%TileLanes] = float32(math.Inf(1))
	}
	return best
}()

// bestMembersPlain leaves each lane's least scores in order, and +Inf where members
// are lacking. A score has its member's number in place of its lowest bits, so that
// one minimum keeps both.
func bestMembersPlain(t *Tile, members *Rows, first int, biases []float32) {
	t.best = noMembers
	row := make([]uint32, members.width)
	floats, bytes := arrow.GetData[float32](arrow.GetBytes(row)), arrow.GetData[int8](arrow.GetBytes(row))
	for lane := range TileLanes {
		for w := range row {
			row[w] = t.words[w*TileLanes+lane]
		}
		for number, bias := range biases {
			var product float32
			if members.floats {
				product = dotPlain[float32](floats, members.float32s(first+number))
			} else {
				product = float32(byteDotPlain(bytes, members.int8s(first+number)))
			}
			score := math.Float32frombits(math.Float32bits(t.own[lane]+bias-2*product)&^(MaxMembers-1) | uint32(number))
			for rank := range Kept {
				if score < t.best[rank][lane] {
					t.best[rank][lane], score = score, t.best[rank][lane]
				}
			}
		}
	}
}
