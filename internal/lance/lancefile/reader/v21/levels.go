package v21

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// layer is what a page's levels say about one step of nesting.
//
// Repetition level r starts a new list in the r innermost list layers, so the
// highest starts a row. Definition level 0 is a valid leaf value. Each layer,
// from the inside out, takes the next levels for those cases that it declares:
// null, then empty. A null or empty list has a level but no value below it.
type layer struct {
	list, nullable bool
	// An entry starts an element of this layer if its repetition level is at least
	// minRep and its definition level at most maxDef.
	minRep, maxDef uint16
	// The layer's own definition levels are those above inner, up to outer.
	inner, outer uint16
}

// layers are listed innermost first.
type layers []layer

func parseLayers(stored []enc21pb.Layer) (layers, error) {
	if len(stored) == 0 || len(stored) > schema.MaxDepth+1 {
		return nil, fmt.Errorf("the page has %d layers", len(stored))
	}
	parsed := make(layers, len(stored))
	var rep, def uint16
	for i, kind := range stored {
		l := layer{inner: def, maxDef: math.MaxUint16}
		switch kind {
		case enc21pb.Layer_ITEM:
		case enc21pb.Layer_ITEM_OR_NULL:
			l.nullable, def = true, def+1
		case enc21pb.Layer_LIST:
			l.list = true
		case enc21pb.Layer_LIST_OR_NULL:
			l.list, l.nullable, def = true, true, def+1
		case enc21pb.Layer_LIST_OR_EMPTY:
			l.list, def = true, def+1
		case enc21pb.Layer_LIST_OR_NULL_OR_EMPTY:
			l.list, l.nullable, def = true, true, def+2
		default:
			return nil, fmt.Errorf("layer kind %d is unknown", kind)
		}
		if l.list {
			rep++
			for j := range i {
				parsed[j].maxDef = min(parsed[j].maxDef, l.inner)
			}
		}
		l.minRep, l.outer = rep, def
		parsed[i] = l
	}
	return parsed, nil
}

// rowRep returns the repetition level that starts a row, which is 0 without lists.
func (ls layers) rowRep() uint16 { return ls[len(ls)-1].minRep }

// isNull reports whether an element of the layer is null, or lies under a null.
func (l layer) isNull(def uint16) bool { return l.nullable && (def == l.inner+1 || def > l.outer) }

// levels is a run of entries. Without lists rep is empty, and without nulls def is.
type levels struct {
	rep, def []uint16
}

func (l levels) slice(from, to int) levels {
	if len(l.rep) > 0 {
		l.rep = l.rep[from:to]
	}
	if len(l.def) > 0 {
		l.def = l.def[from:to]
	}
	return l
}

// check compares the levels with the layers, and with the number of entries that
// there must be if there are no lists.
func (l levels) check(ls layers, rows int) error {
	if ls.rowRep() > 0 {
		rows = len(l.rep)
	}
	if (ls.rowRep() > 0) != (len(l.rep) > 0) || len(l.def) > 0 && len(l.def) != rows {
		return errors.New("the numbers of levels do not fit the layers or the rows")
	}
	return nil
}

// values counts the entries that have a leaf value, of n entries in all.
func (l levels) values(ls layers, n int) int { return n - l.above(ls[0].maxDef) }

// above counts the entries whose definition level exceeds limit.
func (l levels) above(limit uint16) (n int) {
	if limit != math.MaxUint16 {
		for _, def := range l.def {
			n += oneIf(def > limit)
		}
	}
	return n
}

// rowStarts returns the index of the first entry of each row, then that of the end,
// in the memory of dst. The first row may have begun earlier.
func (l levels) rowStarts(dst []int, ls layers) []int {
	dst = slices.Grow(dst[:0], len(l.rep)+1)[:len(l.rep)+1]
	dst[0] = 0
	rows, rowRep := 1, ls.rowRep()
	for i, rep := range l.rep[1:] {
		dst[rows] = i + 1
		rows += oneIf(rep == rowRep)
	}
	dst[rows] = len(l.rep)
	return dst[:rows+1]
}

// levelDecoder holds the memory for one kind of level.
type levelDecoder struct {
	out     *collect.Builder
	buffers [1][]byte
	all     [1]lancefile.Range
}

// decode returns n levels, which are valid until the next call. A nil codec gives none.
func (d *levelDecoder) decode(c codec.Chunk, data []byte, n int) ([]uint16, error) {
	if c == nil {
		return nil, nil
	}
	d.out.Reset()
	d.buffers[0], d.all[0].End = data, int64(n)
	err := c.Decode(d.out, codec.Run{Buffers: d.buffers[:], Len: n, Picks: d.all[:]})
	return collect.View[uint16](d.out.Data()), err
}

func levelCodec(c *enc21pb.Codec) (codec.Chunk, error) {
	if c == nil {
		return nil, nil
	}
	return codec.NewBlock(c)
}
