package fulltext

import (
	"context"

	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

func (kind) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	s, err := openSegment(ctx, stored)
	if err != nil {
		return indexkind.Part{}, err
	}
	m := &importer{env: env}
	if m.live, err = stored.LiveIDs(ctx, true); err != nil {
		return indexkind.Part{}, err
	}
	err = s.eachPartition(ctx, share, func(p *partition) error { return m.addPartition(ctx, p) })
	m.part.Info = indexkind.Encode(m.runs)
	return m.part, err
}

// importer makes runs of the live documents in existing partitions.
type importer struct {
	env  indexkind.Env
	live func(id uint64) (uint64, bool)
	part indexkind.Part
	runs []run
}

// addPartition reads the lists as they are stored. Stock Lance has them in no order of
// tokens, so each run gets the tokens of one stretch of the file.
func (m *importer) addPartition(ctx context.Context, p *partition) error {
	var docs documents
	var renumber []uint32
	var alive uint32
	decoder, err := p.readDocs(ctx, func(id uint64, length uint32) {
		id, ok := m.live(id)
		if !ok {
			renumber = append(renumber, 0)
			return
		}
		alive++
		renumber = append(renumber, alive)
		if p.hasDocs {
			docs.add(id, length)
		}
	})
	if err != nil || alive == 0 {
		return err
	}
	tokens := posting.Values{Offsets: []int64{0}}
	var listOf []uint32
	err = p.readTokens(ctx, func(token []byte, list int) {
		tokens.Add(token)
		listOf = append(listOf, uint32(list))
	})
	if err != nil {
		return err
	}

	lists, first := posting.Values{Offsets: []int64{0}}, 0
	spill := func() error {
		if len(lists.Data)+len(docs.ids) == 0 {
			return nil
		}
		r, err := writeRun(ctx, m.env, docs, func(yield func(token, list []byte) bool) {
			for i, list := range listOf {
				if at := int(list) - first; at >= 0 && at < lists.Len() && len(lists.At(at)) > 0 && !yield(tokens.At(i), lists.At(at)) {
					return
				}
			}
		})
		m.runs, m.part.Files, docs, first = append(m.runs, r), append(m.part.Files, r.File), documents{}, first+lists.Len()
		lists.Reset()
		return err
	}
	err = p.readLists(ctx, func(_ int, rows *posting.Rows, row int) error {
		var last uint32
		err := decoder.Each(rows, row, func(block posting.Block) {
			var added int
			lists.Data, last, added = posting.AppendOccurrences(lists.Data, block, renumber, last)
			m.part.Entries += int64(added)
		})
		lists.Add(nil)
		if err != nil || int64(len(lists.Data)) < m.env.Memory/8 {
			return err
		}
		return spill()
	})
	if err != nil {
		return err
	}
	return spill()
}
