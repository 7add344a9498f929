// Package fsst compresses short strings one by one, by replacing frequent runs
// of 1 to 8 bytes, the symbols, with one-byte codes. Code 255 is an escape: the
// byte after it stands for itself.
//
// Lance keeps the symbols in a table of 2312 bytes:
//
//	byte 0     the number of symbols, n
//	bytes 1-2  hints for Lance's own encoder, which no decoder needs
//	byte 3     bit 0 is clear if the values are stored as they are
//	bytes 4-7  "TSSF"
//	8n bytes   the symbols, each padded with zeros
//	n bytes    their lengths
//	the rest   zeros
package fsst

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	tableSize  = 8 + 256*8 + 256
	magic      = "TSSF"
	escape     = 255
	maxSymbols = 255
)

// Table holds the symbols of one page. It is safe for concurrent use.
type Table struct {
	words [256]uint64
	// lengths is 0 for a code without a symbol.
	lengths [256]uint8
	count   int
	stored  bool
}

// ParseTable reads a table in Lance's form.
func ParseTable(serialised []byte) (*Table, error) {
	if len(serialised) != tableSize {
		return nil, fmt.Errorf("an FSST table has %d bytes, not %d", tableSize, len(serialised))
	}
	if string(serialised[4:8]) != magic {
		return nil, errors.New("the FSST table lacks its signature")
	}
	if serialised[3]&1 == 0 {
		return &Table{stored: true}, nil
	}
	t := &Table{count: int(serialised[0])}
	for code, length := range serialised[8+8*t.count:][:t.count] {
		if length < 1 || length > 8 {
			return nil, fmt.Errorf("FSST symbol %d claims %d bytes", code, length)
		}
		t.words[code], t.lengths[code] = binary.LittleEndian.Uint64(serialised[8+8*code:]), length
	}
	return t, nil
}

func (t *Table) serialise() []byte {
	out := make([]byte, tableSize)
	out[0], out[3] = byte(t.count), 1
	copy(out[4:], magic)
	for code, word := range t.words[:t.count] {
		binary.LittleEndian.PutUint64(out[8+8*code:], word)
	}
	copy(out[8+8*t.count:], t.lengths[:t.count])
	return out
}

// add gives s the next free code, and returns it.
func (t *Table) add(s symbol) uint8 {
	t.words[t.count], t.lengths[t.count] = s.word, s.length
	t.count++
	return uint8(t.count - 1)
}
