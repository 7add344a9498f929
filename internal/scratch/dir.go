// Package scratch writes a job's temporary files, and checkpoints that let a later
// run reuse them. In its folder,
//
//	files/               scratch files, each under a name of its own
//	done/<fingerprint>   a finished step's result, and its files' checksums
package scratch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/store"
)

// maxRecordBytes bounds the JSON records in a folder. A plan is the largest.
const maxRecordBytes = 4 << 30

// ErrDamaged marks a record that is not the JSON that was written.
var ErrDamaged = errors.New("is damaged")

// Dir is a folder of scratch files. It is a plain value for workers.
type Dir struct {
	Path store.Path `json:"path"`
	// Resumed says that an earlier run may have left finished steps.
	Resumed bool `json:"resumed,omitempty"`
}

// File is a finished scratch file.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Sum  uint64 `json:"sum"`
}

// UnmarshalJSON refuses a name that [Dir.Locate] would take out of the folder.
func (f *File) UnmarshalJSON(data []byte) error {
	type plain File
	if err := json.Unmarshal(data, (*plain)(f)); err != nil {
		return err
	}
	if strings.Contains(f.Name, "/") || strings.HasPrefix(f.Name, ".") {
		return fmt.Errorf("the temporary file %q leads outside its folder", f.Name)
	}
	return nil
}

// Locate returns where f is.
func (d Dir) Locate(f File) store.Path { return d.Path.Join("files", f.Name) }

// Source returns f as an input of [store.Path.Concat].
func (d Dir) Source(f File) store.Source { return store.Source{Path: d.Locate(f), Size: f.Size} }

// Writer writes a scratch file.
type Writer struct {
	out  store.Writer
	file File
	hash *xxh3.Hasher
}

// Create starts a scratch file under a name that no other attempt has.
func (d Dir) Create(ctx context.Context, extension string) (*Writer, error) {
	return d.CreateIn(ctx, nil, extension)
}

// CreateIn is Create for a file that will be offered to a slot, which may be nil.
func (d Dir) CreateIn(ctx context.Context, slot *store.Slot, extension string) (*Writer, error) {
	file := File{Name: uuid.NewString() + "." + extension}
	out, err := slot.Create(ctx, d.Locate(file))
	if err != nil {
		return nil, err
	}
	return &Writer{out, file, xxh3.New()}, nil
}

func (w *Writer) Write(data []byte) (int, error) {
	_, _ = w.hash.Write(data) // cannot fail
	w.file.Size += int64(len(data))
	return w.out.Write(data)
}

// Commit finishes the file.
func (w *Writer) Commit() (File, error) {
	w.file.Sum = w.hash.Sum64()
	return w.file, w.out.Commit()
}

// Abort discards the file, unless it was committed.
func (w *Writer) Abort() { w.out.Abort() }

// WriteFile stores data as a scratch file.
func (d Dir) WriteFile(ctx context.Context, extension string, data []byte) (File, error) {
	w, err := d.Create(ctx, extension)
	if err != nil {
		return File{}, err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return File{}, err
	}
	return w.Commit()
}

// ReadFile returns the content of f, checked against its checksum.
func (d Dir) ReadFile(ctx context.Context, f File) ([]byte, error) {
	data, err := d.Locate(f).ReadAll(ctx, f.Size)
	if err == nil && xxh3.Hash(data) != f.Sum {
		return nil, fmt.Errorf("temporary file %s is damaged: its checksum is wrong", d.Locate(f))
	}
	return data, err
}

// ReadJSON reads a record.
func ReadJSON(ctx context.Context, p store.Path, value any) error {
	data, err := p.ReadAll(ctx, maxRecordBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s %w: %w", p, ErrDamaged, err)
	}
	return nil
}

// Put writes a small file whose loss in a power cut does no harm.
func Put(ctx context.Context, p store.Path, data []byte) error {
	w, err := p.Create(ctx, store.Scratch)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}
