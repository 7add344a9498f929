// Package parquetcolumn decodes the usual Parquet columns: numbers, decimals, strings and
// lists of them, stored plain or with a dictionary. It takes levels a run at a time and
// reuses its buffers, which makes it several times as fast as pqarrow on embeddings and strings.
//
// It is only a short cut. It gives up on whatever is odd, damaged or too large, and
// leaves it to pqarrow to read the column or to say what is wrong.
package parquetcolumn

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// ErrGaveUp is the only error.
var ErrGaveUp = errors.New("the column needs the general reader")

// check gives up as a failed bounds check does, so the loops need no errors.
func check(ok bool) {
	if !ok {
		panic(ErrGaveUp)
	}
}

// Reader reads one column of some row groups.
type Reader struct {
	pages
	// itemType is the column's own type, unless that is a list.
	itemType, listType arrow.DataType
	// An item has a slot from the definition level slotDef on.
	slotDef, maxDef uint32

	items               values
	itemNulls, rowNulls validity
	// pending is how many items at the end have a value that is not decoded yet.
	pending int
	// starts has each list's first item.
	starts                   []int32
	lastNull                 bool
	largeStarts, largeValues []int64
}

// New returns nil if the column is not a usual one. It allocates from room.
func New(from *file.Reader, column pqarrow.SchemaField, groups []int, room *Room) *Reader {
	r, item := &Reader{}, column
	switch id := column.Field.Type.ID(); {
	case len(column.Children) == 1 && (id == arrow.LIST || id == arrow.LARGE_LIST || id == arrow.FIXED_SIZE_LIST):
		item, r.listType = column.Children[0], column.Field.Type
		r.itemType, r.slotDef = r.listType.(arrow.ListLikeType).Elem(), uint32(item.LevelInfo.RepeatedAncestorDefLevel)
	default:
		r.itemType = column.Field.Type
	}
	if !item.IsLeaf() || len(item.Children) > 0 {
		return nil
	}
	leaf := from.MetaData().Schema.Column(item.ColIndex)
	layout, ok := layoutOf(leaf, r.itemType)
	if !ok || leaf.MaxRepetitionLevel() != int16(len(column.Children)) || !usualEncodings(from, item.ColIndex, groups) {
		return nil
	}
	r.items, r.maxDef = values{layout: layout, room: room}, uint32(leaf.MaxDefinitionLevel())
	r.pages = pages{file: from, number: item.ColIndex, leaf: leaf, groups: groups, dictionary: r.items}
	return r
}

func usualEncodings(from *file.Reader, leaf int, groups []int) bool {
	return !slices.ContainsFunc(groups, func(group int) bool {
		chunk, err := from.MetaData().RowGroup(group).ColumnChunk(leaf)
		return err != nil || slices.ContainsFunc(chunk.Encodings(), func(e parquet.Encoding) bool {
			return !isKeys(e) && e != parquet.Encodings.Plain && e != parquet.Encodings.RLE && e != parquet.Encodings.BitPacked
		})
	})
}

// Close frees the pages.
func (r *Reader) Close() { r.close() }

// Next returns the next rows, or fewer at the end. They are valid until the next call.
func (r *Reader) Next(rows int) (_ arrow.Array, err error) {
	defer func() {
		if recover() != nil {
			err = ErrGaveUp
		}
	}()
	r.items.clear()
	r.itemNulls.clear()
	r.rowNulls.clear()
	r.starts = r.starts[:0]
	for full := false; !full && r.next(); {
		if r.listType == nil {
			full = r.readValues(rows)
		} else {
			full = r.readLists(rows)
		}
		r.decodePending()
	}
	return array.MakeFromData(r.finish()), nil
}

// readValues reads on to the end of the page or of the batch, and reports whether it is the batch's.
func (r *Reader) readValues(rows int) (full bool) {
	for r.levels > 0 && r.itemNulls.length < rows {
		def, n := r.def.run()
		n = min(n, r.levels, rows-r.itemNulls.length)
		r.addItems(def, n)
		r.def.repeats, r.levels, r.rows = r.def.repeats-n, r.levels-n, r.rows-int64(n)
	}
	return r.itemNulls.length == rows
}

