package fst

import (
	"errors"
	"fmt"
)

var errDamaged = errors.New("the token dictionary is damaged")

// Map is a transducer that has been opened.
type Map struct {
	// nodes ends with the last of them.
	nodes   []byte
	version uint64
	root    int
	keys    uint64
}

// Open checks a file's frame, and keeps data.
func Open(data []byte) (*Map, error) {
	if len(data) < headerSize+16+4 {
		return nil, errDamaged
	}
	m := &Map{version: le.Uint64(data)}
	if m.version < 1 || m.version > version {
		return nil, fmt.Errorf("the token dictionary has version %d, which is not supported", m.version)
	}
	end := len(data)
	if m.version >= 3 {
		if end -= 4; checksum(data[:end]) != le.Uint32(data[end:]) {
			return nil, errDamaged
		}
	}
	root := le.Uint64(data[end-8:])
	if m.nodes, m.keys, m.root = data[:end-16], le.Uint64(data[end-16:]), int(root); root >= uint64(len(m.nodes)) {
		return nil, errDamaged
	}
	return m, nil
}

// Len returns the number of keys. The time that [Map.Each] takes is bounded by it.
func (m *Map) Len() uint64 { return m.keys }

// Each visits the keys in order. A key is good only during the call.
func (m *Map) Each(visit func(key []byte, value uint64) error) error {
	type branch struct {
		node
		sum         uint64
		depth, next int
	}
	// branches has the nodes above that have transitions left, so a long key costs nothing.
	var branches []branch
	var key []byte
	left, address, sum := m.keys, m.root, uint64(0)
	for {
		n, ok := m.node(address)
		// Without dead ends every step leads to a key.
		if !ok || n.final && left == 0 || !n.final && n.count == 0 && len(key) > 0 {
			return errDamaged
		}
		if n.final {
			left--
			if err := visit(key, sum+n.finalOutput); err != nil {
				return err
			}
		}
		if n.count > 0 {
			branches = append(branches, branch{node: n, sum: sum, depth: len(key)})
		} else if len(branches) == 0 {
			break
		}
		top := &branches[len(branches)-1]
		t := top.transition(top.next)
		if top.next > 0 && t.input <= key[top.depth] || t.address >= uint64(max(top.start, 1)) {
			return errDamaged
		}
		key, address, sum = append(key[:top.depth], t.input), int(t.address), top.sum+t.output
		if top.next++; top.next == top.count {
			branches = branches[:len(branches)-1]
		}
	}
	if left > 0 {
		return errDamaged
	}
	return nil
}

// node has its transitions' fields as they are stored, the last transition first.
type node struct {
	inputs, distances, outputs []byte
	distanceSize, outputSize   int
	count, start               int
	final, toPrevious          bool
	finalOutput                uint64
}

var commonBytes = []byte(commonInputs)

func (m *Map) node(address int) (n node, ok bool) {
	if address == leaf {
		return node{final: true}, true
	}
	rest, ok := m.nodes[:address+1], true
	take := func(size int) (field []byte) {
		if len(rest)-size < headerSize {
			ok = false
			return make([]byte, size)
		}
		rest, field = rest[:len(rest)-size], rest[len(rest)-size:]
		return field
	}
	state := take(1)[0]
	form, code := state&formBits, int(state&^formBits)
	n.count, n.final, n.toPrevious = 1, form == formFinal, form == formNext
	switch {
	case form >= formOne && code > 0:
		n.inputs = commonBytes[code-1 : code]
	case form >= formOne:
		n.inputs = take(1)
	case code > 0:
		n.count = code
	default:
		if n.count = int(take(1)[0]); n.count == 1 {
			n.count = 256
		}
	}
	if !n.toPrevious {
		sizes := int(take(1)[0])
		n.distanceSize, n.outputSize = sizes>>4, sizes&15
	}
	if form < formOne {
		if n.count > indexedAbove && m.version >= 2 {
			take(256)
		}
		n.inputs = take(n.count)
	}
	n.distances, n.outputs = take(n.count*n.distanceSize), take(n.count*n.outputSize)
	if n.final {
		n.finalOutput = readUint(take(n.outputSize))
	}
	n.start = len(rest)
	return n, ok && n.distanceSize <= 8 && n.outputSize <= 8
}

func (n *node) transition(i int) transition {
	at := n.count - 1 - i
	t := transition{input: n.inputs[at], output: readUint(n.outputs[at*n.outputSize:][:n.outputSize])}
	if distance := readUint(n.distances[at*n.distanceSize:][:n.distanceSize]); distance != 0 {
		t.address = uint64(n.start) - distance
	} else if n.toPrevious {
		t.address = uint64(n.start) - 1
	}
	return t
}

func readUint(field []byte) (value uint64) {
	for i, b := range field {
		value |= uint64(b) << (8 * i)
	}
	return value
}
