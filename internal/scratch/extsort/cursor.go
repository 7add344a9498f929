package extsort

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// fetch is a read of neighbouring pages, which may still be under way.
type fetch struct {
	pages []pageRef
	data  []byte
	done  chan error
}

// cursor walks one slice.
type cursor struct {
	// The current entry is at pos of page, and the slice's part of page ends at end.
	page     sortkey.Entries
	pos, end int
	// last is the last entry of page that may go into the next window.
	last int
	// before is how many of the run's entries lie before the span, once a page is read.
	before int64

	run     openRun
	slice   slice // its pages are those not yet asked for
	options readOptions
	current fetch
	used    int // bytes of current that are parsed
	ahead   fetch
}

type readOptions struct {
	pagesPerRead int
	// background makes the next read while the current one is merged.
	background bool
}

// nextPage moves to the next page with entries of the span, and reports whether there is one.
func (c *cursor) nextPage(ctx context.Context) (bool, error) {
	for {
		if more, err := c.readPage(ctx); !more || err != nil || c.pos < c.end {
			return more, err
		}
	}
}

func (c *cursor) readPage(ctx context.Context) (bool, error) {
	if len(c.current.pages) == 0 {
		if c.ahead.done == nil && !c.readAhead(ctx) {
			return false, nil
		}
		err := <-c.ahead.done
		c.ahead.done = nil
		if err != nil {
			return false, err
		}
		c.current, c.ahead, c.used = c.ahead, c.current, 0
		if c.options.background {
			c.readAhead(ctx)
		} else {
			c.ahead.data = c.current.data // used up before the next read starts
		}
	}
	ref := c.current.pages[0]
	data := c.current.data[c.used:][:ref.size]
	c.current.pages, c.used = c.current.pages[1:], c.used+ref.size
	if err := c.run.parse(&c.page, ref, data); err != nil {
		return false, err
	}
	c.pos, c.end = 0, ref.rows
	if start := c.slice.start; start != nil {
		c.pos = start.entry(c.slice.number, ref, &c.page)
		c.before, c.slice.start = ref.firstRow+int64(c.pos), nil
	}
	if last := len(c.current.pages)+len(c.slice.pages) == 0 && c.ahead.done == nil; last && c.slice.end != nil {
		c.end = c.slice.end.entry(c.slice.number, ref, &c.page)
	}
	return true, nil
}

// readAhead starts the next read, and reports whether any pages were left.
func (c *cursor) readAhead(ctx context.Context) bool {
	n := min(len(c.slice.pages), c.options.pagesPerRead)
	if n == 0 {
		return false
	}
	pages := c.slice.pages[:n]
	c.slice.pages = c.slice.pages[n:]
	size := int(pages[n-1].offset-pages[0].offset) + pages[n-1].size
	next := fetch{pages, slices.Grow(c.ahead.data[:0], size)[:size], make(chan error, 1)}
	c.ahead = next
	read := func() {
		next.done <- panics.Catch(func() error { return c.run.file.ReadAt(ctx, next.data, pages[0].offset) })
	}
	if c.options.background {
		go read()
	} else {
		read()
	}
	return true
}

func (c *cursor) close() {
	if c.ahead.done != nil {
		<-c.ahead.done //nolint:errcheck // nobody wants that read any more
	}
	_ = c.run.file.Close()
}
