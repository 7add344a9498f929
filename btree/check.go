package btree

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
)

func (kind) CheckSegment(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	locator, err := stored.Locator(ctx)
	if err != nil {
		return err
	}
	segment, err := openSegment(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	defer segment.close()
	return segment.readChecked(ctx, share.Of(int64(len(segment.pages))), func(b *batch) error {
		for i, id := range b.entries.IDs {
			if address, ok := locator.Locate(id); ok {
				sums.Entry(address, b.entries.Hash(i))
			}
		}
		for _, id := range b.nulls {
			if address, ok := locator.Locate(id); ok {
				sums.Entry(address, indexkind.NullHash)
			}
		}
		return nil
	})
}

// readChecked reads a stretch of the pages, and checks them against the lookup.
func (s *segment) readChecked(ctx context.Context, stretch lancefile.Range, visit func(*batch) error) error {
	if err := checkLookupOrder(s.pages); err != nil {
		return err
	}
	checker := pageChecker{pages: s.pages[stretch.Start:stretch.End]}
	return s.readPages(ctx, checker.pages, func(b *batch) error {
		if err := checker.check(b); err != nil {
			return err
		}
		return visit(b)
	})
}

// checkLookupOrder checks what a reader's binary search relies on.
func checkLookupOrder(pages []page) error {
	for i := 1; i < len(pages); i++ {
		if before := pages[i-1].Max; before != nil && (pages[i].Min == nil || bytes.Compare(before, pages[i].Min) > 0) {
			return fmt.Errorf("page %d starts before the end of page %d", pages[i].Number, pages[i-1].Number)
		}
	}
	return nil
}

// pageChecker checks that entries are in order, and inside their page's bounds.
// The bounds need not be tight: stock Lance keeps them when it drops entries.
type pageChecker struct {
	pages []page
	// seen and nulls count the entries of pages[0] so far.
	seen, nulls int64
	// last is the key before the batch.
	last []byte
}

func (c *pageChecker) check(b *batch) error {
	key := 0
	for row := range b.values.Len() {
		p := &c.pages[0]
		if b.values.IsNull(row) {
			c.nulls++
		} else if err := c.checkKey(p, b, key); err != nil {
			return fmt.Errorf("page %d: %w", p.Number, err)
		} else {
			key++
		}
		if c.seen++; c.seen == p.Rows {
			if c.nulls > 0 && p.Nulls == 0 {
				return fmt.Errorf("page %d holds nulls, and the lookup says it has none", p.Number)
			}
			c.pages, c.seen, c.nulls = c.pages[1:], 0, 0
		}
	}
	if key > 0 {
		c.last = b.entries.Key(key - 1)
	}
	return nil
}

func (c *pageChecker) checkKey(p *page, b *batch, i int) error {
	switch list := &b.entries.List; {
	case p.Max == nil || list.Compare(i, p.Max) > 0 || p.Min != nil && list.Compare(i, p.Min) < 0:
		return errors.New("a key is outside the bounds that the lookup gives")
	case i > 0 && list.Less(i, i-1), i == 0 && c.last != nil && list.Compare(0, c.last) < 0:
		return errors.New("its keys are not in order")
	}
	return nil
}
