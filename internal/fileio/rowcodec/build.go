package rowcodec

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Builder makes batches of encoded rows. It reuses its memory from batch to batch.
type Builder struct {
	schema  *arrow.Schema
	columns []*column
	// nullRow is about the bytes that a row of nulls takes.
	nullRow     int
	rows, bytes int
}

type form uint8

const (
	nothing form = iota
	fixed
	boolean
	variable
	list
	vector
	record
)

// column gathers the buffers of one array.
type column struct {
	field arrow.Field
	form  form
	// width is the bytes of a fixed value, or the items of a vector.
	width    int
	children []*column
	// solid makes a null a valid placeholder.
	solid bool

	rows    int
	nulls   []int32
	data    []byte
	offsets []int32
}

// NewBuilder builds batches of the given schema. Without nullStructs, a null
// struct becomes a struct of nulls.
func NewBuilder(schema *arrow.Schema, nullStructs bool) *Builder {
	b := &Builder{schema: schema}
	for _, field := range schema.Fields() {
		c := newColumn(field, nullStructs)
		b.columns, b.nullRow = append(b.columns, c), b.nullRow+c.nullSize()
	}
	return b
}

func newColumn(field arrow.Field, nullStructs bool) *column {
	c := &column{field: field, solid: !field.Nullable, offsets: []int32{0}}
	switch t := field.Type.(type) {
	case *arrow.StructType:
		c.form, c.solid = record, c.solid || !nullStructs
	case *arrow.FixedSizeListType:
		c.form, c.width = vector, int(t.Len())
	case arrow.ListLikeType:
		c.form = list
	case arrow.BinaryDataType:
		c.form = variable
	case *arrow.BooleanType:
		c.form, c.width = boolean, 1
	case arrow.FixedWidthDataType:
		c.form, c.width = fixed, t.Bytes()
	}
	if nested, ok := field.Type.(arrow.NestedType); ok {
		for _, part := range nested.Fields() {
			c.children = append(c.children, newColumn(part, nullStructs))
		}
	}
	return c
}

func (c *column) nullSize() int {
	size := 0
	for _, child := range c.children {
		size += child.nullSize()
	}
	if c.form == vector {
		return c.width * size
	}
	return size + max(c.width, 4)
}

var errDamaged = errors.New("an encoded row is damaged")

// Append adds a row that an [Encoder] made for the same fields. After an error
// the builder is of no more use.
func (b *Builder) Append(row []byte) error {
	b.rows, b.bytes = b.rows+1, b.bytes+max(len(row), b.nullRow)
	for _, c := range b.columns {
		row = c.add(row)
	}
	if row == nil || len(row) > 0 {
		return errDamaged
	}
	return nil
}

// AppendNull adds a row of nulls.
func (b *Builder) AppendNull() {
	b.rows, b.bytes = b.rows+1, b.bytes+b.nullRow
	for _, c := range b.columns {
		c.addNull()
	}
}

// Size returns about how many bytes the rows take.
func (b *Builder) Size() int { return b.bytes }

// Flush hands the rows to use as a batch, which is valid only during the call.
func (b *Builder) Flush(use func(arrow.RecordBatch) error) error {
	arrays := make([]arrow.Array, len(b.columns))
	for i, c := range b.columns {
		arrays[i] = array.MakeFromData(c.finish())
	}
	batch := array.NewRecordBatch(b.schema, arrays, int64(b.rows))
	b.rows, b.bytes = 0, 0
	return use(batch)
}

// add takes one value off the front of row. It returns nil if there is none.
func (c *column) add(row []byte) (rest []byte) {
	if len(row) == 0 {
		return nil
	}
	head, size := uint64(row[0]), 1
	if head >= 0x80 {
		// No value counts more items than it has bytes.
		if head, size = binary.Uvarint(row); size <= 0 || head > uint64(len(row)) {
			return nil
		}
	}
	if row = row[size:]; head == null {
		c.addNull()
		return row
	}
	c.rows++
	switch c.form {
	case fixed, boolean:
		return c.take(row, c.width)
	case variable:
		row = c.take(row, int(head-1))
		c.offsets = append(c.offsets, int32(len(c.data)))
	case list:
		row = c.children[0].addMany(row, int(head-1))
		c.offsets = append(c.offsets, int32(c.children[0].rows))
	case vector:
		items := c.children[0]
		if head != bareVector {
			return items.addMany(row, c.width)
		}
		if items.form != fixed {
			return nil
		}
		items.rows += c.width
		return items.take(row, c.width*items.width)
	case record:
		for _, child := range c.children {
			row = child.add(row)
		}
	}
	return row
}

func (c *column) take(row []byte, size int) (rest []byte) {
	if size > len(row) {
		return nil
	}
	c.data = append(c.data, row[:size]...)
	return row[size:]
}

func (c *column) addMany(row []byte, count int) []byte {
	for range count {
		row = c.add(row)
	}
	return row
}

func (c *column) addNull() {
	if !c.solid {
		c.nulls = append(c.nulls, int32(c.rows))
	}
	c.addBlanks(1)
}

// addBlanks adds valid zeroes. The items of a null vector are such, because null
// items would cost every vector of the page a bitmap.
func (c *column) addBlanks(count int) {
	c.rows += count
	switch c.form {
	case fixed, boolean:
		c.data = append(c.data, make([]byte, count*c.width)...)
	case variable, list:
		for range count {
			c.offsets = append(c.offsets, c.offsets[len(c.offsets)-1])
		}
	case vector:
		c.children[0].addBlanks(count * c.width)
	case record:
		for _, child := range c.children {
			for range count {
				child.addNull()
			}
		}
	}
}

// finish returns the gathered values and starts afresh in the same memory.
func (c *column) finish() arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{c.validity()}, len(c.nulls)
	switch c.form {
	case nothing:
		buffers[0], nulls = nil, c.rows
	case fixed:
		buffers = append(buffers, memory.NewBufferBytes(c.data))
	case boolean:
		bits := make([]byte, (c.rows+7)/8)
		for i, value := range c.data {
			bits[i/8] |= value << (i % 8)
		}
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case variable:
		buffers = append(buffers, c.offsetBuffer(), memory.NewBufferBytes(c.data))
	case list:
		buffers = append(buffers, c.offsetBuffer())
	}
	var children []arrow.ArrayData
	for _, child := range c.children {
		children = append(children, child.finish())
	}
	data := array.NewData(c.field.Type, c.rows, buffers, children, nulls, 0)
	c.rows, c.nulls, c.data, c.offsets = 0, c.nulls[:0], c.data[:0], c.offsets[:1]
	return data
}

func (c *column) validity() *memory.Buffer {
	if len(c.nulls) == 0 {
		return nil
	}
	bits := slices.Repeat([]byte{0xFF}, (c.rows+7)/8)
	for _, i := range c.nulls {
		bitutil.ClearBit(bits, int(i))
	}
	return memory.NewBufferBytes(bits)
}

func (c *column) offsetBuffer() *memory.Buffer {
	if id := c.field.Type.ID(); !arrow.IsLargeBinaryLike(id) && id != arrow.LARGE_LIST {
		return memory.NewBufferBytes(arrow.GetBytes(c.offsets))
	}
	wide := make([]int64, len(c.offsets))
	for i, offset := range c.offsets {
		wide[i] = int64(offset)
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide))
}