// readLists is readValues for lists. Only the start of the next shows that one has ended.
func (r *Reader) readLists(rows int) (full bool) {
	for r.levels > 0 {
		rep, reps := r.rep.run()
		def, defs := r.def.run()
		n := min(reps, defs, r.levels)
		switch {
		case rep > 0 && def+1 < r.slotDef: // DuckDB gives a null array a level for each item
			check(r.lastNull)
		case rep > 0:
			check(rep == 1 && def >= r.slotDef && len(r.starts) > 0 && !r.lastNull && int(r.starts[len(r.starts)-1]) < r.itemNulls.length)
			r.addItems(def, n)
		case len(r.starts) == rows:
			return true
		default:
			n = 1
			r.startList(def)
		}
		r.rep.repeats, r.def.repeats, r.levels = r.rep.repeats-n, r.def.repeats-n, r.levels-n
	}
	return false
}

func (r *Reader) startList(def uint32) {
	extend(r.items.room, &r.starts, 1)[0] = int32(r.itemNulls.length)
	r.lastNull = def+1 < r.slotDef
	r.rowNulls.add(r.items.room, !r.lastNull, 1)
	if r.rows--; def >= r.slotDef {
		r.addItems(def, 1)
	} else if vector, ok := r.listType.(*arrow.FixedSizeListType); ok && r.lastNull {
		r.addNullItems(int(vector.Len()))
	}
}

func (r *Reader) addItems(def uint32, n int) {
	if check(def <= r.maxDef); def < r.maxDef {
		r.addNullItems(n)
		return
	}
	r.pending += n
	r.itemNulls.add(r.items.room, true, n)
}

func (r *Reader) addNullItems(n int) {
	r.decodePending()
	r.items.addNulls(n)
	r.itemNulls.add(r.items.room, false, n)
}

func (r *Reader) decodePending() {
	r.decode(&r.items, r.pending)
	r.pending = 0
}

func (r *Reader) finish() arrow.ArrayData {
	buffers := []*memory.Buffer{r.itemNulls.buffer(), memory.NewBufferBytes(r.items.data)}
	if r.items.width == 0 {
		buffers = slices.Insert(buffers, 1, r.offsets(r.itemType, r.items.offsets, &r.largeValues))
	}
	items := array.NewData(r.itemType, r.itemNulls.length, buffers, nil, r.itemNulls.nulls, 0)
	if r.listType == nil {
		return items
	}
	extend(r.items.room, &r.starts, 1)[0] = int32(items.Len())
	buffers = []*memory.Buffer{r.rowNulls.buffer()}
	if vector, ok := r.listType.(*arrow.FixedSizeListType); ok {
		for i, start := range r.starts {
			check(int(start) == i*int(vector.Len()))
		}
	} else {
		buffers = append(buffers, r.offsets(r.listType, r.starts, &r.largeStarts))
	}
	return array.NewData(r.listType, r.rowNulls.length, buffers, []arrow.ArrayData{items}, r.rowNulls.nulls, 0)
}

// offsets gives them the width that t has, in large if need be.
func (r *Reader) offsets(t arrow.DataType, offsets []int32, large *[]int64) *memory.Buffer {
	if t.ID() != arrow.LARGE_LIST && !arrow.IsLargeBinaryLike(t.ID()) {
		return memory.NewBufferBytes(arrow.GetBytes(offsets))
	}
	*large = (*large)[:0]
	wide := extend(r.items.room, large, len(offsets))
	for i, offset := range offsets {
		wide[i] = int64(offset)
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide))
}

// validity is a bitmap that stays empty until the first null.
type validity struct {
	bits          []byte
	length, nulls int
}

func (v *validity) clear() { *v = validity{bits: v.bits[:0]} }

func (v *validity) add(room *Room, valid bool, n int) {
	start := v.length
	if v.length += n; valid && v.nulls == 0 {
		return
	}
	added := extend(room, &v.bits, (v.length+7)/8-len(v.bits))
	memory.Set(added, 0xFF)
	if !valid {
		v.nulls += n
		bitutil.SetBitsTo(v.bits, int64(start), int64(n), false)
	}
}

func (v *validity) buffer() *memory.Buffer {
	if v.nulls == 0 {
		return nil
	}
	return memory.NewBufferBytes(v.bits)
}
