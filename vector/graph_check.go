package vector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/hnsw"
)

const (
	// beam is stock Lance's default ef, and one more for the row that a query came from.
	beam = wanted*3/2 + 1
	// graphRows is how many are read at once.
	graphRows = 8192
)

// graphFile is the graphs of a segment.
type graphFile struct {
	*reader.File
	partitions *indexpb.Partitions
	says       []string
}

// graphs checks the entries and the graphs of some partitions, and searches them.
func (c *segmentCheck) graphs(ctx context.Context, stored indexkind.Stored, first, end int) error {
	file, err := stored.Open(ctx, indexFile, arrow.PrimitiveTypes.Uint32)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	f := graphFile{File: file}
	if f.partitions, err = readPartitions(ctx, file); err != nil {
		return err
	}
	n := c.coder.Centroids.Rows
	if json.Unmarshal(metadataOf(file, graphsKey), &f.says) != nil || len(f.says) != n || len(f.partitions.RowCounts) != n || len(f.partitions.FirstRows) != n {
		return fmt.Errorf("%s does not describe a graph for each partition", indexFile)
	}
	c.env.Memory /= 4 // the rest is what the graphs reserve
	for p := first; p < end; p++ {
		if err := c.graph(ctx, f, p); err != nil {
			return fmt.Errorf("partition %d: %w", p, err)
		}
	}
	return nil
}

// graph holds a partition in memory only if it is to be searched.
func (c *segmentCheck) graph(ctx context.Context, f graphFile, p int) error {
	entries, width := int(c.segment.starts[p+1]-c.segment.starts[p]), c.coder.CodeBytes()
	if entries == 0 {
		return nil
	}
	says, err := f.metadata(p, entries)
	if err != nil {
		return err
	}
	probes, held := c.visits[p], 0
	if len(probes) > 0 {
		held = entries
	}
	bytes := int64(held) * int64(idBytes+width+8+4*2*min(max(says.Params.M, 0), maxM))
	if bytes > c.env.Process.Reservable() {
		return fmt.Errorf("%w: searching its graph takes %s, and the memory budget has room for %s: give it more memory",
			indexkind.ErrCannotCheck, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(c.env.Process.Reservable())))
	}
	release, err := pool.Reserve(ctx, c.env.Process, bytes)
	if err != nil {
		return err
	}
	defer release()
	ids, codes := make([]uint64, 0, held), make([]byte, 0, held*width)
	err = c.segment.eachEntries(ctx, c.coder, p, p+1, c.env.Memory, func(_ int, someIDs []uint64, someCodes []byte) error {
		if c.count(someIDs, someCodes); held > 0 {
			ids, codes = append(ids, someIDs...), append(codes, someCodes...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	g, err := f.read(ctx, p, says, held > 0)
	if err != nil {
		return err
	}
	live := func(node uint32) bool {
		_, live := c.locate(ids[node])
		return live
	}
	for _, probe := range probes {
		distances := func(nodes []uint32, out []float64) {
			for i, node := range nodes {
				c.coder.Decode(c.point, codes[int(node)*width:][:width], p)
				out[i] = c.coder.Space.Distance(c.points[probe.query], c.point)
			}
		}
		for _, found := range hnsw.Search(g, distances, beam, live) {
			address, _ := c.locate(ids[found.Node])
			c.offer(&c.found.Approximate[probe.query][probe.level], probe.query, address, found.Distance)
		}
	}
	return nil
}

// metadata checks what the file says of a partition that has entries.
func (f graphFile) metadata(p, entries int) (says graphMetadata, _ error) {
	first, rows := f.partitions.FirstRows[p], int64(f.partitions.RowCounts[p])
	switch {
	case json.Unmarshal([]byte(f.says[p]), &says) != nil || len(says.Starts) < 2 || says.Starts[0] != 0 || !slices.IsSorted(says.Starts):
		return says, errors.New("the levels of its graph are not described")
	case says.rows() > rows || first > uint64(f.Rows()) || int64(first)+rows > f.Rows():
		return says, fmt.Errorf("its graph has more rows than %s holds for it", indexFile)
	case says.Starts[1] != int64(entries):
		return says, fmt.Errorf("it has %d entries, and its graph %d nodes", entries, says.Starts[1])
	case int(says.Entry) >= entries:
		return says, fmt.Errorf("its graph is entered at node %d, and has only %d", says.Entry, entries)
	}
	return says, nil
}

// read checks a graph, and returns it if it is to be kept.
func (f graphFile) read(ctx context.Context, p int, says graphMetadata, keep bool) (hnsw.Graph, error) {
	g, first, nodes := hnsw.Graph{Entry: says.Entry}, int64(f.partitions.FirstRows[p]), uint32(says.Starts[1])
	for number, start := range says.Starts[:len(says.Starts)-1] {
		end, level := says.Starts[number+1], hnsw.Level{}
		if start == end {
			continue
		}
		if keep {
			level.Lists = hnsw.Packed(int(end-start), int(end-start)*2*min(max(says.Params.M, 0), maxM))
		}
		for row := start; row < end; row += graphRows {
			next := uint32(row)
			err := f.eachNode(ctx, first+row, first+min(row+graphRows, end), func(node uint32, edges []uint32) error {
				switch next++; {
				case number == 0 && node != next-1:
					return fmt.Errorf("its graph has node %d where %d should be", node, next-1)
				case node >= nodes || len(edges) > 0 && slices.Max(edges) >= nodes:
					return fmt.Errorf("node %d on level %d of its graph leads beyond its %d entries", node, number, nodes)
				case keep && number > 0:
					level.Nodes = append(level.Nodes, node)
					fallthrough
				case keep:
					level.Append(edges)
				}
				return nil
			})
			if err != nil {
				return g, err
			}
		}
		g.Levels = append(g.Levels, level)
	}
	return g, nil
}

func (f graphFile) eachNode(ctx context.Context, start, end int64, visit func(node uint32, edges []uint32) error) error {
	batch, err := f.Read(ctx, []lancefile.Range{{Start: start, End: end}}, graphSchema.Field(0).Name, graphSchema.Field(1).Name)
	if err != nil {
		return err
	}
	defer batch.Release()
	nodes, isNode := batch.Column(0).(*array.Uint32)
	lists, isList := batch.Column(1).(*array.List)
	if !isNode || !isList || lists.ListValues().DataType().ID() != arrow.UINT32 || nodes.NullN()+lists.NullN()+lists.ListValues().NullN() > 0 {
		return fmt.Errorf("%s should have a number and a list of numbers for each node", indexFile)
	}
	edges := lists.ListValues().(*array.Uint32).Values()
	for i, node := range nodes.Values() {
		from, to := lists.ValueOffsets(i)
		if err := visit(node, edges[from:to]); err != nil {
			return err
		}
	}
	return nil
}
