package lance

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
)

// MaxFieldID returns the highest field id in use, which may be a dropped
// column's. New columns are numbered from the next.
func (t *Table) MaxFieldID() int32 { return conflict.MaxFieldID(t.manifest) }

// NextRowID returns the first stable row id that no row has had.
func (t *Table) NextRowID() uint64 { return t.manifest.NextRowId }

// NextFragmentID returns the first id that no fragment has had.
func (t *Table) NextFragmentID() uint64 { return nextFragmentID(t.manifest) }

// RowsFingerprint tells a fragment from one that had its id before an overwrite.
// It may also change when the fragment's first columns are rewritten or dropped.
func (t *Table) RowsFingerprint(fragmentID uint32) string {
	if files := t.fragments[fragmentID].GetFiles(); len(files) > 0 {
		return files[0].Path
	}
	return ""
}

// Follow returns the newest version, and the fragments from which a compaction
// or an update has moved rows since t, or may have. An address of t that is still
// a live row's in the newest version is that same row's.
//
// If the table was overwritten or restored, the error is [errclass.ErrIncompatible].
func (t *Table) Follow(ctx context.Context) (latest *Table, moved *roaring.Bitmap, err error) {
	if err := t.CheckOpen(); err != nil {
		return nil, nil, err
	}
	h := newHistory(t, "")
	_, err = h.reachNewest(ctx)
	race := conflict.Race{Read: t.state(), Latest: h.latest.state(), History: h.changes}
	if err == nil {
		err = race.CheckTable()
	}
	if err == nil {
		moved, err = race.Moved()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("table %s since version %d: %w", t.root, t.Version(), err)
	}
	return h.latest, moved, nil
}

// Snapshot is a whole version as a plain value. It lets a long job commit from
// the version that it read, even if a clean-up has removed that meanwhile.
type Snapshot Excerpt

// Snapshot returns this version as a plain value, which holds no secret.
func (t *Table) Snapshot() (Snapshot, error) {
	if t.isExcerpt {
		return Snapshot{}, errors.New("an excerpt is not a whole version")
	}
	whole, err := t.excerptOf(manifest.File{Manifest: proto.CloneOf(t.manifest), Indexes: t.segments})
	return Snapshot(whole), err
}

// Open returns the version. It does no I/O.
func (s Snapshot) Open(ctx context.Context, options ...Option) (*Table, error) {
	t, err := Excerpt(s).Open(ctx, options...)
	if err == nil {
		t.isExcerpt = false
	}
	return t, err
}

// CountDataFiles returns the number of files that hold a fragment's columns.
func (t *Table) CountDataFiles(fragmentID uint32) int { return len(t.fragments[fragmentID].GetFiles()) }
