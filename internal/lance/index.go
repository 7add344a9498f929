package lance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// systemPrefix starts the names of the indexes that Lance keeps for itself.
const systemPrefix = "__lance_"

type (
	// IndexSegment describes one folder of index files.
	IndexSegment = manifest.IndexSegment
	// IndexFile is a file in that folder.
	IndexFile = manifest.IndexFile
)

// Indexes returns the segments of the indexes that users made. Their fragments
// are brought up to date with compactions that put off remapping.
func (t *Table) Indexes(ctx context.Context) ([]IndexSegment, error) {
	segments, _, err := t.loadIndexes(ctx)
	for i := range segments {
		if segments[i].Fragments == nil {
			segments[i].Fragments = roaring.New()
		}
	}
	return segments, err
}

// loadIndexes leaves a segment's fragments nil where they were not recorded.
func (t *Table) loadIndexes(ctx context.Context) ([]IndexSegment, *tablepb.ReuseLog, error) {
	if err := t.CheckOpen(); err != nil {
		return nil, nil, err
	}
	log, err := t.reuseLog(ctx)
	if err != nil {
		return nil, nil, err
	}
	var segments []IndexSegment
	for _, stored := range t.segments {
		if strings.HasPrefix(stored.Name, systemPrefix) {
			continue
		}
		s, err := decodeSegment(stored)
		if err != nil {
			return nil, nil, fmt.Errorf("index %q of table %s is damaged: %w", stored.Name, t.root, err)
		}
		if s.Fragments != nil {
			s.Fragments, _ = rowids.Coverage(log, s.Fragments)
		}
		segments = append(segments, s)
	}
	return segments, log, nil
}

// IndexURI returns the folder of a segment's files, which need not exist yet.
// It is empty if the segment has no valid UUID or base path.
func (t *Table) IndexURI(segment IndexSegment) string {
	folder, err := t.indexFolder(segment)
	if err != nil {
		return ""
	}
	return folder.String()
}

func (t *Table) indexFolder(s IndexSegment) (store.Path, error) {
	if id, err := uuid.Parse(s.UUID); err != nil || id.String() != s.UUID {
		return store.Path{}, fmt.Errorf("%q is not a UUID in lower case with hyphens", s.UUID)
	}
	return t.locate(s.BaseID, manifest.IndexesDir, s.UUID)
}

func decodeSegment(p *tablepb.IndexSegment) (IndexSegment, error) {
	id, err := uuid.FromBytes(p.Uuid.GetRaw())
	if err != nil {
		return IndexSegment{}, err
	}
	s := IndexSegment{
		UUID: id.String(), Name: p.Name, FieldIDs: slices.Clone(p.FieldIds), TableVersion: p.TableVersion,
		DetailsURL: p.Details.GetUrl(), Details: slices.Clone(p.Details.GetValue()), IndexVersion: p.GetIndexVersion(),
	}
	if p.BaseId != nil {
		s.BaseID = new(*p.BaseId)
	}
	if p.CreatedMillis != nil {
		s.CreatedAt = time.UnixMilli(int64(*p.CreatedMillis)).UTC()
	}
	for _, f := range p.Files {
		s.Files = append(s.Files, IndexFile{Name: f.Name, Size: int64(f.Size)})
	}
	if len(p.Fragments) > 0 {
		s.Fragments, err = rowids.DecodeBitmap(p.Fragments)
	}
	return s, err
}

func encodeSegment(s IndexSegment) (*tablepb.IndexSegment, error) {
	id, err := uuid.Parse(s.UUID)
	if err != nil {
		return nil, err
	}
	p := &tablepb.IndexSegment{
		Uuid: &tablepb.Uuid{Raw: id[:]}, Name: s.Name, FieldIds: slices.Clone(s.FieldIDs), TableVersion: s.TableVersion,
		Details: &filepb.Typed{Url: s.DetailsURL, Value: slices.Clone(s.Details)}, IndexVersion: &s.IndexVersion,
		CreatedMillis: new(uint64(s.CreatedAt.UnixMilli())), BaseId: s.BaseID,
	}
	for _, f := range s.Files {
		p.Files = append(p.Files, &tablepb.IndexSegment_File{Name: f.Name, Size: uint64(f.Size)})
	}
	p.Fragments, err = s.Fragments.ToBytes()
	return p, err
}
