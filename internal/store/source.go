package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
)

// Source is one input of [Path.Concat].
type Source struct {
	Path Path
	Size int64
}

// move is the note that stands for a source whose bytes are in an [IncrementalConcat]'s file.
type move struct {
	// To is a file in the same folder.
	To     string `json:"to"`
	Offset int64  `json:"offset"`
}

const moveSuffix = ".moved"

// replaceWithPointer only saves room, so the source, or its earlier note, stays if anything fails.
func (s Source) replaceWithPointer(m move) (done bool) {
	note, err := json.Marshal(m)
	draft := s.Path.Key + "." + m.To
	if done = err == nil && os.WriteFile(draft, note, 0o666) == nil && os.Rename(draft, s.Path.Key+moveSuffix) == nil; done {
		_ = os.Remove(s.Path.Key)
	}
	return done
}

// openSource opens the file that holds the bytes of s, and says where they start.
func openSource[F any](s Source, open func(Path) (F, error)) (F, int64, error) {
	file, err := open(s.Path)
	if !errors.Is(err, fs.ErrNotExist) || !s.Path.IsLocal() {
		return file, 0, err
	}
	var m move
	if note, _ := os.ReadFile(s.Path.Key + moveSuffix); json.Unmarshal(note, &m) != nil {
		return file, 0, err
	}
	holder, err := s.Path.Join("..").Inside(m.To)
	if err == nil {
		file, err = open(holder)
	}
	return file, m.Offset, err
}

// CopyTo writes the bytes of s to w, through buf.
func (s Source) CopyTo(ctx context.Context, w io.Writer, buf []byte) error {
	f, start, err := openSource(s, func(p Path) (File, error) { return p.Open(ctx) })
	if err != nil {
		return err
	}
	defer f.Close()
	for offset := int64(0); offset < s.Size; {
		chunk := buf[:min(int64(len(buf)), s.Size-offset)]
		if err := f.ReadAt(ctx, chunk, start+offset); err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
	return nil
}
