package lance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// reuseIndexName is the system index that records compactions which left the
// other indexes pointing at the old addresses.
const reuseIndexName = systemPrefix + "frag_reuse"

func (t *Table) reuseIndex() *tablepb.IndexSegment {
	if i := slices.IndexFunc(t.segments, func(s *tablepb.IndexSegment) bool { return s.Name == reuseIndexName }); i >= 0 {
		return t.segments[i]
	}
	return nil
}

// reuseLog returns nil if the table has no fragment-reuse index.
func (t *Table) reuseLog(ctx context.Context) (*tablepb.ReuseLog, error) {
	entry := t.reuseIndex()
	if entry == nil {
		return nil, nil
	}
	log, err := t.readReuseLog(ctx, entry)
	if err != nil {
		return nil, fmt.Errorf("fragment-reuse index of table %s: %w", t.root, err)
	}
	return log, nil
}

func (t *Table) readReuseLog(ctx context.Context, entry *tablepb.IndexSegment) (*tablepb.ReuseLog, error) {
	switch {
	case entry.GetIndexVersion() != 0:
		return nil, fmt.Errorf("its tagged form (version %d) is not supported", entry.GetIndexVersion())
	case t.HasStableRowIDs():
		return nil, errors.New("it is not supported together with stable row ids")
	}
	var details tablepb.ReuseDetails
	if err := proto.Unmarshal(entry.Details.GetValue(), &details); err != nil {
		return nil, err
	}
	if details.GetInline() != nil {
		return details.GetInline(), nil
	}
	data, err := t.readIndexSlice(ctx, entry, details.GetExternal())
	if err != nil {
		return nil, err
	}
	log := &tablepb.ReuseLog{}
	return log, proto.Unmarshal(data, log)
}

func (t *Table) readIndexSlice(ctx context.Context, entry *tablepb.IndexSegment, slice *tablepb.FileSlice) ([]byte, error) {
	segment, err := decodeSegment(entry)
	if err != nil {
		return nil, err
	}
	path, err := t.locate(segment.BaseID, manifest.IndexesDir, segment.UUID+"/"+slice.GetPath())
	if err != nil {
		return nil, err
	}
	data, err := path.ReadAll(ctx, manifest.MaxSize)
	if err != nil {
		return nil, err
	}
	if size := uint64(len(data)); slice.GetOffset() > size || slice.GetSize() > size-slice.GetOffset() {
		return nil, fmt.Errorf("%s is truncated", path)
	}
	return data[slice.GetOffset():][:slice.GetSize()], nil
}

// trimReuseIndex returns what a [Locator] of the given fragments needs of the
// index list. A log that has a file of its own stays there.
func (t *Table) trimReuseIndex(fragments *roaring.Bitmap) ([]*tablepb.IndexSegment, error) {
	entry := t.reuseIndex()
	if entry == nil {
		return nil, nil
	}
	details := &tablepb.ReuseDetails{}
	if err := proto.Unmarshal(entry.Details.GetValue(), details); err != nil {
		return nil, fmt.Errorf("the fragment-reuse index of table %s is damaged: %w", t.root, err)
	}
	if log := details.GetInline(); log != nil {
		details.Place = &tablepb.ReuseDetails_Inline{Inline: rowids.LeadingTo(log, fragments)}
	}
	value, err := proto.Marshal(details)
	return []*tablepb.IndexSegment{{
		Uuid: entry.Uuid, Name: entry.Name, IndexVersion: entry.IndexVersion, BaseId: entry.BaseId,
		Details: &filepb.Typed{Value: value},
	}}, err
}
