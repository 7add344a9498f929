package lance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Rewriter makes the data files of a compaction, each from pieces that can be
// written on different machines.
type Rewriter struct {
	table   *Table
	version lancefile.Version
}

// LiveRows are a fragment's live rows from one rank up to another.
type LiveRows struct {
	Fragment   uint32
	Start, End int64
}

// Piece is some rows of a new fragment, as pages without a file's tail.
type Piece struct {
	Pages   writer.Piece
	Lineage Lineage
	// Sidecars has the bytes of the files of blobs that go beside the data file.
	Sidecars []store.Source `json:",omitempty"`
}

// NewFragment is a fragment of one file that no version has yet.
type NewFragment struct {
	File         string
	Rows, Size   int64
	FieldIDs     []int32
	Lineage      Lineage
	SidecarBytes int64 `json:",omitempty"`
}

func (n NewFragment) proto(id uint32, version lancefile.Version) *tablepb.Fragment {
	f := &tablepb.Fragment{Id: uint64(id), PhysicalRows: uint64(n.Rows), Files: []*tablepb.DataFile{newDataFile(version, n.File, n.Size, n.FieldIDs)}}
	if n.Lineage.RowIDs != nil {
		f.RowIds = &tablepb.Fragment_RowIdsInline{RowIdsInline: n.Lineage.RowIDs}
		f.CreatedAt = &tablepb.Fragment_CreatedAtInline{CreatedAtInline: n.Lineage.CreatedAt}
		f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: n.Lineage.UpdatedAt}
	}
	return f
}

// Rewriter refuses a table whose columns cannot be written in the given version.
func (t *Table) Rewriter(version lancefile.Version) (Rewriter, error) {
	_, err := writer.New(io.Discard, t.schema, version, writer.Options{Descriptors: true})
	return Rewriter{t, version}, cmp.Or(t.checkBlobs(version), err)
}

// Fingerprint digests all that shapes a piece of the given rows.
func (r Rewriter) Fingerprint(rows []LiveRows) string {
	var ids []uint32
	for _, some := range rows {
		ids = append(ids, some.Fragment)
	}
	return fmt.Sprint(r.table.FragmentsFingerprint(ids), r.version, rows)
}

