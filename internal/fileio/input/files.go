package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	formatParquet     = "parquet"
	formatArrowFile   = "arrow file"
	formatArrowStream = "arrow stream"
	formatUTF16       = "utf-16"
	formatText        = "text"
	formatGzip        = "gzip"
	formatZstd        = "zstd"
)

// File is one file of an input, as it was when the job began.
type File struct {
	Path      store.Path
	Size      int64
	Modified  time.Time
	Format    string
	Partition partitions `json:",omitempty"`
}

func (f File) isText() bool {
	return f.Format == formatText || f.Format == formatUTF16 || f.Format == formatGzip || f.Format == formatZstd
}

// list returns the files that uri stands for, unless it is a Lance table.
func list(ctx context.Context, uri string, storage map[string]string) (files []File, isTable bool, _ error) {
	root, err := store.Parse(uri, storage)
	if root.IsLocal() {
		root.Options, storage = nil, nil // or a rerun with other options would take the files for changed
	}
	if err == nil {
		if files, isTable, err = listPlace(ctx, root); err != nil || isTable {
			return nil, isTable, err
		}
	}
	if wild := strings.IndexAny(uri, "*?["); len(files) == 0 && wild >= 0 {
		cut := strings.LastIndexByte(uri[:wild], '/') + 1
		folder := uri[:cut]
		if cut == 0 {
			folder = "."
		}
		if root, err = store.Parse(folder, storage); err == nil {
			files, err = listMatches(ctx, root, uri[cut:])
		}
	}
	if err == nil && len(files) == 0 {
		err = errors.New("there is no such file, or it is empty")
		if hasEmptyFiles(ctx, uri, storage) {
			err = errclass.Mark(err, ErrEmpty)
		}
	}
	return files, false, err
}

// hasEmptyFiles tells an input whose files are all empty from one that is missing. Spark
// leaves just _SUCCESS for a result without rows.
func hasEmptyFiles(ctx context.Context, uri string, storage map[string]string) bool {
	folder, pattern := uri, "**"
	if place, err := store.Parse(uri, storage); err == nil {
		if info, err := place.Stat(ctx); err == nil {
			return info.Size == 0
		}
	}
	if wild := strings.IndexAny(uri, "*?["); wild >= 0 {
		cut := strings.LastIndexByte(uri[:wild], '/') + 1
		folder, pattern = cmp.Or(uri[:cut], "."), uri[cut:]
	}
	root, err := store.Parse(folder, storage)
	if err != nil {
		return false
	}
	found, _ := root.List(ctx)
	return slices.ContainsFunc(found, func(f store.Info) bool {
		return f.Size == 0 && !isHidden(strings.TrimSuffix(f.Name, "_SUCCESS")) && doublestar.MatchUnvalidated(pattern, f.Name)
	})
}

func listPlace(ctx context.Context, root store.Path) (files []File, isTable bool, _ error) {
	// A folder has no Stat, or one that depends on the store, so the listing decides.
	info, statErr := root.Stat(ctx)
	versions, err := root.Join(manifest.VersionsDir).List(ctx)
	if len(versions) > 0 {
		return nil, true, nil
	}
	if err == nil {
		files, err = listMatches(ctx, root, "**")
	}
	switch {
	case len(files) > 0:
		return files, false, err
	case statErr == nil && info.Size > 0:
		return []File{{Path: root, Size: info.Size, Modified: info.Modified.UTC()}}, false, nil
	case statErr != nil && !errors.Is(statErr, fs.ErrNotExist):
		return nil, false, statErr
	case statErr == nil || errors.Is(err, fs.ErrNotExist):
		return nil, false, nil
	}
	return nil, false, err
}

// isHidden tells what Spark and others write beside their data, or before they have finished.
func isHidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	})
}

func listMatches(ctx context.Context, root store.Path, pattern string) (files []File, _ error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, doublestar.ErrBadPattern
	}
	found, err := root.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, info := range found {
		if !isHidden(info.Name) && info.Size > 0 && doublestar.MatchUnvalidated(pattern, info.Name) {
			place, err := root.Inside(info.Name)
			if err != nil {
				return nil, err
			}
			files = append(files, File{Path: place, Size: info.Size, Modified: info.Modified.UTC(), Partition: partitionsOf(info.Name)})
		}
	}
	inferPartitionTypes(files)
	return files, refuseTables(ctx, root, found, files)
}

// identify goes by a file's first bytes, since names are often missing or wrong.
func identify(ctx context.Context, f File) (File, error) {
	head := make([]byte, min(f.Size, 8))
	err := f.use(ctx, func(r *reader) error {
		if _, err := r.ReadAt(head, 0); err != nil {
			return err
		}
		if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xD0\xCF\x11\xE0")) {
			return errors.New("it is a spreadsheet or an archive: save it as CSV, or unpack it")
		}
		if bytes.HasPrefix(head, []byte("PARE")) {
			return errors.New("it is encrypted Parquet, which is not supported")
		}
		return nil
	})
	f.Format = formatText
	for magic, format := range map[string]string{
		"PAR1": formatParquet, "ARROW1": formatArrowFile, "\xFF\xFF\xFF\xFF": formatArrowStream,
		"\xFF\xFE": formatUTF16, "\xFE\xFF": formatUTF16, "\x1F\x8B": formatGzip, "\x28\xB5\x2F\xFD": formatZstd,
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			f.Format = format
		}
	}
	return f, err
}

// reader is an open file.
type reader struct {
	*io.SectionReader
	remote bool
	// cause is why a decoder failed, if that was no fault of the file: the store
	// failed, or memory was short. Decoders do not pass such errors on reliably.
	cause error
}

type readerAt func(buf []byte, offset int64) error

func (read readerAt) ReadAt(buf []byte, offset int64) (int, error) {
	if err := read(buf, offset); err != nil {
		return 0, err
	}
	return len(buf), nil
}

// use opens the file for work, and names it in any error.
func (f File) use(ctx context.Context, work func(*reader) error) (err error) {
	defer nameInput(f.Path.String(), &err)
	file, err := f.Path.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	r := &reader{remote: !f.Path.IsLocal()}
	r.SectionReader = io.NewSectionReader(readerAt(func(buf []byte, offset int64) error {
		err := file.ReadAt(ctx, buf, offset)
		r.cause = cmp.Or(r.cause, err)
		return err
	}), 0, f.Size)
	return work(r)
}

// stream reads a file from its start.
type stream struct {
	*bufio.Reader
	file *io.SectionReader
}

func (r *reader) stream(memory int64) stream {
	file := io.NewSectionReader(r, 0, r.Size())
	return stream{bufio.NewReaderSize(file, r.bufferSize(memory, 1)), file}
}

// used returns how many bytes have been taken, without those read ahead.
func (s stream) used() int64 {
	offset, _ := s.file.Seek(0, io.SeekCurrent)
	return offset - int64(s.Buffered())
}

// bufferSize is how much to read at a time from one of several streams.
func (r *reader) bufferSize(memory int64, streams int) int {
	if !r.remote {
		return 64 << 10
	}
	return int(min(max(memory/8/int64(streams), 64<<10), 8<<20))
}
