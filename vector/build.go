package vector

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// builder takes rows through assignment and encoding a few at a time, so that
// they stay in cache.
type builder struct {
	coder   *model.Coder
	finder  *kmeans.Finder
	out     *runWriter
	rows    int64
	skipped map[string]int64
	fit     fit

	ids     []uint64
	points  []float32
	codes   []byte
	matches []kernel.Match
}

func (k kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	c, err := k.coder(ctx, env)
	if err != nil {
		return indexkind.Part{}, err
	}
	finder, err := c.Finder(ctx, env.Process.Resolve().Threads) // the other steps wait for the first to make it
	if err != nil {
		return indexkind.Part{}, err
	}
	n := finder.Batch
	b := builder{
		coder: c, finder: finder, out: newRunWriter(env, c, rows.AtMost*max(2*env.EntriesPerRow, 1)), skipped: map[string]int64{},
		points: make([]float32, n*c.Space.Dim), codes: make([]byte, n*c.CodeBytes()), matches: make([]kernel.Match, n),
	}
	err = rows.Each(func(values arrow.Array, ids []uint64) error { return b.add(ctx, vectorsOf(c.Space, values), ids) })
	if err == nil {
		err = b.encode(ctx)
	}
	if err != nil {
		return indexkind.Part{}, err
	}
	part, err := b.out.finish(ctx, b.fit)
	part.Rows, part.Skipped = b.rows, b.skipped
	return part, err
}

// add skips a row only if none of its vectors can be indexed.
func (b *builder) add(ctx context.Context, batch vectors, ids []uint64) error {
	dim, verbatim := b.coder.Space.Dim, b.coder.Verbatim()
	for row, id := range ids {
		i, end, unfit := batch.of(row)
		indexed := false
		for ; i < end; i++ {
			if unfit = batch.load(b.points[len(b.ids)*dim:][:dim], i); unfit != "" {
				continue
			}
			if indexed = true; verbatim {
				copy(b.codes[len(b.ids)*b.coder.CodeBytes():], batch.at(i))
			}
			if b.ids = append(b.ids, id); len(b.ids) == len(b.matches) {
				if err := b.encode(ctx); err != nil {
					return err
				}
			}
		}
		if indexed {
			b.rows++
		} else {
			b.skipped[unfit]++
		}
	}
	return nil
}

func (b *builder) encode(ctx context.Context) error {
	matches, width := b.matches[:len(b.ids)], b.coder.CodeBytes()
	if err := b.finder.Find(ctx, b.points, matches, 1); err != nil {
		return err
	}
	b.fit.add(fitOf(matches))
	b.coder.Encode(b.codes, b.points, matches)
	for i, id := range b.ids {
		if err := b.out.add(ctx, matches[i].Index, id, b.codes[i*width:][:width]); err != nil {
			return err
		}
	}
	b.ids = b.ids[:0]
	return nil
}

// Import copies the codes, which the segment made with the job's model.
func (k kind) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	c, err := k.coder(ctx, env)
	if err != nil {
		return indexkind.Part{}, err
	}
	live, err := stored.LiveIDs(ctx, true)
	if err != nil {
		return indexkind.Part{}, err
	}
	s, err := k.openSegment(ctx, stored)
	if err != nil {
		return indexkind.Part{}, err
	}
	defer s.close()
	out, width := newRunWriter(env, c, 2*share.Of(s.entries.Rows()).Len()+1024), c.CodeBytes()
	first, end := s.partitionsIn(share)
	err = s.eachEntries(ctx, c, first, end, env.Memory, func(partition int, ids []uint64, codes []byte) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			if id, ok := live(ids[i]); ok {
				err = out.add(ctx, partition, id, codes[i*width:][:width])
			}
		}
		return err
	})
	if err != nil {
		return indexkind.Part{}, err
	}
	return out.finish(ctx, fit{})
}