// FragmentsFingerprint changes with the schema, and with the files and deletions of the given fragments.
func (t *Table) FragmentsFingerprint(ids []uint32) string {
	content := &tablepb.Manifest{Fields: t.manifest.Fields}
	for _, id := range ids {
		content.Fragments = append(content.Fragments, t.fragments[id])
	}
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(content) // they were unmarshalled
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// liveOffsets returns the physical offsets of some live rows.
func (t *Table) liveOffsets(ctx context.Context, rows LiveRows) (*roaring.Bitmap, error) {
	live, err := t.DeletedRows(ctx, rows.Fragment)
	if err != nil {
		return nil, err
	}
	live.Flip(0, t.fragments[rows.Fragment].PhysicalRows)
	first, firstErr := live.Select(uint32(rows.Start))
	last, lastErr := live.Select(uint32(rows.End - 1))
	if cmp.Or(firstErr, lastErr) != nil {
		return nil, fmt.Errorf("fragment %d has fewer than %d live rows", rows.Fragment, rows.End)
	}
	live.RemoveRange(0, uint64(first))
	live.RemoveRange(uint64(last)+1, math.MaxUint32+1)
	return live, nil
}

// Destination is where a piece goes.
type Destination struct {
	Pages   io.Writer
	NewPack func() (Pack, error)
	// Wrote is told the rows of each batch.
	Wrote func(rows int64)
}

// Encode reads rows and writes them as a piece, within about the given memory.
func (r Rewriter) Encode(ctx context.Context, rows []LiveRows, memory int64, to Destination) (piece Piece, _ error) {
	w, err := writer.New(to.Pages, r.table.schema, r.version, writer.Options{Memory: int(min(memory/4, 128<<20)), Descriptors: true})
	if err != nil {
		return piece, err
	}
	var blobs *blobMover
	if r.table.HasBlobs() {
		blobs = &blobMover{table: r.table, out: w, newPack: to.NewPack, open: map[string]store.File{}, buffer: make([]byte, min(memory/16, 8<<20))}
	}
	var lineage lineageBuilder
	scan := ScanOptions{BatchRows: 1 << 14, BatchBytes: min(memory/16, 8<<20), Parallelism: 1}
	for i, some := range rows {
		wanted := FragmentRows{Fragment: some.Fragment}
		if f, _ := r.table.Fragment(some.Fragment); r.table.HasStableRowIDs() || some.End-some.Start < f.PhysicalRows-f.DeletedRows {
			offsets, err := r.table.liveOffsets(ctx, some)
			if err == nil {
				err = lineage.add(ctx, r.table, some.Fragment, offsets)
			}
			if err != nil {
				return piece, err
			}
			wanted.Ranges = []RowRange{{Start: int64(offsets.Minimum()), End: int64(offsets.Maximum()) + 1}}
		}
		scan.Rows = append(scan.Rows, wanted)
		// A blob's position means something only in its own fragment.
		if blobs != nil || i == len(rows)-1 {
			if err := r.write(ctx, w, scan, blobs, to.Wrote); err != nil {
				return piece, err
			}
			scan.Rows = nil
		}
	}
	var errs [3]error
	if blobs != nil {
		errs[0], piece.Sidecars = blobs.finishPack(), blobs.sidecars
	}
	piece.Pages, errs[1] = w.ClosePiece()
	piece.Lineage, errs[2] = lineage.encode()
	return piece, errors.Join(errs[:]...)
}

func (r Rewriter) write(ctx context.Context, w *writer.Writer, scan ScanOptions, blobs *blobMover, wrote func(rows int64)) error {
	batches, err := r.table.Scan(ctx, scan)
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		batch := batches.RecordBatch()
		if blobs == nil {
			batch.Retain()
		} else if batch, err = blobs.batch(ctx, r.table.fragments[scan.Rows[0].Fragment], batch); err != nil {
			return err
		}
		err := w.Write(batch)
		wrote(batch.NumRows())
		if batch.Release(); err != nil {
			return err
		}
	}
	return batches.Err()
}

// OnePiece reports whether a new file must be written whole: a blob's position counts
// from the start of its file, and small keys allow one page (see [writer.KeyCapacity]).
func (r Rewriter) OnePiece() bool { return r.table.HasBlobs() || len(r.table.SmallKeyColumns()) > 0 }

// CopyObstacle says why a fragment's pages cannot be copied as they are, as far as
// the manifest tells. It is empty if they may be.
func (r Rewriter) CopyObstacle(fragment uint32) string {
	f := r.table.fragments[fragment]
	for field := range r.table.schema.All() {
		if field.MarkedBlob() || field.MarkedPacked() {
			return fmt.Sprintf("column %q is a blob or a packed struct", field.Name)
		} else if hasSmallKeys(field.Type) {
			return fmt.Sprintf("column %q is a dictionary with small keys", field.Name)
		}
	}
	if f.Deletions != nil {
		return "it has deleted rows"
	} else if len(f.Files) != 1 {
		return fmt.Sprintf("it has %d data files", len(f.Files))
	}
	if version, _ := lancefile.VersionOf(f.Files[0].Major, f.Files[0].Minor); version != r.version {
		return fmt.Sprintf("its file has version %s", version)
	}
	columns := columnNumbers(f.Files[0])
	maps.DeleteFunc(columns, func(_, column int32) bool { return column < 0 })
	if !slices.Equal(slices.Sorted(maps.Keys(columns)), slices.Sorted(slices.Values(r.table.schema.StoredIDs(r.version)))) {
		return "its file has other columns than the table"
	}
	return ""
}

