package zonemap

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	blockBytes     = 32
	maxFilterBytes = 128 << 20
)

// splitBlock is a split block Bloom filter, as in Parquet: blocks of eight
// little-endian words of 32 bits. The high half of a hash picks a block, and the
// low half one bit in each of its words.
type splitBlock []byte

func (f splitBlock) block(hash uint64) *[blockBytes]byte {
	return (*[blockBytes]byte)(f[(hash>>32)*uint64(len(f)/blockBytes)>>32*blockBytes:])
}

// wordPair returns the bits of a hash in two neighbouring words, given their multipliers.
func wordPair(hash uint64, first, second uint32) uint64 {
	return 1<<(uint32(hash)*first>>27) | 1<<32<<(uint32(hash)*second>>27)
}

func masks(hash uint64) (a, b, c, d uint64) {
	return wordPair(hash, 0x47b6137b, 0x44974d91), wordPair(hash, 0x8824ad5b, 0xa2b7289d),
		wordPair(hash, 0x705495c7, 0x2df1424b), wordPair(hash, 0x9efc4947, 0x5c6bfb31)
}

func (f splitBlock) add(hashes []uint64) {
	le := binary.LittleEndian
	for _, hash := range hashes {
		block := f.block(hash)
		a, b, c, d := masks(hash)
		le.PutUint64(block[0:], le.Uint64(block[0:])|a)
		le.PutUint64(block[8:], le.Uint64(block[8:])|b)
		le.PutUint64(block[16:], le.Uint64(block[16:])|c)
		le.PutUint64(block[24:], le.Uint64(block[24:])|d)
	}
}

func (f splitBlock) mayHold(hash uint64) bool {
	le, block := binary.LittleEndian, f.block(hash)
	a, b, c, d := masks(hash)
	return a&^le.Uint64(block[0:])|b&^le.Uint64(block[8:])|c&^le.Uint64(block[16:])|d&^le.Uint64(block[24:]) == 0
}

// union returns a filter of the values of two of one size, and the share of its bits that are set.
func (f splitBlock) union(other splitBlock) (splitBlock, float64) {
	both, set := make(splitBlock, len(f)), 0
	for i := 0; i < len(f); i += 8 {
		word := binary.LittleEndian.Uint64(f[i:]) | binary.LittleEndian.Uint64(other[i:])
		binary.LittleEndian.PutUint64(both[i:], word)
		set += bits.OnesCount64(word)
	}
	return both, float64(set) / float64(8*len(f))
}

// expectedFill returns the share of a filter's bits that distinct values set.
func expectedFill(values, size int) float64 { return -math.Expm1(-float64(values) / float64(size)) }

// filterBytes returns the least power of two at which a filter of some distinct
// values is wrong with at most the given probability, within the format's limits.
func filterBytes(values int, probability float64) int {
	size := blockBytes
	for size < maxFilterBytes && falsePositives(float64(values)/float64(size/blockBytes)) > probability {
		size *= 2
	}
	return size
}

// falsePositives returns how often a filter holds a value that was never added. The
// number of values in a block follows a Poisson distribution with the given mean.
func falsePositives(mean float64) (sum float64) {
	const mostMean = 512 // beyond which every bit is set, and the first term underflows
	if mean > mostMean {
		return 1
	}
	chance, unset := math.Exp(-mean), 1.0
	for n := 1.0; n < 2*mostMean; n++ {
		chance, unset = chance*mean/n, unset*31/32
		sum += chance * math.Pow(1-unset, 8)
	}
	return sum
}
