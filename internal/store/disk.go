package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// disk is the local file system. It does not go through gocloud's fileblob,
// whose create-if-absent is not atomic and which never syncs.
type disk struct{}

func (disk) ReadAll(ctx context.Context, key string, limit int64) ([]byte, error) {
	f, err := openOnDisk(key)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size(ctx)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", key, size, limit)
	}
	data := make([]byte, size)
	return data, f.ReadAt(ctx, data, 0)
}

type diskWriter struct {
	*os.File
	durability Durability
	committed  bool
}

func (disk) Create(_ context.Context, key string, d Durability) (Writer, error) {
	w, err := createOnDisk(key, d)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func createOnDisk(name string, d Durability) (*diskWriter, error) {
	// A job that ends removes the empty folders it shared with others, perhaps
	// between our two steps.
	for attempt := 0; ; attempt++ {
		err := makeFolder(filepath.Dir(name), d)
		if err == nil {
			var f *os.File
			if f, err = os.Create(name); err == nil {
				return &diskWriter{File: f, durability: d}, nil
			}
		}
		if !errors.Is(err, fs.ErrNotExist) || attempt == 3 {
			return nil, err
		}
	}
}

func (w *diskWriter) Commit() error {
	var err error
	if w.durability == Durable {
		err = errors.Join(w.Sync(), syncFolder(filepath.Dir(w.Name())))
	}
	err = errors.Join(err, w.Close())
	w.committed = err == nil
	return err
}

func (w *diskWriter) Abort() {
	if !w.committed {
		_ = w.Close()
		_ = os.Remove(w.Name())
	}
}

// makeFolder is os.MkdirAll, but a durable folder's entry in its parent is synced.
func makeFolder(dir string, d Durability) error {
	if _, err := os.Stat(dir); d == Scratch || !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o777)
	}
	if err := makeFolder(filepath.Dir(dir), d); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(dir))
}

// syncFolder is a variable so that tests can make it fail.
var syncFolder = func(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// Some network file systems cannot sync a folder.
	if err := f.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// Rename moves a local file within its folder, durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

func (disk) Put(_ context.Context, key string, data []byte) error {
	return publish(key, data, os.Rename)
}

func (disk) PutIfAbsent(_ context.Context, key string, data []byte) error {
	return publish(key, data, func(from, to string) error {
		err := link(from, to)
		// Linux says EPERM, though the folder has just taken a new file.
		if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
			return errclass.Mark(fmt.Errorf("create %s: the file system has no hard links, which keep two writers from taking one name: "+
				"put the table and --work_dir on one that has them, or name a mounted bucket by its own URI, such as s3://", key), errclass.ErrTransient)
		}
		return err
	})
}

// link is a variable so that tests can make it fail.
var link = os.Link

// publish writes data beside key, under a name that Lance's listings skip, and
// then moves it into place.
func publish(key string, data []byte, move func(from, to string) error) error {
	dir := filepath.Dir(key)
	w, err := createOnDisk(filepath.Join(dir, ".tmp_"+uuid.NewString()), Durable)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	if err := w.Sync(); err != nil {
		return err
	}
	if err := move(w.Name(), key); err != nil {
		return err
	}
	return syncFolder(dir)
}

func (disk) Stat(_ context.Context, key string) (Info, error) {
	info, err := os.Stat(key)
	if err != nil {
		return Info{}, err
	}
	if info.IsDir() {
		return Info{}, fmt.Errorf("%s is a folder: %w", key, fs.ErrNotExist)
	}
	return Info{Name: info.Name(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (disk) List(ctx context.Context, key string) ([]Info, error) {
	var files []Info
	// The slash follows a link at the top. os.DirFS would refuse names that are not UTF-8.
	root := strings.TrimSuffix(filepath.Clean(key), "/") + "/"
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = os.Stat(name); err == nil && !info.IsDir() {
				files = append(files, Info{Name: strings.TrimPrefix(name, root), Size: info.Size(), Modified: info.ModTime()})
			}
		}
		// Others add and remove files while we walk.
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return ctx.Err()
		}
		return fmt.Errorf("list %s: %w", key, err)
	})
	slices.SortFunc(files, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (disk) Folders(_ context.Context, key string) (names []string, _ error) {
	entries, err := os.ReadDir(key)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	for _, entry := range entries {
		// A link may lead to a folder.
		if info, err := os.Stat(filepath.Join(key, entry.Name())); entry.IsDir() || err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (disk) Remove(_ context.Context, key string) error {
	if err := os.Remove(key); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveAll uses every core, since freeing gigabytes of cached pages takes a while.
func (disk) RemoveAll(_ context.Context, key string) error {
	group := panics.NewGroup()
	group.SetLimit(runtime.GOMAXPROCS(0))
	// A link is removed, never followed.
	if info, err := os.Lstat(key); err == nil && info.IsDir() {
		entries, _ := os.ReadDir(key)
		for _, entry := range entries {
			group.Go(func() error { return os.RemoveAll(filepath.Join(key, entry.Name())) })
		}
	}
	return errors.Join(group.Wait(), os.RemoveAll(key))
}

func (d disk) Concat(ctx context.Context, key string, sources []Source, tail []byte) error {
	// An earlier attempt may have linked an IncrementalConcat's file here, and writing over
	// that would destroy the sources.
	if err := d.Remove(ctx, key); err != nil {
		return err
	}
	w, err := createOnDisk(key, Durable)
	if err != nil {
		return err
	}
	defer w.Abort()
	group, ctx := panics.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var end int64
	for _, s := range sources {
		offset := end
		group.Go(func() error { return copyOnDisk(ctx, key, offset, s) })
		end += s.Size
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if _, err := w.WriteAt(tail, end); err != nil {
		return err
	}
	return w.Commit()
}

// copyOnDisk copies inside the kernel where it can, or shares the blocks.
func copyOnDisk(ctx context.Context, to string, offset int64, from Source) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	src, start, err := openSource(from, func(p Path) (*os.File, error) { return os.Open(p.Key) })
	if err != nil {
		return err
	}
	defer src.Close()
	if _, err := src.Seek(start, io.SeekStart); err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = dst.Seek(offset, io.SeekStart); err == nil {
		_, err = io.CopyN(dst, src, from.Size)
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s: %w: it ends before byte %d", from.Path, errclass.ErrTruncated, from.Size)
	}
	return errors.Join(err, dst.Close())
}
