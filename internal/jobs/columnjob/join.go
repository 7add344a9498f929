package columnjob

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
)

// maxLoad keeps offsets into a loaded bucket within 31 bits.
const maxLoad = 1 << 30

// runList is stored once, so that no descriptor grows with the input.
type runList struct {
	Input, TableKeys []scratch.File
}

// collect checks that every step before has reported, and lists their runs.
func (j Job) collect(ctx context.Context, all []Spilled, count int) (list scratch.File, total Spilled, _ error) {
	isUsers := func(s Spilled) bool { return s.Number < 0 }
	numbered, err := engine.Complete(slices.DeleteFunc(slices.Clone(all), isUsers), count)
	if err != nil {
		return list, total, err
	}
	var runs runList
	for _, s := range append(numbered, slices.DeleteFunc(all, func(s Spilled) bool { return !isUsers(s) })...) {
		if s.TableKeys {
			runs.TableKeys = append(runs.TableKeys, s.Runs...)
			continue
		}
		runs.Input = append(runs.Input, s.Runs...)
		total.Read, total.Records, total.Matched = total.Read+s.Read, total.Records+s.Records, total.Matched+s.Matched
		total.Input = s.Input
	}
	data, err := json.Marshal(runs)
	if err == nil {
		list, err = j.Work.WriteFile(ctx, "json", data)
	}
	return list, total, err
}

func (j Job) loadRuns(ctx context.Context, list scratch.File) (runs runList, _ error) {
	data, err := j.Work.ReadFile(ctx, list)
	if err != nil {
		return runs, err
	}
	return runs, json.Unmarshal(data, &runs)
}

// Partition is the rows of both sides that share some hash bits.
type Partition struct {
	Number int
	Runs   scratch.File
	// Read is the rows of the whole input in the first partition, and else 0.
	Read int64
	// Rows is the table's in a partition on average.
	Rows int64
}

// Size returns Rows.
func (p Partition) Size() int64 { return p.Rows }

// Partitions returns the joins to do.
func (j Job) Partitions(ctx context.Context, all []Spilled) ([]Partition, error) {
	runs, total, err := j.collect(ctx, all, j.Count.Tasks)
	partitions := make([]Partition, j.Count.Partitions)
	for i := range partitions {
		partitions[i] = Partition{Number: i, Runs: runs, Rows: j.PartitionRows}
	}
	partitions[0].Read = total.Read
	return partitions, err
}

// Join gives the input rows of a partition their places in the table.
func (j Job) Join(ctx context.Context, p Partition) ([]Spilled, error) {
	target, err := j.Plan.Open()
	if err != nil {
		return nil, err
	}
	memory := min(j.Limits.Share()/2, maxLoad)
	joiner := joiner{target: target, memory: memory, out: shuffle.NewWriter(ctx, j.Work.Dir, j.Count.Blocks, memory/2)}
	if err := j.Work.Load(ctx, routesRecord, &joiner.routes); err != nil {
		return nil, err
	}
	spilled, _, err := once(ctx, j, func() (Spilled, []scratch.File, error) {
		runs, err := j.loadRuns(ctx, p.Runs)
		sides := make([]shuffle.Bucket, 2)
		for i, side := range [][]scratch.File{runs.Input, runs.TableKeys} {
			if err == nil {
				sides[i], err = shuffle.Open(ctx, j.Work.Dir, side, p.Number, j.Count.Partitions, 1<<32)
			}
		}
		if err == nil {
			cost := func(b shuffle.Bucket) int64 { return b.Bytes + 8*slotsFor(b.Count) }
			err = shuffle.Fit(ctx, sides, memory, cost, func(sides []shuffle.Bucket) error { return joiner.join(ctx, sides[0], sides[1]) })
		}
		if err == nil {
			joiner.Runs, err = joiner.out.Close()
		}
		return joiner.Spilled, joiner.Runs, err
	}, "join", p.Number, p.Runs.Sum, joiner.routes.Fragments, j.Count.Blocks)
	progress.Add(ctx, stageJoin, j.PartitionRows)
	spilled.Number, spilled.Read, spilled.Input = p.Number, p.Read, p.Runs
	return []Spilled{spilled}, err
}

