package fulltext

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/fulltext/internal/fst"
	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
)

// partition is a share of an existing partition: the posting lists of some of its tokens.
type partition struct {
	*segment
	id uint64
	// hasDocs is true for the one share that answers for the documents themselves.
	hasDocs bool

	postings    *reader.File
	withImpacts bool
	// The share's lists start at row first of the file, and have these numbers of documents.
	first       int64
	listLengths []uint32
}

// use opens the share between two fractions of the partition's work, and visits it.
func (p *partition) use(ctx context.Context, from, to float64, visit func(*partition) error) (err error) {
	name := postingsFile(p.id)
	if p.postings, err = p.Open(ctx, name); err != nil {
		return err
	}
	defer p.postings.Close()
	p.withImpacts = len(p.postings.Schema().Fields) == len(postingsFields(true, p.WithPosition))
	if err := checkFields(name, p.postings, postingsFields(p.withImpacts, p.WithPosition)); err != nil {
		return err
	}
	if err := checkFormat(name, p.postings, formatOf(p.WithPosition)); err != nil {
		return err
	}
	if p.postings.Rows() > math.MaxUint32 {
		return fmt.Errorf("%s has too many rows", name)
	}
	if err := p.chooseLists(ctx, from, to); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return visit(p)
}

// listCost returns about how many bytes a posting list takes, by its number of documents.
func listCost(length uint32) int64 { return 64 + 4*int64(length) }

func (p *partition) chooseLists(ctx context.Context, from, to float64) error {
	if p.postings.Rows() == 0 {
		return nil
	}
	batch, err := p.postings.Read(ctx, []lancefile.Range{{End: p.postings.Rows()}}, lengthField.Name)
	if err != nil {
		return err
	}
	defer batch.Release()
	var total, before int64
	lengths := batch.Column(0).(*array.Uint32).Values()
	for _, length := range lengths {
		total += listCost(length)
	}
	for _, length := range lengths {
		if at := float64(before) / float64(total); at < from {
			p.first++
		} else if at < to {
			p.listLengths = append(p.listLengths, length)
		}
		before += listCost(length)
	}
	return nil
}

// readDocs visits the row id and length of every document, live or not, and returns a decoder for the lists.
func (p *partition) readDocs(ctx context.Context, visit func(id uint64, length uint32)) (*posting.Decoder, error) {
	decoder := &posting.Decoder{WithPositions: p.WithPosition}
	var total uint64
	metadata, err := p.readFile(ctx, docsFile(p.id), docsFields, func(batch arrow.RecordBatch) error {
		lengths := batch.Column(1).(*array.Uint32).Values()
		for i, id := range batch.Column(0).(*array.Uint64).Values() {
			visit(id, lengths[i])
			total += uint64(lengths[i])
		}
		if decoder.DocLengths = append(decoder.DocLengths, lengths...); len(decoder.DocLengths) > math.MaxInt32 {
			return errors.New("it has too many documents")
		}
		return nil
	})
	if stored, ok := metadata[totalTokensKey]; ok && stored != strconv.FormatUint(total, 10) {
		return nil, fmt.Errorf("%s: the documents have %d tokens, and the metadata says %q", docsFile(p.id), total, stored)
	}
	return decoder, err
}

// readTokens visits the share's tokens in order, each with the number of its list within the share.
func (p *partition) readTokens(ctx context.Context, visit func(token []byte, list int)) error {
	seen, count := make([]bool, len(p.listLengths)), 0
	_, err := p.readFile(ctx, tokensFile(p.id), tokensFields, func(batch arrow.RecordBatch) error {
		dictionary, err := fst.Open(batch.Column(0).(*array.LargeBinary).Value(0))
		if err != nil {
			return err
		} else if dictionary.Len() != uint64(p.postings.Rows()) {
			return fmt.Errorf("it has %d tokens for %d posting lists", dictionary.Len(), p.postings.Rows())
		}
		return dictionary.Each(func(token []byte, row uint64) error {
			if list := row - uint64(p.first); list < uint64(len(seen)) && !seen[list] && utf8.Valid(token) {
				seen[list], count = true, count+1
				visit(token, int(list))
			}
			return nil
		})
	})
	if err == nil && count < len(seen) {
		return fmt.Errorf("%s: posting list %d has no token", tokensFile(p.id), p.first+int64(slices.Index(seen, false)))
	}
	return err
}

// readLists visits the share's posting lists in the order of their numbers.
func (p *partition) readLists(ctx context.Context, visit func(list int, rows *posting.Rows, row int) error) error {
	for start, end := 0, 0; start < len(p.listLengths); start = end {
		for size := int64(0); end < len(p.listLengths) && size < 4*batchBytes; end++ {
			size += listCost(p.listLengths[end])
		}
		batch, err := p.postings.Read(ctx, []lancefile.Range{{Start: p.first + int64(start), End: p.first + int64(end)}})
		if err != nil {
			return err
		}
		rows, err := rowsOf(batch, p.withImpacts, p.WithPosition)
		list := start
		for err == nil && list < end {
			if err = visit(list, rows, list-start); err == nil {
				list++
			}
		}
		if batch.Release(); err != nil {
			return fmt.Errorf("%s, row %d: %w", postingsFile(p.id), p.first+int64(list), err)
		}
	}
	return nil
}