// Copy describes a fragment without a [Rewriter.CopyObstacle] as a piece, whose bytes
// are the start of its file. It returns false if the file holds more than plain pages.
func (r Rewriter) Copy(ctx context.Context, fragment uint32) (piece Piece, source store.Source, ok bool, _ error) {
	t := r.table
	f := t.fragments[fragment]
	file, err := t.openFile(ctx, f.Files[0])
	if err != nil {
		return piece, source, false, inFragment(f, err)
	}
	defer file.Close()
	stored, end, err := file.Pages()
	ids, numbers := t.schema.StoredIDs(r.version), columnNumbers(f.Files[0])
	if err != nil || len(stored) != len(ids) || file.Version() != r.version || uint64(file.Rows()) != f.PhysicalRows {
		return piece, source, false, inFragment(f, err)
	}
	columns := make([]*filepb.Column, len(ids))
	for i, id := range ids {
		if int(numbers[id]) >= len(stored) {
			return piece, source, false, nil
		}
		columns[i] = stored[numbers[id]]
	}
	var lineage lineageBuilder
	if err := lineage.add(ctx, t, fragment, roaring.Flip(roaring.New(), 0, f.PhysicalRows)); err != nil {
		return piece, source, false, err
	}
	var errs [3]error
	piece.Pages, errs[0] = writer.PieceOf(columns, file.Rows(), end)
	piece.Lineage, errs[1] = lineage.encode()
	source.Path, errs[2] = t.locate(f.Files[0].BaseId, manifest.DataDir, f.Files[0].Path)
	source.Size = piece.Pages.Size
	return piece, source, true, errors.Join(errs[:]...)
}

// Join makes a data file of pieces, whose bytes are in sources, without decoding them.
// begun may be nil.
func (r Rewriter) Join(ctx context.Context, place store.Path, pieces []Piece, sources []store.Source, begun *store.IncrementalConcat) (n NewFragment, err error) {
	n = NewFragment{File: place.Base(), FieldIDs: r.table.schema.StoredIDs(r.version)}
	pages, lineages := make([]writer.Piece, len(pieces)), make([]Lineage, len(pieces))
	for i, piece := range pieces {
		pages[i], lineages[i] = piece.Pages, piece.Lineage
		n.Rows, n.Size = n.Rows+piece.Pages.Rows, n.Size+piece.Pages.Size
	}
	if n.Lineage, err = joinLineages(lineages); err != nil {
		return n, err
	}
	tail, err := writer.Tail(r.table.schema, r.version, pages, nil, nil)
	if err != nil {
		return n, err
	}
	sidecars := pieces[0].Sidecars
	if len(pieces) > 1 && r.OnePiece() {
		return n, errors.New("the file must be one piece")
	} else if err := store.InParallel(ctx, len(sidecars), smallReads, func(ctx context.Context, i int) error {
		return sidecar(place, uint32(i+1)).Concat(ctx, sidecars[i:i+1], nil)
	}); err != nil {
		return n, err
	}
	for _, source := range sidecars {
		n.SidecarBytes += source.Size
	}
	n.Size += int64(len(tail))
	return n, begun.Concat(ctx, place, sources, tail)
}

// DataBytes returns the size of a fragment's data files, with their sidecars.
func (t *Table) DataBytes(ctx context.Context, fragment uint32) (size int64, _ error) {
	for _, file := range t.fragments[fragment].Files {
		hasSidecars := slices.ContainsFunc(file.FieldIds, func(id int32) bool {
			return t.fields[id] != nil && t.fields[id].leaf().BlobType() == schema.BlobV2Type
		})
		if size += int64(file.Size); file.Size != 0 && !hasSidecars {
			continue
		}
		path, err := t.locate(file.BaseId, manifest.DataDir, file.Path)
		var files []store.Info
		if err == nil && hasSidecars {
			files, err = sidecarFolder(path).List(ctx)
		}
		if err == nil && file.Size == 0 { // old releases did not record it
			var info store.Info
			info, err = path.Stat(ctx)
			files = append(files, info)
		}
		if err != nil {
			return 0, err
		}
		for _, info := range files {
			size += info.Size
		}
	}
	return size, nil
}
