package fulltext

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/store"
)

// section reads a stretch of a scratch file, and keeps nothing open.
type section struct {
	ctx     context.Context
	path    store.Path
	at, end int64
}

func (s *section) Read(buf []byte) (int, error) {
	if buf = buf[:min(int64(len(buf)), s.end-s.at)]; len(buf) == 0 {
		return 0, io.EOF
	}
	if err := s.path.ReadAt(s.ctx, buf, s.at); err != nil {
		return 0, err
	}
	s.at += int64(len(buf))
	return len(buf), nil
}

func (r run) section(ctx context.Context, env indexkind.Env, start, end, buffer int64) *bufio.Reader {
	return bufio.NewReaderSize(&section{ctx, env.Work.Locate(r.File), start, end}, int(min(buffer, end-start)))
}

func (r run) failed(err error) error { return fmt.Errorf("temporary file %s: %w", r.File.Name, err) }

// appendLengths adds those of the run's documents.
func (r run) appendLengths(ctx context.Context, env indexkind.Env, lengths []uint32) ([]uint32, error) {
	in := r.section(ctx, env, 8*r.Docs, r.Lists, 1<<20)
	for range r.Docs {
		length, err := binary.ReadUvarint(in)
		if err != nil {
			return nil, r.failed(err)
		}
		lengths = append(lengths, uint32(length))
	}
	return lengths, nil
}

// cursor goes through the tokens of a run that are in a range.
type cursor struct {
	run
	tokenRange
	// base is the partition's number for the run's first document.
	base              uint32
	dictionary, lists *bufio.Reader

	token []byte
	// size is that of the token's list, and skipped that of the unread lists before it.
	size, skipped int
}

func openCursor(ctx context.Context, env indexkind.Env, r run, base uint32, tokens tokenRange, buffer int64) *cursor {
	// A sample may be only the start of its token, and so must lie strictly outside the range.
	from, to := sample{}, r.end()
	for _, s := range r.Samples {
		if bytes.Compare(s.Token, tokens.Start) < 0 {
			from = s
		} else if tokens.End != nil && bytes.Compare(s.Token, tokens.End) >= 0 {
			to = s
			break
		}
	}
	return &cursor{
		run: r, tokenRange: tokens, base: base,
		dictionary: r.section(ctx, env, r.Dictionary+from.Dictionary, r.Dictionary+to.Dictionary, buffer),
		lists:      r.section(ctx, env, r.Lists+from.List, r.Lists+to.List, buffer),
	}
}

func (c *cursor) next() (more bool, _ error) {
	for {
		length, err := binary.ReadUvarint(c.dictionary)
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		size, sizeErr := binary.ReadUvarint(c.dictionary)
		if err = cmp.Or(err, sizeErr); err == nil && max(length, size) > uint64(c.File.Size) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			c.token, err = readInto(c.token, c.dictionary, int(length))
		}
		if err != nil {
			return false, c.failed(err)
		}
		if c.size, c.skipped = int(size), c.skipped+c.size; bytes.Compare(c.token, c.Start) >= 0 {
			return c.End == nil || bytes.Compare(c.token, c.End) < 0, nil
		}
	}
}

// list reads the token's occurrences into buf.
func (c *cursor) list(buf []byte) ([]byte, error) {
	_, err := c.lists.Discard(c.skipped)
	if err == nil {
		buf, err = readInto(buf, c.lists, c.size)
	}
	if c.size, c.skipped = 0, 0; err != nil {
		return nil, c.failed(err)
	}
	return buf, nil
}

func readInto(buf []byte, in io.Reader, size int) ([]byte, error) {
	buf = slices.Grow(buf[:0], size)[:size]
	_, err := io.ReadFull(in, buf)
	return buf, err
}

// cursors is a heap by token, and then by the order of the documents.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	order := bytes.Compare(h[i].token, h[j].token)
	return order < 0 || order == 0 && h[i].base < h[j].base
}

func (h *cursors) Pop() (last any) {
	*h, last = (*h)[:len(*h)-1], (*h)[len(*h)-1]
	return last
}

// mergeRuns goes through the tokens of a range in order. For each it calls visit with
// every run that has it, and then done.
func mergeRuns(
	ctx context.Context, env indexkind.Env, runs []run, tokens tokenRange, visit func(*cursor) error, done func(token []byte) error,
) error {
	var open cursors
	var base, docs int64
	for _, r := range runs {
		if r.Docs > 0 {
			base, docs = docs, docs+r.Docs
		}
		c := openCursor(ctx, env, r, uint32(base), tokens, min(env.Memory/int64(16*len(runs)), 1<<20))
		if more, err := c.next(); err != nil {
			return err
		} else if more {
			heap.Push(&open, c)
		}
	}
	var token []byte
	for len(open) > 0 {
		for token = append(token[:0], open[0].token...); len(open) > 0 && bytes.Equal(open[0].token, token); {
			if err := visit(open[0]); err != nil {
				return err
			}
			if more, err := open[0].next(); err != nil {
				return err
			} else if more {
				heap.Fix(&open, 0)
			} else {
				heap.Pop(&open)
			}
		}
		if err := done(token); err != nil {
			return err
		}
	}
	return nil
}
