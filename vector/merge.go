package vector

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// partitionRange is the partitions from First on, one for each of Counts.
type partitionRange struct {
	First  int      `json:"first"`
	Counts []uint32 `json:"counts"`
	// Fit is that of all parts, in the first range alone.
	Fit fit `json:"fit,omitzero"`
}

// piece is a merged range.
type piece struct {
	partitionRange
	Entries indexkind.Piece `json:"entries"`
	Graphs  graphPiece      `json:"graphs,omitzero"`
}

func (k kind) Divide(ctx context.Context, env indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	fits, err := indexkind.Infos[fit](parts)
	if err != nil {
		return nil, err
	}
	counts, total, err := countEntries(ctx, env, indexkind.Sum(parts).Files)
	if err != nil || total == 0 {
		return nil, err
	}
	if err := k.checkGraphFits(env, slices.Max(counts)); err != nil {
		return nil, err
	}
	var r partitionRange
	for _, f := range fits {
		r.Fit.add(f)
	}
	var ranges []json.RawMessage
	var done int64
	for p, count := range counts {
		if count > math.MaxUint32 {
			return nil, fmt.Errorf("partition %d has %d rows, more than Lance can hold: use more partitions or segments", p, count)
		}
		r.Counts, done = append(r.Counts, uint32(count)), done+count
		if count > 0 && done*int64(n) >= total*int64(len(ranges)+1) {
			ranges, r = append(ranges, indexkind.Encode(r)), partitionRange{First: p + 1}
		}
	}
	return ranges, nil // any partitions left are empty
}

func countEntries(ctx context.Context, env indexkind.Env, runs []scratch.File) (counts []int64, total int64, err error) {
	counts = make([]int64, paramsOf(env.Spec).NumPartitions)
	var adding sync.Mutex
	err = eachAtOnce(ctx, len(runs), func(ctx context.Context, i int) error {
		starts, err := readStarts(ctx, env, runs[i], 0, len(counts))
		if err != nil {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		for p := range counts {
			counts[p] += int64(starts[p+1] - starts[p])
		}
		total += int64(starts[len(counts)])
		return nil
	})
	return counts, total, err
}

func (k kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, err error) {
	var result piece
	if err := json.Unmarshal(encoded, &result.partitionRange); err != nil {
		return part, err
	}
	c, err := k.coder(ctx, env)
	if err != nil {
		return part, err
	}
	if k.hasGraphs() {
		env.Memory /= 4 // the rest is what the graphs reserve
	}
	m := merger{env: env, runs: indexkind.Sum(parts).Files, partitions: c.Centroids.Rows, recordBytes: idBytes + c.CodeBytes()}
	m.most = int(max(min(env.Memory/4, maxWindowBytes)/int64(m.recordBytes), 1))
	result.Entries, err = env.WritePiece(ctx, entriesSchema(c), func(out indexkind.FileWriter) (err error) {
		entries := newEntryWriter(out, c, m.most)
		if !k.hasGraphs() {
			return m.merge(ctx, result.partitionRange, entries.write)
		}
		result.Graphs.Piece, err = env.WritePiece(ctx, graphSchema, func(out indexkind.FileWriter) error {
			graphs := graphWriter{env: env, coder: c, entries: entries, out: out}
			defer func() { result.Graphs.Shapes = graphs.shapes }()
			return m.merge(ctx, result.partitionRange, func(p partition) error { return graphs.write(ctx, p) })
		})
		return err
	})
	part = indexkind.Part{Entries: result.Entries.Pages.Rows, Files: []scratch.File{result.Entries.File}, Info: indexkind.Encode(result)}
	if k.hasGraphs() {
		part.Files = append(part.Files, result.Graphs.Piece.File)
	}
	return part, err
}

const maxWindowBytes = 128 << 20

// merger reads a window of partitions from every run, and writes them out. A
// partition that no window can hold is read a piece at a time instead.
type merger struct {
	env         indexkind.Env
	runs        []scratch.File
	partitions  int
	recordBytes int
	// most is the entries that the window can hold.
	most   int
	window []byte
}

// partition is the entries of one partition, on their way to a file.
type partition struct {
	number, entries int
	// records calls visit with all of them, in the same order each time.
	records func(visit func(records []byte) error) error
}

func (m *merger) merge(ctx context.Context, r partitionRange, write func(partition) error) error {
	// A window's starts in every run must fit in memory too.
	mostPartitions := max(int(m.env.Memory/16/4)/len(m.runs), 1)
	for first := 0; first < len(r.Counts); {
		end, entries := first+1, int(r.Counts[first])
		for ; end < min(len(r.Counts), first+mostPartitions) && entries+int(r.Counts[end]) <= m.most; end++ {
			entries += int(r.Counts[end])
		}
		if err := m.mergeWindow(ctx, r.First+first, r.Counts[first:end], entries, write); err != nil {
			return err
		}
		first = end
	}
	return nil
}

func (m *merger) mergeWindow(ctx context.Context, first int, counts []uint32, entries int, write func(partition) error) error {
	starts := make([][]uint32, len(m.runs))
	err := eachAtOnce(ctx, len(m.runs), func(ctx context.Context, i int) (err error) {
		starts[i], err = readStarts(ctx, m.env, m.runs[i], first, first+len(counts))
		return err
	})
	if err != nil {
		return err
	}
	if entries > m.most {
		return write(partition{first, entries, func(visit func([]byte) error) error { return m.stream(ctx, starts, visit) }})
	}
	size, held := m.recordBytes, make([][]byte, len(m.runs))
	m.window = resize(m.window, entries*size)
	free := m.window
	for i, own := range starts {
		n := int(own[len(counts)]-own[0]) * size
		held[i], free = free[:n], free[n:]
	}
	err = eachAtOnce(ctx, len(m.runs), func(ctx context.Context, i int) error { return m.read(ctx, i, starts[i][0], held[i]) })
	for p := 0; p < len(counts) && err == nil; p++ {
		err = write(partition{first + p, int(counts[p]), func(visit func([]byte) error) (err error) {
			for i := 0; i < len(starts) && err == nil; i++ {
				err = visit(held[i][int(starts[i][p]-starts[i][0])*size : int(starts[i][p+1]-starts[i][0])*size])
			}
			return err
		}})
	}
	return err
}

func (m *merger) read(ctx context.Context, run int, record uint32, into []byte) error {
	return m.env.Work.Locate(m.runs[run]).ReadAt(ctx, into, 4*int64(m.partitions+1)+int64(record)*int64(m.recordBytes))
}

// stream reads one partition, a window at a time.
func (m *merger) stream(ctx context.Context, starts [][]uint32, visit func([]byte) error) error {
	for i, own := range starts {
		for at := own[0]; at < own[1]; at += uint32(m.most) {
			m.window = resize(m.window, min(int(own[1]-at), m.most)*m.recordBytes)
			if err := m.read(ctx, i, at, m.window); err != nil {
				return err
			}
			if err := visit(m.window); err != nil {
				return err
			}
		}
	}
	return nil
}
