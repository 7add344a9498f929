package columnjob

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/fileio/rowcodec"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
)

// The records that the steps spill:
//
//	              bucket      tag               payload
//	placed row    its block   position there    values
//	input row     by hash     other hash bits   varint size, key, values
//	table row     by hash     other hash bits   u64 address, key

// Task is a part of the input, or of the table's keys.
type Task struct {
	Number int
	// Rows is an estimate for a part of the input.
	Rows  int64
	Input *input.Task   `json:",omitempty"`
	Keys  *blocks.Block `json:",omitempty"`
}

// Size returns the task's rows.
func (t Task) Size() int64 { return t.Rows }

// Tasks returns the job's tasks.
func (j Job) Tasks(ctx context.Context, _ struct{}) ([]Task, error) {
	return engine.Load[Task](ctx, j.Config, tasksRecord)
}

// Scatter sorts a task's rows into buckets.
func (j Job) Scatter(ctx context.Context, task Task) ([]Spilled, error) {
	s, err := j.NewScatterer(ctx)
	if err != nil {
		return nil, err
	}
	var spilled Spilled
	if task.Keys != nil {
		spilled, err = s.scatterKeys(ctx, *task.Keys)
	} else {
		spilled, err = s.scatterInput(ctx, *task.Input)
	}
	spilled.Number = task.Number
	return []Spilled{spilled}, err
}

// buckets returns how many the first step sorts rows into.
func (j Job) buckets() int { return cmp.Or(j.Count.Partitions, j.Count.Blocks) }

// Scatterer sorts rows into buckets. It is not safe for concurrent use.
type Scatterer struct {
	job     Job
	target  *colwriter.Target
	routes  routes
	out     *shuffle.Writer
	spilled Spilled
	record  []byte
}

// NewScatterer returns a scatterer that writes under ctx.
func (j Job) NewScatterer(ctx context.Context) (s *Scatterer, err error) {
	s = &Scatterer{job: j, spilled: Spilled{Number: -1}}
	if s.target, err = j.Plan.Open(); err != nil {
		return nil, err
	}
	s.out = shuffle.NewWriter(ctx, j.Work.Dir, j.buckets(), j.Limits.Share()/2)
	if !j.Keyed() {
		err = j.Work.Load(ctx, routesRecord, &s.routes)
	} else if j.Follows != 0 {
		err = j.Work.Load(ctx, sourceRecord, &s.routes)
	}
	return s, err
}

// Add takes a batch that has the key and the columns to merge.
func (s *Scatterer) Add(batch arrow.RecordBatch) error {
	return input.Pick(batch, s.target.Input, s.add)
}

// Close stores the last rows, and describes them all.
func (s *Scatterer) Close() (_ Spilled, err error) {
	s.spilled.Runs, err = s.out.Close()
	return s.spilled, err
}

// closeAfter ends a piece of work for [once].
func (s *Scatterer) closeAfter(err error) (Spilled, []scratch.File, error) {
	if err != nil {
		return Spilled{}, nil, err
	}
	spilled, err := s.Close()
	return spilled, spilled.Runs, err
}

func (s *Scatterer) scatterInput(ctx context.Context, task input.Task) (Spilled, error) {
	spilled, reused, err := once(ctx, s.job, func() (Spilled, []scratch.File, error) {
		return s.closeAfter(task.Read(ctx, s.target.Input, s.job.Limits.Share(), func(arrays []arrow.Array) error {
			progress.Add(ctx, stageRead, int64(arrays[0].Len()))
			return s.add(arrays)
		}))
	}, "input", task, s.routes.Fragments, s.routes.DeletedBelow, s.job.buckets())
	if reused {
		progress.Add(ctx, stageRead, spilled.Read)
	}
	return spilled, err
}

