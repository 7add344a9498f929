// Package keysets merges runs of keys, each with a set of rows, for the kinds of
// index whose file has a row for each key: BITMAP, LABEL_LIST and NGRAM.
//
// Keys are in the form of sortkey.Codec.Key, and of the type that the Env gives.
// Sets are in the stored form of package rowset.
package keysets

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// BatchBytes is a good size for a batch of keys and sets.
const BatchBytes = 1 << 20

// Uncompressed is the metadata of a column that is to be stored as it is.
var Uncompressed = arrow.NewMetadata([]string{"lance-encoding:compression"}, []string{"none"})

// Compare orders keys, the null first.
func Compare(a, b []byte) int {
	switch {
	case a == nil && b != nil:
		return -1
	case a != nil && b == nil:
		return 1
	}
	return bytes.Compare(a, b)
}

// Add writes one row. It keeps the key, and copies the set.
type Add func(key, set []byte) error

// Layout is how a file stores its rows.
type Layout struct {
	// Schema has a column of keys, and then a binary one of sets.
	Schema *arrow.Schema
	// Keys makes a batch's first column.
	Keys func(keys [][]byte) (arrow.Array, error)
	// AppendSet, if set, gives a set another form.
	AppendSet func(dst, set []byte) ([]byte, error)
}

// Plain returns the layout that stores keys and sets as they are.
func Plain(schema *arrow.Schema) (Layout, error) {
	codec, err := sortkey.For(schema.Field(0).Type)
	return Layout{Schema: schema, Keys: func(keys [][]byte) (arrow.Array, error) { return codec.Array(keys), nil }}, err
}

// write calls fill with what adds rows to out.
func (l Layout) write(out indexkind.FileWriter, fill func(Add) error) error {
	w := &rowWriter{Layout: l, out: out, sets: sortkey.List{Wide: true}}
	if err := fill(w.add); err != nil {
		return err
	}
	return w.flush()
}

// rowWriter gathers rows into batches.
type rowWriter struct {
	Layout
	out indexkind.FileWriter

	keys               [][]byte
	keyBytes           int
	sets               sortkey.List
	converted, scratch []byte
}

var setCodec, _ = sortkey.For(arrow.BinaryTypes.Binary)

func (w *rowWriter) add(key, set []byte) (err error) {
	if w.AppendSet != nil {
		if w.converted, err = w.AppendSet(w.converted[:0], set); err != nil {
			return err
		}
		set = w.converted
	}
	w.keys, w.keyBytes = append(w.keys, key), w.keyBytes+len(key)
	if w.sets.Add(set); w.keyBytes+len(w.sets.Data) < BatchBytes {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	if len(w.keys) == 0 {
		return nil
	}
	keys, err := w.Keys(w.keys)
	if err != nil {
		return err
	}
	err = w.out.WriteColumns(keys, setCodec.Decode(&w.sets, &w.scratch))
	w.keys, w.keyBytes = w.keys[:0], 0
	w.sets.Reset()
	return err
}
