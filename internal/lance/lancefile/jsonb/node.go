package jsonb

import (
	"encoding/binary"
	"iter"
	"strconv"
	"strings"
)

// Node is a part of a stored document. Only what is on the way to it is read, and
// so checked. The zero value is a part that is missing.
type Node struct {
	kind            uint32
	data            []byte
	exists, damaged bool
}

func nodeOf(kind uint32, data []byte, ok bool) Node {
	return Node{kind: kind, data: data, exists: ok, damaged: !ok}
}

// Root returns a whole document. One without bytes is missing.
func Root(data []byte) Node {
	switch {
	case len(data) == 0:
		return Node{}
	case !IsBinary(data):
		return Node{damaged: true}
	case binary.BigEndian.Uint32(data) != scalarHeader:
		return nodeOf(containerEntry, data, true)
	case len(data) < 8:
		return Node{damaged: true}
	}
	return nodeOf((&members{data[4:8], data[8:]}).next())
}

// Exists reports whether there is a value, which may be null.
func (n Node) Exists() bool { return n.exists }

// Err says whether the way to the node was damaged.
func (n Node) Err() error {
	if n.damaged {
		return errDamaged
	}
	return nil
}

// At follows a path.
func (n Node) At(p Path) Node {
	for _, s := range p {
		n = n.step(s)
	}
	return n
}

// Member returns an object's value under a key, or an array's at the place that the key spells.
func (n Node) Member(key string) Node {
	if _, isArray := n.Len(); !isArray {
		return n.step(step{key, -1})
	}
	if index, ok := ArrayIndex(key); ok {
		return n.step(step{index: index})
	}
	return Node{}
}

// ArrayIndex reports whether a key names a place in an array too.
func ArrayIndex(key string) (index int, ok bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(key, "+"), 10, 31)
	return int(n), err == nil
}

// container returns the node's members, which for an object start with as many keys.
func (n Node) container() (m members, count int, isObject, ok bool) {
	if len(n.data) < 4 {
		return m, 0, false, false
	}
	header, data := binary.BigEndian.Uint32(n.data), n.data[4:]
	count, isObject = int(header&countMask), header&^countMask == objectHeader
	size := 4 * count
	if isObject {
		size *= 2
	}
	if size > len(data) || !isObject && header&^countMask != arrayHeader {
		return m, 0, false, false
	}
	return members{data[:size], data[size:]}, count, isObject, true
}

func (n Node) isContainer() bool { return n.exists && n.kind == containerEntry }

func (n Node) step(s step) Node {
	if !n.isContainer() {
		return Node{damaged: n.damaged}
	}
	m, count, isObject, ok := n.container()
	at := s.index
	if !ok || isObject != (at < 0) {
		return Node{damaged: !ok}
	}
	for i := 0; isObject && i < count; i++ {
		if kind, key, ok := m.next(); !ok || kind != stringEntry {
			return Node{damaged: true}
		} else if at < 0 && string(key) == s.key {
			at = i
		}
	}
	if at < 0 || at >= count {
		return Node{}
	}
	for ; at >= 0 && !n.damaged; at-- {
		n = nodeOf(m.next())
	}
	return n
}

// Len returns the number of an array's elements.
func (n Node) Len() (length int, isArray bool) {
	if !n.isContainer() {
		return 0, false
	}
	_, count, isObject, ok := n.container()
	return count, ok && !isObject
}

// Elements gives those of an array, and none of anything else.
func (n Node) Elements() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if _, isArray := n.Len(); !isArray {
			return
		}
		m, count, _, _ := n.container()
		for range count {
			if !yield(nodeOf(m.next())) {
				return
			}
		}
	}
}

// Value returns the node's value. A missing one is Null.
func (n Node) Value() (Value, error) {
	if !n.exists {
		return Value{}, n.Err()
	}
	value, ok := valueOf(n.kind, n.data)
	if !ok {
		return Value{}, errDamaged
	}
	return value, nil
}

// Document returns a node that exists as a stored document of its own.
func (n Node) Document() []byte {
	if n.kind == containerEntry {
		return n.data
	}
	out := binary.BigEndian.AppendUint32(make([]byte, 0, 8+len(n.data)), scalarHeader)
	return append(binary.BigEndian.AppendUint32(out, n.kind|uint32(len(n.data))), n.data...)
}

// AppendText is [AppendText] for a node that exists.
func (n Node) AppendText(out []byte) ([]byte, error) {
	if n.damaged {
		return nil, errDamaged
	}
	return AppendText(out, n.Document())
}