func (s *Scatterer) add(arrays []arrow.Array) error {
	keys, values, err := s.target.Rows(arrays)
	if err != nil {
		return err
	}
	keyed, limit := s.job.Keyed(), s.job.IDLimit
	addressed := s.routes.Fragments != nil
	for row := range arrays[0].Len() {
		key, ok := keys(row)
		switch {
		case !ok:
			continue
		case (addressed || limit != nil) && (len(key) != 8 || (limit != nil && binary.LittleEndian.Uint64(key) >= *limit)):
			return fmt.Errorf("the table has never had a row whose %s is %s", s.target.On[0], rowcodec.FormatKey(key, arrow.PrimitiveTypes.Uint64))
		}
		var block int
		var position uint32
		if addressed {
			if block, position, err = s.routes.find(binary.LittleEndian.Uint64(key)); err != nil {
				return err
			}
		}
		if keyed {
			s.record = append(binary.AppendUvarint(s.record[:0], uint64(len(key))), key...)
			s.record = values.Append(s.record, row)
			s.addByHash(key)
		} else if block >= 0 {
			s.record = values.Append(s.record[:0], row)
			s.out.Add(block, position, s.record)
			s.spilled.Records++
		}
	}
	s.spilled.Read += int64(arrays[0].Len())
	return cmp.Or(s.target.Misfit(keys, values), s.out.Err())
}

func partitionOf(key []byte, partitions int) (partition int, tag uint32) {
	hash := xxh3.Hash(key)
	return int((hash >> 32) * uint64(partitions) >> 32), uint32(hash)
}

func (s *Scatterer) addByHash(key []byte) {
	partition, tag := partitionOf(key, s.job.Count.Partitions)
	s.out.Add(partition, tag, s.record)
	s.spilled.Records++
}

func (s *Scatterer) scatterKeys(ctx context.Context, block blocks.Block) (Spilled, error) {
	table, err := block.Table.Open(ctx)
	if err != nil {
		return Spilled{}, err
	}
	content, err := contentOf(ctx, table, block, s.target.Basis)
	if err != nil {
		return Spilled{}, err
	}
	defer progress.Add(ctx, stageKeys, block.PhysicalRows)
	spilled, _, err := once(ctx, s.job, func() (Spilled, []scratch.File, error) {
		followed, err := s.job.loadOrigins(ctx)
		if err != nil {
			return s.closeAfter(err)
		}
		return s.closeAfter(s.job.eachKey(ctx, s.target, followed, table, block, func(key []byte, address uint64) {
			s.record = append(binary.LittleEndian.AppendUint64(s.record[:0], address), key...)
			s.addByHash(key)
		}))
	}, "keys", content)
	spilled.TableKeys = true
	return spilled, err
}

// keyUser takes a table row's key, which is valid during the call, and its address.
type keyUser = func(key []byte, address uint64)

// eachKey hands use the live rows of a block. followed is nil unless the job follows addresses.
func (j Job) eachKey(ctx context.Context, target *colwriter.Target, followed *origins, table *lance.Table, block blocks.Block, use keyUser) (err error) {
	columns := target.KeyColumns()
	if followed != nil {
		columns = []string{lance.RowID, lance.RowAddress}
		if use, err = followed.translate(ctx, block, use); err != nil {
			return err
		}
	}
	rows, err := block.Scan(ctx, table, columns, j.Limits.Share(), lance.Claim{})
	if err != nil {
		return err
	}
	defer rows.Release()
	return target.EachKey(rows, use)
}

// contentOf digests a block's rows, and their values in some fields.
func contentOf(ctx context.Context, table *lance.Table, block blocks.Block, fields []int32) (string, error) {
	rows, err := block.Fingerprint(ctx, table, -1)
	content := []string{rows}
	for _, part := range block.Rows {
		content = append(content, table.RowsFingerprint(part.Fragment))
		for _, id := range fields {
			content = append(content, table.DataFingerprint(part.Fragment, id))
		}
	}
	return scratch.Fingerprint(content), err
}
