package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// IncrementalConcat begins a [Path.Concat] on local disk while later sources are still
// being made, so that the disk writes while the cores compute. It is only a
// short cut: if anything is amiss, Concat does all the work itself.
//
// A source that is safely in the file gives way to a note of where it lies, which
// readers of a [Source] follow. So its bytes need neither room nor writing twice.
type IncrementalConcat struct {
	scratch Path

	mu sync.Mutex
	// placed is the sources from the first on, and waiting those beyond a gap.
	placed  []Source
	end     int64
	waiting map[int]Source
	created bool
	closed  bool
	failed  bool
	busy    sync.WaitGroup
}

// NewIncrementalConcat returns a IncrementalConcat that builds its file at scratch, a local path
// in the folder of the sources.
func NewIncrementalConcat(scratch Path) *IncrementalConcat {
	return &IncrementalConcat{scratch: scratch, waiting: map[int]Source{}}
}

// Offer hands over the source that will be at the given position.
func (h *IncrementalConcat) Offer(ctx context.Context, position int, source Source) {
	h.mu.Lock()
	if h.closed || position < len(h.placed) || !h.create() {
		h.mu.Unlock()
		return
	}
	h.waiting[position] = source
	first, offset := len(h.placed), h.end
	for next, ok := h.waiting[first]; ok; next, ok = h.waiting[len(h.placed)] {
		delete(h.waiting, len(h.placed))
		h.placed, h.end = append(h.placed, next), h.end+next.Size
	}
	ready := h.placed[first:]
	h.busy.Add(1)
	h.mu.Unlock()

	file, err := h.copy(ctx, offset, ready)
	go func() {
		defer h.busy.Done()
		if file != nil {
			err = errors.Join(err, file.Sync(), file.Close())
		}
		if err == nil {
			for _, s := range ready {
				s.replaceWithPointer(move{h.scratch.Base(), offset})
				offset += s.Size
			}
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.failed = h.failed || err != nil
	}()
}

// create makes the file, once. A file that is already there may be linked into a
// table, and one made again after its loss would have holes.
func (h *IncrementalConcat) create() bool {
	if !h.created && !h.failed {
		file, err := os.OpenFile(h.scratch.Key, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		h.created = err == nil && file.Close() == nil
		h.failed = !h.created
	}
	return !h.failed
}

func (h *IncrementalConcat) copy(ctx context.Context, offset int64, sources []Source) (*os.File, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	file, err := os.OpenFile(h.scratch.Key, os.O_WRONLY, 0)
	for _, s := range sources {
		if err == nil {
			err = copyOnDisk(ctx, h.scratch.Key, offset, s)
		}
		offset += s.Size
	}
	return file, err
}

// Concat is to.Concat. h may be nil.
func (h *IncrementalConcat) Concat(ctx context.Context, to Path, sources []Source, tail []byte) error {
	if h != nil && h.holds(sources) && to.IsLocal() && h.link(to.Key, tail) == nil {
		return syncFolder(filepath.Dir(to.Key))
	}
	return to.Concat(ctx, sources, tail)
}

// Close ends the offers, and waits for those under way. It reports whether it
// is the first call.
func (h *IncrementalConcat) Close() (first bool) {
	h.mu.Lock()
	first, h.closed = !h.closed, true
	h.mu.Unlock()
	h.busy.Wait()
	return first
}

// holds reports, only once, whether the file is exactly the given sources.
func (h *IncrementalConcat) holds(sources []Source) bool {
	first := h.Close()
	same := func(a, b Source) bool { return a.Path.String() == b.Path.String() && a.Size == b.Size }
	return first && h.created && !h.failed && slices.EqualFunc(h.placed, sources, same)
}

func (h *IncrementalConcat) link(name string, tail []byte) error {
	file, err := os.OpenFile(h.scratch.Key, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(tail, h.end)
	if err := errors.Join(err, file.Sync(), file.Close(), makeFolder(filepath.Dir(name), Durable)); err != nil {
		return err
	}
	return os.Link(h.scratch.Key, name)
}
