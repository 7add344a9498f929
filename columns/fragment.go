package columns

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

const writerMemory = 128 << 20

// MergeFragment joins one fragment with rows, and writes one new data file. It
// holds the fragment's keys and its matched values in memory, and skips the rows
// that belong to other fragments. The caller releases rows.
//
// table may be an excerpt. maxFieldID is the whole table's
// [lanceio.Table.MaxFieldID], so that all callers give new columns the same ids.
// Pass the results for all fragments to [Commit]. Lance's clean-up removes their
// files if they are not committed within seven days.
func MergeFragment(
	ctx context.Context, table *lanceio.Table, fragmentID uint32, rows array.RecordReader, maxFieldID int32, options Options,
) (Merged, error) {
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return Merged{}, err
	}
	if rows == nil {
		return Merged{}, lance.ErrNilRows
	}
	request := colwriter.Request{Table: (*lance.Table)(table), Columns: options.Columns, Update: options.Update, Types: options.Types, MaxFieldID: maxFieldID}
	if err := request.SetKey(options.On, options.OnColumns, options.RightOn, options.RightOnColumns); err != nil {
		return Merged{}, err
	}
	if err := request.Check(); err != nil {
		return Merged{}, err
	}
	selected, err := request.Selection().Project(rows.Schema())
	if err != nil {
		return Merged{}, fmt.Errorf("input: %w", err)
	}
	plan, err := request.Plan(selected)
	if err != nil {
		return Merged{}, err
	}
	j := fragmentJoin{table: request.Table, slots: map[string]*slot{}}
	if j.Target, err = plan.Open(); err != nil {
		return Merged{}, err
	}
	if err := j.readKeys(ctx, fragmentID); err != nil {
		return Merged{}, err
	}
	if err := input.Each(rows, j.Input, j.match); err != nil {
		return Merged{}, err
	}
	return j.write(ctx)
}

type fragmentJoin struct {
	*colwriter.Target
	table    *lance.Table
	fragment lance.Fragment
	// slots has one entry for each key, and byOffset the same for each live row.
	slots    map[string]*slot
	byOffset []*slot
}

// slot holds the encoded values of a key, once the input has given them.
type slot struct{ values []byte }

func (j *fragmentJoin) readKeys(ctx context.Context, id uint32) error {
	j.fragment, _ = j.table.Fragment(id)
	j.byOffset = make([]*slot, j.fragment.PhysicalRows)
	rows, err := j.table.Scan(ctx, lance.ScanOptions{Columns: j.KeyColumns(), Rows: []lance.FragmentRows{{Fragment: id}}})
	if err != nil {
		return err
	}
	defer rows.Release()
	return j.EachKey(rows, func(key []byte, address uint64) {
		s := j.slots[string(key)]
		if s == nil {
			s = new(slot)
			j.slots[string(key)] = s
		}
		j.byOffset[uint32(address)] = s
	})
}

func (j *fragmentJoin) match(arrays []arrow.Array) error {
	keys, values, err := j.Rows(arrays)
	if err != nil {
		return err
	}
	for row := range arrays[0].Len() {
		key, ok := keys(row)
		switch s := j.slots[string(key)]; {
		case !ok || s == nil:
		case s.values != nil:
			return j.Duplicate(key)
		default:
			s.values = values.Append(nil, row)
		}
	}
	return j.Misfit(keys, values)
}

func (j *fragmentJoin) write(ctx context.Context) (Merged, error) {
	file := lance.ColumnFile{Fragment: j.fragment.ID, Rows: j.fragment.PhysicalRows}
	var matched int64
	err := j.WriteFile(ctx, j.table, &file, writerMemory, func(filler *colwriter.Filler) error {
		for offset, s := range j.byOffset {
			if s != nil && s.values != nil {
				if err := filler.Set(int64(offset), s.values); err != nil {
					return err
				}
				matched++
			}
		}
		return nil
	})
	if err != nil {
		return Merged{}, err
	}
	return newMerged(j.table.Version(), j.Plan, file, matched)
}
