package lance

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// A MemWAL is a write-ahead log whose rows are not yet in any fragment. Its
// system index records which generations of the log each other index holds, and
// Lance deletes a generation once they all do.
const memWALName = systemPrefix + "mem_wal"

func isMemWAL(p *tablepb.IndexSegment) bool { return p.Name == memWALName }

// CheckNoMemWAL refuses, as stock Lance does, to give values to a new column of
// a table that has a MemWAL.
func (t *Table) CheckNoMemWAL() error {
	if slices.ContainsFunc(t.segments, isMemWAL) {
		return errors.New("the table has a MemWAL, and the rows still in that log would be null in a new column: " +
			"drop the MemWAL first, or add the column as nulls with stock Lance and then update it")
	}
	return nil
}

// MemWALMaintains reports whether the log's writers rely on an index, and so on its type.
func (t *Table) MemWALMaintains(index string) bool {
	details, _ := memWALDetails(t.segments) // a commit reports the damage
	return slices.Contains(details.GetMaintainedIndexes(), index)
}

// memWALDetails returns empty details if there is no MemWAL.
func memWALDetails(segments []*tablepb.IndexSegment) (*tablepb.MemWalDetails, error) {
	details := &tablepb.MemWalDetails{}
	if at := slices.IndexFunc(segments, isMemWAL); at >= 0 {
		if err := proto.Unmarshal(segments[at].Details.GetValue(), details); err != nil {
			return nil, fmt.Errorf("the MemWAL index is damaged: %w", err)
		}
	}
	return details, nil
}

// updateCatchup follows stock Lance. An index keeps its record if the commit
// leaves it alone. One that covers the whole version read also holds whatever
// had been compacted by then.
func (d *draft) updateCatchup() error {
	details, err := memWALDetails(d.next.Indexes)
	if err != nil || len(details.Compacted)+len(details.Catchup) == 0 {
		return err
	}
	read, err := memWALDetails(d.read.segments)
	if err != nil {
		return err
	}
	before, after := segmentsByName(d.latest.segments), segmentsByName(d.next.Indexes)
	var catchup []*tablepb.MemWalDetails_Catchup
	for _, name := range slices.Sorted(maps.Keys(after)) {
		var held []*tablepb.MemWalDetails_Generation
		at := slices.IndexFunc(details.Catchup, func(c *tablepb.MemWalDetails_Catchup) bool { return c.IndexName == name })
		if at >= 0 && slices.Equal(before[name], after[name]) {
			held = details.Catchup[at].Generations
		}
		if d.read.isCoveredBy(after[name]) {
			held = slices.Concat(held, read.Compacted)
		}
		if generations, some := newestGenerations(held, details.Compacted); some {
			catchup = append(catchup, &tablepb.MemWalDetails_Catchup{IndexName: name, Generations: generations})
		}
	}
	if slices.EqualFunc(catchup, details.Catchup, func(a, b *tablepb.MemWalDetails_Catchup) bool { return proto.Equal(a, b) }) {
		return nil
	}
	details.Catchup = catchup
	at, id := slices.IndexFunc(d.next.Indexes, isMemWAL), uuid.New()
	// Readers cache the details by UUID, so new details need a new one.
	entry := proto.CloneOf(d.next.Indexes[at])
	entry.Uuid, entry.TableVersion, entry.CreatedMillis = &tablepb.Uuid{Raw: id[:]}, d.next.Manifest.Version, new(uint64(time.Now().UnixMilli()))
	entry.Details.Value, err = proto.Marshal(details)
	d.next.Indexes[at] = entry
	return err
}

func segmentsByName(segments []*tablepb.IndexSegment) map[string][]*tablepb.IndexSegment {
	byName := map[string][]*tablepb.IndexSegment{}
	for _, segment := range segments {
		if !strings.HasPrefix(segment.Name, systemPrefix) {
			byName[segment.Name] = append(byName[segment.Name], segment)
		}
	}
	return byName
}

// isCoveredBy is false for a table without fragments, which proves nothing.
func (t *Table) isCoveredBy(segments []*tablepb.IndexSegment) bool {
	covered := roaring.New()
	for _, segment := range segments {
		if fragments, err := rowids.DecodeBitmap(segment.Fragments); err == nil {
			covered.Or(fragments)
		}
	}
	fragments := t.manifest.Fragments
	return len(fragments) > 0 && !slices.ContainsFunc(fragments, func(f *tablepb.Fragment) bool { return !covered.Contains(uint32(f.Id)) })
}

// newestGenerations returns each shard's newest held generation, at most the
// compacted one, and whether there is any.
func newestGenerations(held, compacted []*tablepb.MemWalDetails_Generation) (newest []*tablepb.MemWalDetails_Generation, some bool) {
	for _, limit := range compacted {
		g := &tablepb.MemWalDetails_Generation{Shard: limit.Shard}
		for _, h := range held {
			if bytes.Equal(h.Shard.GetRaw(), limit.Shard.GetRaw()) {
				g.Number = max(g.Number, min(h.Number, limit.Number))
			}
		}
		newest, some = append(newest, g), some || g.Number > 0
	}
	return newest, some
}
