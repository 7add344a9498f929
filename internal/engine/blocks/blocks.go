// Package blocks cuts a table into pieces of work of about equal size.
package blocks

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// A block is worth its overhead from minRows on. Past maxRows it sorts no
	// faster, and only makes the last worker finish later.
	minRows = 1 << 16
	maxRows = 1 << 22
	// maxFragments keeps a block of tiny fragments from being all file opens.
	maxFragments = 256
	// A batch from disk stays in cache. One from a bucket takes a request.
	localBatchRows, remoteBatchRows = 1 << 15, 1 << 18
)

// Block is a stretch of one large fragment, or several small ones whole. It
// carries what is needed to read it.
type Block struct {
	Table lance.Excerpt        `json:"table"`
	Rows  []lance.FragmentRows `json:"rows"`
	// PhysicalRows includes deleted rows.
	PhysicalRows int64 `json:"physical_rows"`
}

// Size returns the rows per block that keep the threads busy on a job of the
// given size. It is a power of two, so a table that has grown a little is cut
// as before, and finished blocks can be reused.
func Size(rows int64, threads int) int64 {
	share := max(rows/int64(max(16, 4*threads)), 1)
	return min(max(int64(1)<<(bits.Len64(uint64(share))-1), minRows), maxRows)
}

// Plan cuts fragments into blocks of at most about size rows, in order. Cuts
// fall on multiples of align.
func Plan(table *lance.Table, fragments []lance.Fragment, columns []string, size, align int64) ([]Block, error) {
	var blocks []Block
	for len(fragments) > 0 {
		n, rows := 1, fragments[0].PhysicalRows
		for ; n < min(len(fragments), maxFragments) && rows+fragments[n].PhysicalRows <= size; n++ {
			rows += fragments[n].PhysicalRows
		}
		whole := Block{PhysicalRows: rows}
		var ids []uint32
		for _, f := range fragments[:n] {
			ids = append(ids, f.ID)
			whole.Rows = append(whole.Rows, lance.FragmentRows{Fragment: f.ID})
		}
		var err error
		if whole.Table, err = table.Excerpt(ids, columns); err != nil {
			return nil, err
		}
		blocks, fragments = append(blocks, whole.cut(size, max(align, 1))...), fragments[n:]
	}
	return blocks, nil
}

// cut divides a block of one fragment evenly, if it is too large.
func (b Block) cut(size, align int64) []Block {
	if b.PhysicalRows <= size {
		return []Block{b}
	}
	ceilDiv := func(a, b int64) int64 { return (a + b - 1) / b }
	step := ceilDiv(ceilDiv(b.PhysicalRows, ceilDiv(b.PhysicalRows, size)), align) * align
	var pieces []Block
	for start := int64(0); start < b.PhysicalRows; start += step {
		end := min(start+step, b.PhysicalRows)
		rows := lance.FragmentRows{Fragment: b.Rows[0].Fragment, Ranges: []lance.RowRange{{Start: start, End: end}}}
		pieces = append(pieces, Block{b.Table, []lance.FragmentRows{rows}, end - start})
	}
	return pieces
}

// String names the block's fragments, for errors.
func (b Block) String() string {
	if len(b.Rows) == 1 {
		return fmt.Sprintf("fragment %d", b.Rows[0].Fragment)
	}
	return fmt.Sprintf("fragments %d to %d", b.Rows[0].Fragment, b.Rows[len(b.Rows)-1].Fragment)
}

// Open returns the block's table. Its scans reuse the memory of released batches.
func (b Block) Open(ctx context.Context) (*lance.Table, error) {
	return b.Table.Open(ctx, lance.WithAllocator(bufpool.Allocator))
}

// Scan reads the claimed live rows in the caller's goroutine, in batches that
// take a small part of memory. table is the block's own, opened.
func (b Block) Scan(ctx context.Context, table *lance.Table, columns []string, memory int64, claim lance.Claim) (array.RecordReader, error) {
	batchRows := localBatchRows
	if root, err := store.Parse(table.URI(), nil); err == nil && !root.IsLocal() {
		batchRows = remoteBatchRows
	}
	return table.ScanClaimed(ctx, lance.ScanOptions{
		Columns: columns, Rows: b.Rows, BatchRows: batchRows, BatchBytes: min(memory/16, 8<<20), Parallelism: 1,
	}, claim)
}

// Fingerprint digests what a scan of one column would return: the rows, their
// data files and their deletions. The table's version plays no part.
func (b Block) Fingerprint(ctx context.Context, table *lance.Table, fieldID int32) (string, error) {
	values := []any{b.Rows}
	for _, rows := range b.Rows {
		deleted, err := table.DeletedRows(ctx, rows.Fragment)
		if err != nil {
			return "", err
		}
		stored, err := deleted.ToBytes()
		if err != nil {
			return "", err
		}
		values = append(values, table.DataFingerprint(rows.Fragment, fieldID), xxh3.Hash(stored))
	}
	return scratch.Fingerprint(values...), nil
}
