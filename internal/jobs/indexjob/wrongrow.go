package indexjob

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// suspect is a segment that is looked at row by row.
type suspect struct {
	indexkind.Stored
	kind indexkind.Kind
	env  indexkind.Env
	// others is what the index's other segments cover.
	others *roaring.Bitmap
}

func (v Verify) suspect(ctx context.Context, id string) (s suspect, err error) {
	if s.kind, s.env, err = v.env(ctx); err != nil {
		return s, err
	}
	all, err := v.storedSegments(ctx, s.kind)
	s.others = roaring.New()
	for _, stored := range all {
		if stored.UUID == id {
			s.Stored = stored
		} else {
			s.others.Or(stored.Fragments)
		}
	}
	return s, err
}

// findWrongRow names the row behind a window's wrong digest.
func (v Verify) findWrongRow(ctx context.Context, id string, window uint64) (*index.Fault, error) {
	s, err := v.suspect(ctx, id)
	if err != nil {
		return nil, err
	}
	fault, err := v.examine(ctx, s, window, (*indexkind.Checksums).FirstFault)
	if fault == nil && err == nil {
		err = fmt.Errorf("the table or segment %s gave other data when read again", id)
	}
	return fault, err
}

// findOldEntry looks for an outdated entry of a row that another segment covers
// now. Stock Lance would match it.
func (v Verify) findOldEntry(ctx context.Context, id string) (*index.Fault, error) {
	s, err := v.suspect(ctx, id)
	if err != nil {
		return nil, err
	}
	if release, _ := s.Table.StockRelease(ctx).Major(); indexmeta.MasksOldEntries(release, s.kind, s.Stored) {
		return nil, nil
	}
	stale, err := indexmeta.NewStale(ctx, s.Table, s.kind, v.Name, v.FieldID)
	if err != nil {
		return nil, err
	}
	if mayHold, err := stale.MayHoldStaleEntries(ctx, s.Stored, s.others); !mayHold || err != nil {
		return nil, err
	}
	s.Fragments = s.others
	sums := indexkind.NewChecksums()
	if err := s.kind.CheckSegment(ctx, s.env, s.Stored, indexkind.Share{Count: 1}, sums); err != nil {
		return asFault(id, err)
	}
	for _, window := range slices.Sorted(maps.Keys(sums.Digests)) {
		if fault, err := v.examine(ctx, s, window, (*indexkind.Checksums).FirstOldEntry); fault != nil || err != nil {
			return fault, err
		}
	}
	return v.findOldNull(ctx, s)
}

// findOldNull is for a kind that has no entries, and yet knows its null rows.
func (v Verify) findOldNull(ctx context.Context, s suspect) (*index.Fault, error) {
	searcher, ok := s.kind.(indexkind.Searcher)
	if !ok || !searcher.Answers(s.env.Type, indexkind.Ranges{Nulls: true}) {
		return nil, nil
	}
	nulls, err := searcher.Search(ctx, s.Stored, s.env.Type, indexkind.Ranges{Nulls: true})
	if err != nil || !nulls.Exact || nulls.Rows.Len() == 0 {
		return asFault(s.UUID, err)
	}
	var block blocks.Block
	for _, fragment := range slices.Sorted(maps.Keys(nulls.Rows)) {
		block.Rows = append(block.Rows, lance.FragmentRows{Fragment: fragment})
	}
	var fault *indexkind.Fault
	_, err = v.scan(ctx, block, lance.Claim{}, s.Table, lance.RowAddress, stageCheck, func(rows indexkind.Rows) error {
		return rows.Each(func(values arrow.Array, addresses []uint64) error {
			for i, address := range addresses {
				if fault == nil && values.IsValid(i) && nulls.Rows.Contains(address) {
					fault = indexkind.RowFault(address, "the segment holds an old null of the row, which another segment covers now")
				}
			}
			return nil
		})
	})
	if fault == nil || err != nil {
		return nil, err
	}
	return asFault(s.UUID, fault)
}

// examine reads the segment again, and the rows of one window.
func (v Verify) examine(ctx context.Context, s suspect, window uint64, find func(*indexkind.Checksums) *indexkind.Fault) (*index.Fault, error) {
	sums := indexkind.NewRowChecksums(window)
	if err := s.kind.CheckSegment(ctx, s.env, s.Stored, indexkind.Share{Count: 1}, sums); err != nil {
		return asFault(s.UUID, err)
	}
	address := window << indexkind.WindowBits
	fragment, start := uint32(address>>32), int64(uint32(address))
	rows := lance.RowRange{Start: start, End: min(start+1<<indexkind.WindowBits, s.FragmentRows(fragment))}
	block := blocks.Block{Rows: []lance.FragmentRows{{Fragment: fragment, Ranges: []lance.RowRange{rows}}}, PhysicalRows: rows.End - rows.Start}
	if fault, err := v.checkRows(ctx, s.Stored, block, lance.Claim{}, sums); fault != nil || err != nil {
		return fault, err
	}
	if fault := find(sums); fault != nil {
		return asFault(s.UUID, fault)
	}
	return nil, nil
}
