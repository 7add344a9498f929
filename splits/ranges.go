package splits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

const (
	// plainRanges is the most ranges of a fragment that are written as numbers.
	plainRanges = 32
	// maxRanges bounds the memory that a split takes once it is unpacked.
	maxRanges = 1 << 22
	// maxOffset is the most rows that a fragment can have.
	maxOffset = 1 << 32
)

func newFragment(id uint32, ranges []lance.RowRange) Fragment {
	f := Fragment{ID: id}
	if len(ranges) <= plainRanges {
		for _, r := range ranges {
			f.Ranges = append(f.Ranges, []int64{r.Start, r.End})
		}
		return f
	}
	var gaps, lengths []byte
	var previous int64
	for _, r := range ranges {
		gaps = binary.AppendUvarint(gaps, uint64(r.Start-previous))
		lengths = binary.AppendUvarint(lengths, uint64(r.End-r.Start))
		previous = r.End
	}
	f.Packed = deflate(gaps, lengths)
	return f
}

// RowRanges returns the fragment's rows, in order, whichever way they are stored.
func (f Fragment) RowRanges() ([]lanceio.RowRange, error) {
	ranges, err := f.decode()
	if err != nil {
		return nil, fmt.Errorf("fragment %d: %w", f.ID, err)
	}
	var previous int64
	for _, r := range ranges {
		if r.Start < previous || r.End <= r.Start || r.End > maxOffset {
			return nil, fmt.Errorf("fragment %d: the range from %d to %d is empty, out of order or too large", f.ID, r.Start, r.End)
		}
		previous = r.End
	}
	return ranges, nil
}

func (f Fragment) decode() (ranges []lance.RowRange, _ error) {
	switch {
	case (len(f.Ranges) == 0) == (len(f.Packed) == 0):
		return nil, errors.New(`it must have either "ranges" or "packed"`)
	case len(f.Packed) > 0:
		return unpack(f.Packed)
	}
	for _, pair := range f.Ranges {
		if len(pair) != 2 {
			return nil, fmt.Errorf("a range is two numbers, not %d", len(pair))
		}
		ranges = append(ranges, lance.RowRange{Start: pair[0], End: pair[1]})
	}
	return ranges, nil
}

var errTooManyRanges = fmt.Errorf("it has more than the limit of %d ranges", maxRanges)

func unpack(packed []byte) ([]lance.RowRange, error) {
	data, err := inflate(packed, maxRanges*2*binary.MaxVarintLen32)
	if err != nil {
		return nil, fmt.Errorf("its packed ranges: %w", err)
	}
	numbers := 0
	for _, b := range data {
		numbers += int(^b >> 7)
	}
	malformed := errors.New("its packed ranges are malformed")
	if numbers > 2*maxRanges {
		return nil, errTooManyRanges
	} else if numbers == 0 {
		return nil, malformed
	}
	ranges := make([]lance.RowRange, numbers/2)
	var previous int64
	for i := range 2 * len(ranges) {
		n, size := binary.Uvarint(data)
		if size <= 0 || n > maxOffset {
			return nil, malformed
		}
		if data = data[size:]; i < len(ranges) {
			ranges[i].Start = int64(n)
			continue
		}
		r := &ranges[i-len(ranges)]
		r.Start += previous
		r.End = r.Start + int64(n)
		previous = r.End
	}
	if len(data) > 0 {
		return nil, malformed
	}
	return ranges, nil
}

var deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// deflate makes one zlib stream, in which each part has codes of its own.
func deflate(parts ...[]byte) []byte {
	var out bytes.Buffer // which cannot fail
	w := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(w)
	w.Reset(&out)
	for i, part := range parts {
		if i > 0 {
			_ = w.Flush()
		}
		_, _ = w.Write(part)
	}
	_ = w.Close()
	return out.Bytes()
}

func inflate(data []byte, limit int64) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	out, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(out)) > limit {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", limit)
	}
	return out, err
}
