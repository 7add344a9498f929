package store

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

const heldChunkBytes = 1 << 20

var heldChunks = sync.Pool{New: func() any { return new([heldChunkBytes]byte) }}

// Slot is a position of an [IncrementalConcat] whose source is still to be written. The source
// goes from memory straight into the joined file, if it fits. A nil Slot writes plain files.
type Slot struct {
	concat   *IncrementalConcat
	position int
	memory   int64
	first    *heldWriter
}

// Slot returns one that holds at most half of memory. All that have been offered hold at most memory
// together. h may be nil.
func (h *IncrementalConcat) Slot(position int, memory int64) *Slot {
	if h == nil {
		return nil
	}
	return &Slot{concat: h, position: position, memory: memory}
}

// Create is [Path.Create] for a scratch file. The slot's first file may not exist until after [Slot.Offer].
func (s *Slot) Create(ctx context.Context, p Path) (Writer, error) {
	if s == nil || s.first != nil {
		return p.Create(ctx, Scratch)
	}
	s.first = &heldWriter{held: held{name: p.Key}, limit: s.memory / 2}
	return s.first, nil
}

// Offer is [IncrementalConcat.Offer].
func (s *Slot) Offer(ctx context.Context, source Source) error {
	if s == nil {
		return nil
	}
	if w := s.first; w != nil && w.file == nil {
		if w.name == source.Path.Key && s.concat.offer(ctx, s.position, offered{source, &w.held}, s.memory) {
			return nil
		} else if err := w.save(); err != nil {
			return err
		}
	}
	s.concat.Offer(ctx, s.position, source)
	return nil
}

// held is the bytes of a file that has not been written.
type held struct {
	name   string
	size   int64
	chunks []*[heldChunkBytes]byte
}

func (h *held) memory() int64 { return int64(len(h.chunks)) * heldChunkBytes }

func (h *held) writeAt(file *os.File, offset int64) error {
	for i, chunk := range h.chunks {
		start := int64(i) * heldChunkBytes
		if _, err := file.WriteAt(chunk[:min(heldChunkBytes, h.size-start)], offset+start); err != nil {
			return err
		}
	}
	return nil
}

// create writes the file after all, and leaves it open.
func (h *held) create() (*diskWriter, error) {
	file, err := createOnDisk(h.name, Scratch)
	if err != nil {
		return nil, err
	}
	_, err = file.Seek(h.size, io.SeekStart)
	if err = errors.Join(err, h.writeAt(file.File, 0)); err != nil {
		file.Abort()
		return nil, err
	}
	h.free()
	return file, nil
}

func (h *held) save() error {
	file, err := h.create()
	if err != nil {
		return err
	}
	defer file.Abort()
	return file.Commit()
}

func (h *held) free() {
	for _, chunk := range h.chunks {
		heldChunks.Put(chunk)
	}
	h.chunks = nil
}

// heldWriter makes its file only once it has more than limit bytes.
type heldWriter struct {
	held
	limit     int64
	file      *diskWriter
	committed bool
}

func (w *heldWriter) Write(data []byte) (_ int, err error) {
	if w.file == nil && w.size+int64(len(data)) > w.limit {
		if w.file, err = w.create(); err != nil {
			return 0, err
		}
	}
	if w.file != nil {
		return w.file.Write(data)
	}
	for rest := data; len(rest) > 0; {
		if w.size%heldChunkBytes == 0 {
			w.chunks = append(w.chunks, heldChunks.Get().(*[heldChunkBytes]byte))
		}
		n := copy(w.chunks[len(w.chunks)-1][w.size%heldChunkBytes:], rest)
		rest, w.size = rest[n:], w.size+int64(n)
	}
	return len(data), nil
}

func (w *heldWriter) Commit() error {
	if w.committed = true; w.file != nil {
		return w.file.Commit()
	}
	return nil
}

func (w *heldWriter) Abort() {
	if w.file != nil {
		w.file.Abort()
	} else if !w.committed {
		w.free()
	}
}
