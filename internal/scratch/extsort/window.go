package extsort

import (
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// windowRows is about as many entries as can be sorted within a core's own cache.
const windowRows = 4096

// window is a stretch of the sorted order. Sorting and merging both go window by window,
// because a cache miss costs more than all the other work on an entry.
type window struct {
	wide bool
	// A pair's value is its row id, or for a wide key its place in arena.
	arena          arena
	pairs, scratch []pair
	// sorted is what has not been handed out yet.
	sorted []pair
	sorter wideSorter
}

// sort orders pairs. Wide keys agree before depth.
func (w *window) sort(depth int) {
	w.scratch = withRoom(w.scratch, cap(w.pairs))[:len(w.pairs)]
	if w.wide {
		if w.sorted, w.sorter.arena = w.pairs, w.arena; len(w.pairs) > 1 {
			w.arena.loadWords(w.pairs, depth)
			w.sorter.sort(w.pairs, w.scratch, depth, 0)
		}
	} else {
		w.sorted = sortPairs(w.pairs, w.scratch)
	}
}

// fill appends up to rows entries to the empty dst, fewer if keys are long. It calls next
// to sort another window, until that reports the end.
func (w *window) fill(dst *sortkey.Entries, rows int, next func() (bool, error)) error {
	for maxBytes := rows * (pageKeyBytes / pageRows); len(dst.IDs) < rows && len(dst.Data) < maxBytes; {
		if len(w.sorted) == 0 {
			if more, err := next(); !more || err != nil {
				return err
			}
		}
		taken := w.sorted[:min(len(w.sorted), rows-len(dst.IDs))]
		if w.wide {
			taken = w.arena.gather(dst, taken, maxBytes)
		} else {
			words, ids := extend(&dst.Words, len(taken)), extend(&dst.IDs, len(taken))
			for i, p := range taken {
				words[i], ids[i] = p.key, p.value
			}
		}
		w.sorted = w.sorted[len(taken):]
	}
	return nil
}

// extend makes a slice longer by n elements of any value, and returns those.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:][:n]
}
