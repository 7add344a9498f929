package vector

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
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
}

func (kind) Divide(ctx context.Context, env indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	fits, err := indexkind.Infos[fit](parts)
	if err != nil {
		return nil, err
	}
	counts, total, err := countEntries(ctx, env, indexkind.Sum(parts).Files)
	if err != nil || total == 0 {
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
	m := merger{
		env: env, runs: indexkind.Sum(parts).Files, partitions: c.Centroids.Rows,
		width: c.CodeBytes(), transposed: k.quantizer().Transposed, codeType: c.CodeField().Type,
	}
	m.most = int(max(min(env.Memory/4, maxWindowBytes)/int64(m.recordBytes()), 1))
	result.Entries, err = env.WritePiece(ctx, entriesSchema(c), func(w indexkind.FileWriter) error {
		m.out = w
		return m.merge(ctx, result.partitionRange)
	})
	return indexkind.Part{Entries: result.Entries.Pages.Rows, Files: []scratch.File{result.Entries.File}, Info: indexkind.Encode(result)}, err
}

const (
	maxWindowBytes = 128 << 20
	// plainBatchBytes keeps a batch in cache between the merge and the file writer.
	plainBatchBytes = 256 << 10
)

// merger reads a window of partitions from every run, and writes them out. A
// partition that no window can hold is read a piece at a time instead.
type merger struct {
	env        indexkind.Env
	runs       []scratch.File
	partitions int
	out        indexkind.FileWriter
	codeType   arrow.DataType
	width      int
	transposed bool
	// most is the entries that the window, and a batch, can hold.
	most int

	window []byte
	ids    []uint64
	codes  []byte
}

// records calls visit with all the records of one partition, in one order.
type records func(visit func(records []byte) error) error

func (m *merger) recordBytes() int { return idBytes + m.width }

func (m *merger) merge(ctx context.Context, r partitionRange) error {
	// A window's starts in every run must fit in memory too.
	mostPartitions := max(int(m.env.Memory/16/4)/len(m.runs), 1)
	for first := 0; first < len(r.Counts); {
		end, entries := first+1, int(r.Counts[first])
		for ; end < min(len(r.Counts), first+mostPartitions) && entries+int(r.Counts[end]) <= m.most; end++ {
			entries += int(r.Counts[end])
		}
		if err := m.mergeWindow(ctx, r.First+first, r.Counts[first:end], entries); err != nil {
			return err
		}
		first = end
	}
	return nil
}

func (m *merger) mergeWindow(ctx context.Context, first int, counts []uint32, entries int) error {
	starts := make([][]uint32, len(m.runs))
	err := eachAtOnce(ctx, len(m.runs), func(ctx context.Context, i int) (err error) {
		starts[i], err = readStarts(ctx, m.env, m.runs[i], first, first+len(counts))
		return err
	})
	if err != nil {
		return err
	}
	if entries > m.most {
		return m.write(entries, func(visit func([]byte) error) error { return m.stream(ctx, starts, visit) })
	}
	size, held := m.recordBytes(), make([][]byte, len(m.runs))
	m.window = resize(m.window, entries*size)
	free := m.window
	for i, own := range starts {
		n := int(own[len(counts)]-own[0]) * size
		held[i], free = free[:n], free[n:]
	}
	err = eachAtOnce(ctx, len(m.runs), func(ctx context.Context, i int) error { return m.read(ctx, i, starts[i][0], held[i]) })
	for p := 0; p < len(counts) && err == nil; p++ {
		err = m.write(int(counts[p]), func(visit func([]byte) error) (err error) {
			for i := 0; i < len(starts) && err == nil; i++ {
				err = visit(held[i][int(starts[i][p]-starts[i][0])*size : int(starts[i][p+1]-starts[i][0])*size])
			}
			return err
		})
	}
	return err
}

func (m *merger) read(ctx context.Context, run int, record uint32, into []byte) error {
	return m.env.Work.Locate(m.runs[run]).ReadAt(ctx, into, 4*int64(m.partitions+1)+int64(record)*int64(m.recordBytes()))
}

// stream reads one partition, a window at a time.
func (m *merger) stream(ctx context.Context, starts [][]uint32, visit func([]byte) error) error {
	for i, own := range starts {
		for at := own[0]; at < own[1]; at += uint32(m.most) {
			m.window = resize(m.window, min(int(own[1]-at), m.most)*m.recordBytes())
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

// write writes a partition of n entries.
func (m *merger) write(n int, partition records) error {
	if !m.transposed {
		return partition(m.writePlain)
	}
	// A batch of transposed bytes needs some of every record, so each takes a pass.
	for first := 0; first < n; first += m.most {
		rows, seen := min(m.most, n-first), 0
		m.ids, m.codes = resize(m.ids, rows), resize(m.codes, rows*m.width)
		err := partition(func(all []byte) error {
			for some := range slices.Chunk(all, 256*m.recordBytes()) {
				m.transpose(some, seen, n, first)
				seen += len(some) / m.recordBytes()
			}
			return nil
		})
		if err == nil {
			err = m.writeBatch()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transpose copies what some records give to the batch. They are the entries
// from seen on of a partition of n, and the batch is its rows from first on.
func (m *merger) transpose(records []byte, seen, n, first int) {
	size := m.recordBytes()
	count := len(records) / size
	for r := max(first-seen, 0); r < min(count, first+len(m.ids)-seen); r++ {
		m.ids[seen+r-first] = binary.LittleEndian.Uint64(records[r*size:])
	}
	for b := range m.width {
		at := b*n + seen - first*m.width
		for r := max(-at, 0); r < min(count, len(m.codes)-at); r++ {
			m.codes[at+r] = records[r*size+idBytes+b]
		}
	}
}

func (m *merger) writePlain(records []byte) error {
	size := m.recordBytes()
	for batch := range slices.Chunk(records, max(plainBatchBytes/size, 1)*size) {
		m.ids, m.codes = m.ids[:0], m.codes[:0]
		for record := range slices.Chunk(batch, size) {
			m.ids, m.codes = append(m.ids, binary.LittleEndian.Uint64(record)), append(m.codes, record[idBytes:]...)
		}
		if err := m.writeBatch(); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) writeBatch() error {
	return m.out.WriteColumns(sortkey.Numbers(arrow.PrimitiveTypes.Uint64, m.ids), listsOf(m.codeType, len(m.ids), m.codes))
}