type joiner struct {
	Spilled
	target *colwriter.Target
	routes routes
	memory int64
	out    *shuffle.Writer
}

func slotsFor(rows int64) int64 { return powerOfTwo(rows + rows/2) }

// hashTable finds input rows by key, with open addressing. A slot is 0, or a
// record's tag in the high half, then a bit that says that it was matched, then
// its offset plus 1.
type hashTable struct {
	records []byte
	slots   []uint64
}

const matchedBit = 1 << 31

// find returns the key's slot and values, or else the empty slot where it belongs.
func (h hashTable) find(tag uint32, key []byte) (slot *uint64, values []byte) {
	mask := uint32(len(h.slots) - 1)
	for i := tag & mask; ; i = (i + 1) & mask {
		if slot = &h.slots[i]; *slot == 0 {
			return slot, nil
		}
		if uint32(*slot>>32) == tag {
			_, payload, _ := shuffle.Next(h.records[*slot&(matchedBit-1)-1:])
			if stored, values := splitRow(payload); bytes.Equal(stored, key) {
				return slot, values
			}
		}
	}
}

// lookahead is how many lookups are warmed at a time.
const lookahead = 32

// warm touches what finding the next keys will read. These loads do not wait for
// each other, so their cache misses overlap. The result only keeps them alive.
//
//go:noinline
func (h hashTable) warm(keys []byte) (sum byte) {
	var slots [lookahead]uint64
	for i := 0; i < lookahead && len(keys) > 0; i++ {
		var tag uint32
		tag, _, keys = shuffle.Next(keys)
		slots[i] = h.slots[tag&uint32(len(h.slots)-1)]
	}
	for _, slot := range slots {
		offset := int(slot & (matchedBit - 1))
		sum += h.records[min(offset, len(h.records)-1)] + h.records[min(offset+48, len(h.records)-1)]
	}
	return sum
}

func splitRow(payload []byte) (key, values []byte) {
	size, n := binary.Uvarint(payload)
	return payload[n : n+int(size)], payload[n+int(size):]
}

func (j *joiner) join(ctx context.Context, input, table shuffle.Bucket) error {
	if input.Count == 0 {
		return nil
	}
	return input.Load(ctx, j.memory, func(records []byte) error {
		// Only a bucket of repeated keys has more rows than this, and it fails at once.
		space := bufpool.Allocator.Allocate(8 * int(min(slotsFor(input.Count), powerOfTwo(j.memory/8))))
		defer bufpool.Allocator.Free(space)
		clear(space)
		h := hashTable{records, arrow.GetData[uint64](space)}
		for i, rest := 0, records; len(rest) > 0; i++ {
			if i%lookahead == 0 {
				h.warm(rest)
			}
			offset := len(records) - len(rest)
			tag, payload, after := shuffle.Next(rest)
			key, _ := splitRow(payload)
			slot, _ := h.find(tag, key)
			if *slot != 0 {
				return j.target.Duplicate(key)
			}
			*slot, rest = uint64(tag)<<32|uint64(offset+1), after
		}
		return table.Scan(ctx, func(keys []byte) error { return j.probe(h, keys) })
	})
}

func (j *joiner) probe(h hashTable, keys []byte) error {
	for i := 0; len(keys) > 0; i++ {
		if i%lookahead == 0 && len(h.records) > 0 {
			h.warm(keys)
		}
		tag, payload, rest := shuffle.Next(keys)
		keys = rest
		slot, values := h.find(tag, payload[8:])
		if *slot == 0 {
			continue
		}
		if *slot&matchedBit == 0 {
			*slot |= matchedBit
			j.Matched++
		}
		block, position, err := j.routes.find(binary.LittleEndian.Uint64(payload))
		if err != nil {
			return fmt.Errorf("a temporary file is damaged: %w", err)
		}
		j.out.Add(block, position, values)
		j.Records++
	}
	return j.out.Err()
}
