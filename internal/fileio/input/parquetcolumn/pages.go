package parquetcolumn

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// pages walks a leaf's data pages in some row groups.
type pages struct {
	file   *file.Reader
	number int
	leaf   *schema.Column
	groups []int

	chunk file.PageReader
	// rows counts down the rows that the chunk should have.
	rows       int64
	dictionary values

	// What is left of the page at hand: its levels, and either keys or plain values.
	levels   int
	rep, def hybrid
	keyed    bool
	keys     hybrid
	plain    []byte
}

// next moves to a page that has levels, and reports whether there is one.
func (p *pages) next() bool {
	for p.levels == 0 {
		if p.chunk != nil && p.chunk.Next() {
			p.start(p.chunk.Page())
			continue
		}
		check(p.rows == 0 && (p.chunk == nil || p.chunk.Err() == nil))
		if p.close(); len(p.groups) == 0 {
			return false
		}
		group := p.file.RowGroup(p.groups[0])
		chunk, err := group.GetColumnPageReader(p.number)
		check(err == nil)
		p.chunk, p.rows, p.groups = chunk, group.NumRows(), p.groups[1:]
		p.dictionary.clear()
	}
	return true
}

func (p *pages) close() {
	if p.chunk != nil {
		_ = p.chunk.Close()
		p.chunk = nil
	}
}

func (p *pages) start(page file.Page) {
	data, count := page.Data(), int(page.NumValues())
	data = data[:len(data):len(data)]
	encoding := parquet.Encoding(page.Encoding())
	maxRep, maxDef := p.leaf.MaxRepetitionLevel(), p.leaf.MaxDefinitionLevel()
	// levels takes some from the start of data.
	levels := func(h *hybrid, highest int16, size int) {
		if h.reset(data[:size], bits.Len(uint(highest))); highest == 0 {
			h.constant(count)
		}
		data = data[size:]
	}
	// sizeOf takes the size that levels follow in a page of version 1.
	sizeOf := func(highest int16, encoding parquet.Encoding) (size int) {
		if highest > 0 {
			check(encoding == parquet.Encodings.RLE)
			size, data = int(le.Uint32(data)), data[4:]
		}
		return size
	}
	switch page := page.(type) {
	case *file.DictionaryPage:
		check(len(p.dictionary.data)+len(p.dictionary.offsets) == 1)
		check(encoding == parquet.Encodings.Plain || encoding == parquet.Encodings.PlainDict)
		p.dictionary.addPlain(data, count)
		return
	case *file.DataPageV1:
		levels(&p.rep, maxRep, sizeOf(maxRep, page.RepetitionLevelEncoding()))
		levels(&p.def, maxDef, sizeOf(maxDef, page.DefinitionLevelEncoding()))
	case *file.DataPageV2:
		levels(&p.rep, maxRep, int(page.RepetitionLevelByteLen()))
		levels(&p.def, maxDef, int(page.DefinitionLevelByteLen()))
	default:
		check(false)
	}
	p.levels, p.plain, p.keyed = count, data, isKeys(encoding)
	check(p.keyed || encoding == parquet.Encodings.Plain)
	if p.keys.reset(nil, 0); p.keyed && len(data) > 0 {
		p.keys.reset(data[1:], int(data[0]))
	}
}

func isKeys(e parquet.Encoding) bool {
	return e == parquet.Encodings.RLEDict || e == parquet.Encodings.PlainDict
}

// decode adds the page's next n values.
func (p *pages) decode(to *values, n int) {
	if !p.keyed {
		p.plain = to.addPlain(p.plain, n)
		return
	}
	for n > 0 {
		keys := p.keys.take(n)
		to.addFrom(&p.dictionary, keys)
		n -= len(keys)
	}
}
