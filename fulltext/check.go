package fulltext

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/fulltext/internal/analyzer"
	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// A document is one entry, whose value is its length. Its occurrences lie in many
// shares, each of which adds up the hashes of those that it has.

func hashOccurrence(tokenHash uint64, position uint32) uint64 {
	high, low := bits.Mul64(tokenHash, (uint64(position)+1)*0x9e3779b97f4a7c15)
	return high ^ low
}

func (kind) CheckSegment(ctx context.Context, _ indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	s, err := openSegment(ctx, stored)
	if err != nil {
		return err
	}
	live, err := stored.LiveIDs(ctx, false)
	if err != nil {
		return err
	}
	return s.eachPartition(ctx, share, func(p *partition) error {
		hashes, err := p.hashDocs(ctx)
		if err != nil {
			return err
		}
		// The ids are read a second time, rather than held.
		doc := 0
		_, err = p.readDocs(ctx, func(id uint64, length uint32) {
			// Some releases of Lance stored a document without tokens.
			if address, ok := live(id); ok && length > 0 && doc < len(hashes) {
				sums.EntryTerms(address, hashes[doc])
				if p.hasDocs {
					sums.Entry(address, uint64(length))
				}
			}
			doc++
		})
		return err
	})
}

// hashDocs checks the share's lists, and sums the hashes of their occurrences by document.
func (p *partition) hashDocs(ctx context.Context) ([]uint64, error) {
	decoder, err := p.readDocs(ctx, func(uint64, uint32) {})
	if err != nil {
		return nil, err
	}
	tokenHashes := make([]uint64, len(p.listLengths))
	if err := p.readTokens(ctx, func(token []byte, list int) { tokenHashes[list] = xxh3.Hash(token) }); err != nil {
		return nil, err
	}
	hashes, encoder := make([]uint64, len(decoder.DocLengths)), posting.NewEncoder(decoder.DocLengths, false)
	return hashes, p.readLists(ctx, func(list int, rows *posting.Rows, row int) error {
		err := decoder.Each(rows, row, func(block posting.Block) {
			encoder.AddBlock(block)
			for i, doc := range block.Docs {
				frequency := block.Frequencies[i]
				if !p.WithPosition {
					hashes[doc] += uint64(frequency) * hashOccurrence(tokenHashes[list], 0)
					continue
				}
				var position uint32
				for _, gap := range block.Gaps[:frequency] {
					position += gap
					hashes[doc] += hashOccurrence(tokenHashes[list], position)
				}
				block.Gaps = block.Gaps[frequency:]
			}
		})
		if err != nil {
			return err
		}
		defer encoder.Reset()
		encoder.EndList()
		return posting.CheckBounds(rows, row, &encoder.Rows)
	})
}

func (kind) CheckRows(ctx context.Context, env indexkind.Env, stored indexkind.Stored, rows indexkind.Rows, sums *indexkind.Checksums) error {
	s, err := openSegment(ctx, stored)
	if err != nil {
		return err
	}
	v, err := takeInverter(s.config, env.Memory)
	if err == nil {
		err = checkType(env.Type)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", indexkind.ErrCannotCheck, err)
	}
	defer inverters.Put(v)
	var step uint32
	if s.WithPosition {
		step = v.Step()
	}
	tokenHashes := []uint64{analyzer.Dropped: 0}
	_, err = eachText(rows, func(address uint64, text []byte) error {
		var hash, length uint64
		var position uint32
		err := v.Analyze(text, func(numbers []uint32) error {
			for len(tokenHashes) <= v.Len() {
				tokenHashes = append(tokenHashes, xxh3.Hash(v.Token(uint32(len(tokenHashes)))))
			}
			for _, number := range numbers {
				// A dropped word's hash is 0.
				hash, length, position = hash+hashOccurrence(tokenHashes[number], position), length+uint64(min(number, 1)), position+step
			}
			return nil
		})
		if length > 0 {
			sums.Row(address, length)
			sums.EntryTerms(address, -hash)
		}
		v.clear(env.Memory)
		if v.Len() == 0 {
			tokenHashes = tokenHashes[:1]
		}
		return err
	})
	return err
}
