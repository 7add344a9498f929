// Package fst writes and reads the finite state transducers that hold the tokens of
// an INVERTED index, in the layout of Rust's fst crate.
//
// A file is a version, a type, the nodes, the number of keys, the root's address and,
// from version 3, a checksum. A node comes after its children, its address is that of
// its last byte, and it is read backwards from there. A key's value is the sum of the
// outputs along its path.
package fst

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"
)

const (
	version    = 3
	headerSize = 16
	// leaf is the address of a final node that has nothing else, which takes no bytes.
	leaf = 0
	// A node with more than indexedAbove transitions has a table from byte to transition.
	indexedAbove = 32

	// The top two bits of a node's last byte give its form.
	formNext  = 0b11 << 6 // one transition without output, to the node just before
	formOne   = 0b10 << 6 // one transition
	formFinal = 0b01 << 6 // any number of transitions, and a key ends here
	formBits  = 0b11 << 6

	// commonInputs are the bytes that a node with one transition names in its other six bits, from 1.
	commonInputs = "te/oasripcnw.hlm-du012g=:bf3y5&_4v9678k%?xCDASFIBEjPTzRNM+LOqHG"
)

var le = binary.LittleEndian

var commonCodes = func() (codes [256]byte) {
	for i := range len(commonInputs) {
		codes[commonInputs[i]] = byte(i + 1)
	}
	return codes
}()

func checksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), 17) + 0xa282ead8
}

type transition struct {
	input           byte
	output, address uint64
}

// Builder maps ascending keys to 0, 1, 2 and so on. Keys share their beginnings but
// not their ends, which saves most of the time and costs little beside the postings.
type Builder struct {
	data []byte
	keys uint64
	// last is the newest key. Each of its prefixes is an unfinished node, and path has the
	// root and those where a key ends or branches off.
	last []byte
	path []openNode
	// transitions holds those of the unfinished nodes, the deepest last.
	transitions []transition
}

type openNode struct {
	// first is the value of the first key at or under the node.
	first              uint64
	depth, transitions int
	final              bool
}

// NewBuilder returns a builder with room for about size bytes.
func NewBuilder(size int) *Builder {
	return &Builder{data: le.AppendUint64(le.AppendUint64(make([]byte, 0, size+64), version), 0), path: []openNode{{}}}
}

// Add gives a key the next value.
func (b *Builder) Add(key []byte) error {
	if b.keys > 0 && bytes.Compare(b.last, key) >= 0 {
		return errors.New("the tokens do not ascend")
	}
	shared := 0
	for shared < len(b.last) && b.last[shared] == key[shared] {
		shared++
	}
	b.closeTo(shared)
	b.open(len(key), b.keys).final = true
	b.last, b.keys = append(b.last[:shared], key[shared:]...), b.keys+1
	return nil
}

// Finish returns the file.
func (b *Builder) Finish() []byte {
	b.closeTo(0)
	root := b.write(b.path[0].final, b.transitions)
	b.data = le.AppendUint64(le.AppendUint64(b.data, b.keys), root)
	return le.AppendUint32(b.data, checksum(b.data))
}

// open returns the node at a depth, which no node of the path is below.
func (b *Builder) open(depth int, first uint64) *openNode {
	if b.path[len(b.path)-1].depth < depth {
		b.path = append(b.path, openNode{first: first, depth: depth, transitions: len(b.transitions)})
	}
	return &b.path[len(b.path)-1]
}

// closeTo writes the nodes below the given depth.
func (b *Builder) closeTo(depth int) {
	for d := len(b.last); d > depth; d-- {
		node := b.path[len(b.path)-1]
		address := b.write(node.final, b.transitions[node.transitions:])
		b.path, b.transitions = b.path[:len(b.path)-1], b.transitions[:node.transitions]
		parent := b.open(d-1, node.first)
		b.transitions = append(b.transitions, transition{b.last[d-1], node.first - parent.first, address})
	}
}

// write adds a node, and returns its address.
func (b *Builder) write(final bool, transitions []transition) uint64 {
	start := uint64(len(b.data))
	switch {
	case final && len(transitions) == 0:
		return leaf
	case final || len(transitions) != 1:
		b.writeMany(final, transitions)
	case transitions[0].address == start-1:
		b.endOne(formNext, transitions[0].input)
	default:
		// The only child of a node where no key ends has the same first key, and so no output.
		distance := transitions[0].distanceFrom(start)
		b.appendUint(distance, sizeOf(distance))
		b.data = append(b.data, sizeOf(distance)<<4)
		b.endOne(formOne, transitions[0].input)
	}
	return uint64(len(b.data) - 1)
}

func (b *Builder) endOne(form, input byte) {
	if commonCodes[input] == 0 {
		b.data = append(b.data, input)
	}
	b.data = append(b.data, form|commonCodes[input])
}

func (b *Builder) writeMany(final bool, transitions []transition) {
	start := uint64(len(b.data))
	var distanceSize, outputSize, state byte
	for _, t := range transitions {
		distanceSize, outputSize = max(distanceSize, sizeOf(t.distanceFrom(start))), sizeOf(t.output)
	}
	if final {
		b.appendUint(0, outputSize)
		state = formFinal
	}
	for _, t := range slices.Backward(transitions) {
		b.appendUint(t.output, outputSize)
	}
	for _, t := range slices.Backward(transitions) {
		b.appendUint(t.distanceFrom(start), distanceSize)
	}
	for _, t := range slices.Backward(transitions) {
		b.data = append(b.data, t.input)
	}
	if len(transitions) > indexedAbove {
		table := bytes.Repeat([]byte{255}, 256)
		for i, t := range transitions {
			table[t.input] = byte(i)
		}
		b.data = append(b.data, table...)
	}
	b.data = append(b.data, distanceSize<<4|outputSize)
	switch n := len(transitions); {
	case n == 256:
		b.data = append(b.data, 1, state) // 1 is free, since it would fit in the last byte
	case n == 0 || n >= 64:
		b.data = append(b.data, byte(n), state)
	default:
		b.data = append(b.data, state|byte(n))
	}
}

func (t transition) distanceFrom(start uint64) uint64 {
	if t.address == leaf {
		return 0
	}
	return start - t.address
}

func sizeOf(value uint64) byte { return byte(bits.Len64(value|1)+7) / 8 }

func (b *Builder) appendUint(value uint64, size byte) {
	b.data = le.AppendUint64(b.data, value)[:len(b.data)+int(size)]
}
