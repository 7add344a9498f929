package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// Each thread of a merge reads hundreds of files at once. Readers may hold half of the
// descriptors that the process is allowed, and past that they open a file for each read.
var (
	heldFiles    atomic.Int64
	maxHeldFiles = sync.OnceValue(halfOfFileLimit)
	// briefOpens bounds the files that are open for one read.
	briefOpens = make(chan struct{}, min(max(halfOfFileLimit()/8, 16), 1024))
)

func halfOfFileLimit() int64 {
	limit := syscall.Rlimit{Cur: 256}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int64(min(limit.Cur, 1<<30) / 2)
}

func (disk) Open(_ context.Context, key string) (File, error) {
	if heldFiles.Add(1) > maxHeldFiles() {
		heldFiles.Add(-1)
		f := &reopenedFile{name: key}
		if err := f.use(func(diskFile) error { return nil }); err != nil {
			return nil, err
		}
		return f, nil
	}
	f, err := openOnDisk(key)
	if err != nil {
		heldFiles.Add(-1)
		return nil, err
	}
	return heldFile{f}, nil
}

type diskFile struct{ *os.File }

func openOnDisk(name string) (diskFile, error) {
	// O_NONBLOCK keeps a named pipe in a file's place from hanging the open.
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return diskFile{f}, err
}

func (f diskFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := f.File.ReadAt(buf, offset)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w: it ends before byte %d", f.Name(), errclass.ErrTruncated, offset+int64(len(buf)))
	}
	return err
}

func (f diskFile) Size(context.Context) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// heldFile counts in heldFiles until it is closed.
type heldFile struct{ diskFile }

func (f heldFile) Close() error {
	err := f.diskFile.Close()
	if !errors.Is(err, fs.ErrClosed) {
		heldFiles.Add(-1)
	}
	return err
}

// reopenedFile holds no descriptor between reads.
type reopenedFile struct {
	name  string
	first fs.FileInfo
}

func (r *reopenedFile) use(work func(diskFile) error) error {
	briefOpens <- struct{}{}
	defer func() { <-briefOpens }()
	f, err := openOnDisk(r.name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case r.first == nil:
		r.first = info
	case !os.SameFile(r.first, info):
		return fmt.Errorf("%s was replaced while it was being read", r.name)
	}
	return work(f)
}

func (r *reopenedFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	return r.use(func(f diskFile) error { return f.ReadAt(ctx, buf, offset) })
}

func (r *reopenedFile) Size(context.Context) (int64, error) { return r.first.Size(), nil }

func (*reopenedFile) Close() error { return nil }
