package sortkey

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Append adds a key for every slot of values. A null's key is arbitrary.
func (c Codec) Append(dst *List, values arrow.Array) error {
	if err := c.checkLengths(dst, values); err != nil {
		return err
	}
	c.appendRange(dst, values, 0, values.Len())
	return nil
}

// Split fills dst with the values that are not null and their ids, and appends
// the ids of the others to nulls.
func (c Codec) Split(dst *Entries, nulls []uint64, values arrow.Array, ids []uint64) ([]uint64, error) {
	dst.Wide = c.Wide()
	dst.Reset()
	if err := c.Append(&dst.List, values); err != nil {
		return nil, err
	}
	dst.IDs = append(dst.IDs, ids...)
	if values.NullN() > 0 {
		validity, offset := values.NullBitmapBytes(), values.Data().Offset()
		dst.Keep(func(i int, id uint64) (uint64, bool) {
			valid := bitutil.BitIsSet(validity, offset+i)
			if !valid {
				nulls = append(nulls, id)
			}
			return id, valid
		})
	}
	return nulls, nil
}

func (c Codec) checkLengths(dst *List, values arrow.Array) error {
	text, ok := values.(interface {
		ValueLen(int) int
		ValueBytes() []byte
	})
	if !ok || values.Len() == 0 || len(dst.Data)+len(text.ValueBytes()) <= MaxLength {
		return nil
	}
	for i := range values.Len() {
		if err := checkLength(text.ValueLen(i)); err != nil {
			return err
		}
	}
	if len(dst.Data)+len(text.ValueBytes()) > math.MaxInt32 {
		return fmt.Errorf("a batch of %d keys has more than 2 GiB", values.Len())
	}
	return nil
}

func (c Codec) appendRange(dst *List, values arrow.Array, start, end int) {
	if start == end {
		return
	}
	data := values.Data()
	start, end = start+data.Offset(), end+data.Offset()
	buffer := func(i int) []byte {
		if b := data.Buffers()[i]; b != nil {
			return b.Bytes()
		}
		return nil
	}
	switch c.class {
	case boolean:
		// A branch on bitutil.BitIsSet takes four times as long on mixed values.
		bits := buffer(1)
		for i := start; i < end; i++ {
			dst.Words = append(dst.Words, uint64(bits[i/8]>>(i%8)&1))
		}
	case varBytes:
		addBytes(dst, arrow.GetData[int32](buffer(1))[start:end+1], buffer(2))
	case largeVarBytes:
		addBytes(dst, arrow.GetData[int64](buffer(1))[start:end+1], buffer(2))
	case fixedBytes, decimal:
		raw := buffer(1)
		for i := start; i < end; i++ {
			dst.Add(raw[i*c.width : (i+1)*c.width])
			if c.class == decimal {
				key := dst.Data[len(dst.Data)-c.width:]
				slices.Reverse(key)
				key[0] ^= 0x80
			}
		}
	default:
		words, raw := extend(&dst.Words, end-start), buffer(1)[start*c.width:end*c.width]
		switch c.width {
		case 1:
			encodeWords(c, words, raw)
		case 2:
			encodeWords(c, words, arrow.GetData[uint16](raw))
		case 4:
			encodeWords(c, words, arrow.GetData[uint32](raw))
		default:
			encodeWords(c, words, arrow.GetData[uint64](raw))
		}
	}
}

func encodeWords[T arrow.UintType](c Codec, dst []uint64, src []T) {
	sign, dst := T(c.signBit()), dst[:len(src)]
	switch c.class {
	case float:
		shift := uint(8*c.width-1) & 63
		for i, v := range src {
			dst[i] = uint64(v ^ (-(v >> shift) | sign))
		}
	case signed:
		for i, v := range src {
			dst[i] = uint64(v ^ sign)
		}
	default:
		for i, v := range src {
			dst[i] = uint64(v)
		}
	}
}
