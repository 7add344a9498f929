package bitmap

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// nullListHash stands for a null list, which differs from a list of one null.
const nullListHash = ^uint64(indexkind.NullHash)

func openLabels(ctx context.Context, env indexkind.Env, stored indexkind.Stored, rowIDs bool) (segment, error) {
	keys, err := labelsOf(env.Type)
	if err != nil {
		return segment{}, err
	}
	return openSegment(ctx, stored, keys.stored, rowIDs)
}

// nullLists returns the live rows whose list is null. They belong to the first share.
func (s segment) nullLists(ctx context.Context, share indexkind.Share) (rowset.Set, error) {
	if share.Index > 0 {
		return nil, nil
	}
	buffer, err := indexkind.Number(s.file, nullListsKey, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	} else if buffer == 0 {
		return nil, fmt.Errorf("%s: its metadata lacks %s", fileName, nullListsKey)
	}
	data, err := s.file.GlobalBuffer(ctx, buffer)
	if err != nil {
		return nil, err
	}
	set, err := rowset.Parse(data, s.FragmentRows)
	if err != nil {
		return nil, fmt.Errorf("%s, the null lists: %w", fileName, err)
	}
	return set.Live(s.live), nil
}

func (labelList) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	s, err := openLabels(ctx, env, stored, labelListTraits.StoresRowIDs(env.IndexVersion))
	if err != nil {
		return indexkind.Part{}, err
	}
	defer s.file.Close()
	nullLists, err := s.nullLists(ctx, share)
	if err != nil {
		return indexkind.Part{}, err
	}
	g := newGrouper(withKeys(env, s.keys))
	if err := s.addTo(ctx, g, share); err != nil {
		return indexkind.Part{}, err
	}
	return finishLabels(ctx, g, nullLists)
}

func (labelList) Answers(t arrow.DataType, predicate indexkind.Predicate) bool {
	_, isLabel := predicate.(indexkind.HasLabel)
	_, err := labelsOf(t)
	return isLabel && err == nil
}

// Search is that of a BITMAP whose keys are the elements.
func (labelList) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	keys, err := labelsOf(t)
	if err != nil {
		return indexkind.Matches{}, err
	}
	return kind{}.Search(ctx, stored, keys.stored, predicate.(indexkind.HasLabel).Labels)
}

func (labelList) CheckSegment(
	ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums,
) error {
	s, err := openLabels(ctx, env, stored, false)
	if err != nil {
		return err
	}
	defer s.file.Close()
	nullLists, err := s.nullLists(ctx, share)
	if err != nil {
		return err
	}
	for addresses := range nullLists.Batches() {
		for _, address := range addresses {
			sums.Entry(address, nullListHash)
		}
	}
	return s.check(ctx, share, sums)
}

func (labelList) CheckRows(_ context.Context, env indexkind.Env, _ indexkind.Stored, rows indexkind.Rows, sums *indexkind.Checksums) error {
	keys, err := labelsOf(env.Type)
	if err != nil {
		return err
	}
	var hashes []uint64
	return eachLabels(rows, keys.codec, func(l *labels) error {
		for i, address := range l.IDs {
			if hashes = append(hashes, l.Hash(i)); i+1 < len(l.IDs) && l.IDs[i+1] == address {
				continue
			}
			slices.Sort(hashes)
			for _, hash := range slices.Compact(hashes) {
				sums.Row(address, hash)
			}
			hashes = hashes[:0]
		}
		for _, address := range slices.Compact(l.nulls) {
			sums.Row(address, indexkind.NullHash)
		}
		for _, address := range l.nullLists {
			sums.Row(address, nullListHash)
		}
		return nil
	})
}
