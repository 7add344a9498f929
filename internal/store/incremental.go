package store

import (
	"cmp"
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
	placed    []Source
	end       int64
	waiting   map[int]offered
	heldBytes int64
	used      bool
	created   bool
	closed    bool
	failed    bool
	// lost is why a source that was held is in no file.
	lost error
	busy sync.WaitGroup
}

// NewIncrementalConcat returns one that builds its file at scratch, a local path
// in the folder of the sources.
func NewIncrementalConcat(scratch Path) *IncrementalConcat {
	return &IncrementalConcat{scratch: scratch, waiting: map[int]offered{}}
}

// offered is a source, and its bytes if they are in no file.
type offered struct {
	Source
	held *held
}

// Offer hands over the source that will be at the given position.
func (h *IncrementalConcat) Offer(ctx context.Context, position int, source Source) {
	h.offer(ctx, position, offered{Source: source}, 0)
}

// offer reports whether it took the source, which it does not if more than memory would be held.
func (h *IncrementalConcat) offer(ctx context.Context, position int, source offered, memory int64) bool {
	h.mu.Lock()
	_, twice := h.waiting[position]
	if h.closed || twice || position < len(h.placed) || source.held != nil && h.heldBytes+source.held.memory() > memory || !h.create() {
		h.mu.Unlock()
		return false
	}
	if h.waiting[position] = source; source.held != nil {
		h.heldBytes += source.held.memory()
	}
	var ready []offered
	offset := h.end
	for next, ok := h.waiting[len(h.placed)]; ok; next, ok = h.waiting[len(h.placed)] {
		delete(h.waiting, len(h.placed))
		ready, h.placed, h.end = append(ready, next), append(h.placed, next.Source), h.end+next.Size
	}
	size := h.end - offset
	h.busy.Add(1)
	h.mu.Unlock()

	file, err := h.copy(ctx, offset, ready)
	go func() {
		defer h.busy.Done()
		if file != nil {
			err = errors.Join(err, file.Sync())
			dropFromCache(file, offset, size)
			err = errors.Join(err, file.Close())
		}
		h.settle(ready, offset, err)
	}()
	return true
}

// settle follows the attempt to store sources from offset on.
func (h *IncrementalConcat) settle(sources []offered, offset int64, err error) {
	var freed int64
	var lost error
	for _, s := range sources {
		if moved := err == nil && s.replaceWithPointer(move{h.scratch.Base(), offset}); s.held != nil {
			if freed += s.held.memory(); !moved {
				lost = cmp.Or(lost, s.held.save())
			}
			s.held.free()
		}
		offset += s.Size
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failed, h.lost, h.heldBytes = h.failed || err != nil, cmp.Or(h.lost, lost), h.heldBytes-freed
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

func (h *IncrementalConcat) copy(ctx context.Context, offset int64, sources []offered) (*os.File, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	file, err := os.OpenFile(h.scratch.Key, os.O_WRONLY, 0)
	for _, s := range sources {
		if err == nil && s.held != nil {
			err = s.held.writeAt(file, offset)
		} else if err == nil {
			err = copyOnDisk(ctx, h.scratch.Key, offset, s.Source)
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

// Finish ends the offers. Unless it fails, each source that was offered is on disk. h may be nil.
func (h *IncrementalConcat) Finish() error {
	if h == nil {
		return nil
	}
	h.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lost
}

// Close is Finish for a caller that will not read the sources.
func (h *IncrementalConcat) Close() {
	if h == nil {
		return
	}
	h.mu.Lock()
	h.closed = true
	for _, s := range h.waiting {
		if s.held != nil {
			h.lost = cmp.Or(h.lost, s.held.save())
		}
	}
	clear(h.waiting)
	h.mu.Unlock()
	h.busy.Wait()
}

// holds reports, only once, whether the file is exactly the given sources.
func (h *IncrementalConcat) holds(sources []Source) bool {
	h.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	first := !h.used
	h.used = true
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
