package filter

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// Lookup is the rows for which a condition is true, in terms that indexes can
// answer. It has no NOT: that is pushed down into the queries, where nulls are
// known. The zero value is a condition that only the rows themselves can answer.
type Lookup struct {
	// All is an intersection, and Any a union.
	All, Any []*Lookup
	// Column, if set, is the path of the column that Predicate is about.
	Column    string
	Predicate indexkind.Predicate
}

// Clause is a lookup that stands for some of a filter's terms.
type Clause struct {
	*Lookup
	Terms []int
}

// Clauses returns lookups whose intersection is the filter. All terms that test
// one column are in one clause.
func (f *Filter) Clauses() []Clause {
	values := mapped(f.terms, func(t term) *expr { return t.value })
	return mapped(groupByColumn(values), func(terms []int) Clause {
		return Clause{lookup(mergeTests(andForm, mapped(terms, func(i int) *expr { return values[i] })), yes), terms}
	})
}

// lookup finds the rows in which e has the wanted value, yes or no.
func lookup(e *expr, wanted truth) *Lookup {
	switch {
	case e.test != nil:
		return e.test.lookup(wanted)
	case e.form == notForm:
		return lookup(e.operands[0], yes-wanted)
	case e.whenTrue != nil && wanted == yes:
		return e.whenTrue
	case e.operands == nil:
		return &Lookup{}
	}
	operands := mapped(e.operands, func(operand *expr) *Lookup { return lookup(operand, wanted) })
	if (e.form == andForm) == (wanted == yes) {
		return &Lookup{All: operands}
	}
	return &Lookup{Any: operands}
}

func (t *test) lookup(wanted truth) *Lookup {
	edges := t.no
	if wanted == yes {
		edges = t.yes
	}
	query, ok := rangesOf(t.subject.typ, edges)
	switch query.Nulls = t.null == wanted; {
	case !ok:
		return &Lookup{}
	case t.subject.column == "":
		under := t.subject.underKey
		return &Lookup{Column: under.column, Predicate: indexkind.UnderKey{Key: under.key, Type: t.subject.typ, Values: query}}
	}
	return &Lookup{Column: t.subject.column, Predicate: query}
}

// rangesOf returns the query for a set of values, if their type has index keys.
func rangesOf(t arrow.DataType, values set) (query indexkind.Ranges, ok bool) {
	codec, err := sortkey.For(t)
	if err != nil {
		return query, false
	}
	for pair := range slices.Chunk(keySet(codec, values), 2) {
		interval := indexkind.Interval{Low: []byte(pair[0])}
		if len(pair) == 2 {
			interval.High = []byte(pair[1])
		}
		query.Intervals = append(query.Intervals, interval)
	}
	return query, true
}

// narrowToSubstrings says that e can be true only where a text has all the parts.
func (e *expr) narrowToSubstrings(text *expr, parts []string) {
	if text.column != "" && e.constant == nil {
		e.whenTrue = &Lookup{Column: text.column, Predicate: indexkind.MayContain{Parts: parts}}
	}
}

// keySet returns the index keys of a set's values.
func keySet(codec sortkey.Codec, values set) (s set) {
	for pair := range slices.Chunk(values, 2) {
		low, lowExists := keyOf(codec, pair[0])
		high, highExists := []byte(nil), false
		if len(pair) == 2 {
			high, highExists = keyOf(codec, pair[1])
		}
		if lowExists && highExists {
			s = append(s, span(string(low), string(high))...)
		} else if lowExists {
			s = append(s, string(low))
		}
	}
	if codec.IsFloat() {
		return withNegativeNaNs(codec, s)
	}
	return s
}

// keyOf returns the index key at an edge. None exists above all of the type's values.
func keyOf(codec sortkey.Codec, edge string) (key []byte, exists bool) {
	t, c := codec.Type, classOf(codec.Type)
	switch {
	case edge == "" || c == stringClass || c == binaryClass:
		return []byte(edge), true
	case edge == beyond:
		return nil, false
	case c == decimalClass:
		raw := []byte(edge[:decimalBytes])
		raw[0] ^= 0x80
		slices.Reverse(raw)
		return storedKey(codec, raw, len(edge) > decimalBytes), true
	}
	rank, isAfter := binary.BigEndian.Uint64([]byte(edge)), len(edge) > 8
	bits := rank
	switch {
	case c == floatClass:
		var nearest uint64
		if bits, nearest = nearestFloat(t, rank); nearest != rank {
			isAfter = nearest < rank
		}
	case c != boolClass && t.ID() != arrow.UINT64:
		bits ^= signBit
		if low, high := intRange(t); int64(bits) < low {
			return []byte{}, true
		} else if int64(bits) > int64(high) {
			return nil, false
		}
	}
	return storedKey(codec, binary.LittleEndian.AppendUint64(nil, bits), isAfter), true
}

// storedKey returns the key of, or right after, the value that raw starts with.
func storedKey(codec sortkey.Codec, raw []byte, isAfter bool) []byte {
	data := array.NewData(codec.Type, 1, []*memory.Buffer{nil, memory.NewBufferBytes(raw)}, nil, 0, 0)
	key := codec.Key(array.MakeFromData(data), 0)
	if isAfter {
		key = append(key, 0)
	}
	return key
}
