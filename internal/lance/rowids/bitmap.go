package rowids

import (
	"bytes"
	"fmt"
	"io"
	"math/bits"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
)

// DecodeBitmap parses and checks a portable 32-bit Roaring bitmap.
func DecodeBitmap(data []byte) (*roaring.Bitmap, error) {
	return readBitmap(bytes.NewReader(data))
}

func readBitmap(r io.Reader) (b *roaring.Bitmap, err error) {
	// The library trusts a bitmap that has not passed Validate.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			b, err = nil, fmt.Errorf("invalid Roaring bitmap: %w", err)
		}
	}()
	b = roaring.New()
	if _, err := b.ReadFrom(r); err != nil {
		return nil, err
	}
	return b, b.Validate()
}

// ranked is a bit set that knows how many members come before each word, so a
// rank takes constant time. Roaring counts them anew for each.
type ranked struct {
	words  []uint64
	before []uint32
	count  uint64
}

func newRanked(words []uint64) *ranked {
	r := &ranked{words: words, before: make([]uint32, len(words))}
	for i, w := range words {
		r.before[i] = uint32(r.count)
		r.count += uint64(bits.OnesCount64(w))
	}
	return r
}

// rank returns how many members are below n, and whether n is one.
func (r *ranked) rank(n uint64) (uint64, bool) {
	if n/64 >= uint64(len(r.words)) {
		return 0, false
	}
	word, bit := r.words[n/64], uint64(1)<<(n%64)
	return uint64(r.before[n/64]) + uint64(bits.OnesCount64(word&(bit-1))), word&bit != 0
}

// fill writes base plus each member, leaving out the first skip members.
func (r *ranked) fill(dst []uint64, skip, base uint64) {
	w := sort.Search(len(r.before), func(i int) bool { return uint64(r.before[i]) > skip }) - 1
	word := r.words[w]
	for range skip - uint64(r.before[w]) {
		word &= word - 1
	}
	for i := range dst {
		for word == 0 {
			w++
			word = r.words[w]
		}
		dst[i] = base + uint64(w*64+bits.TrailingZeros64(word))
		word &= word - 1
	}
}
