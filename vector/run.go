package vector

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// A run is a scratch file of entries, sorted by partition:
//
//	starts   uint32 for each partition: its first record; then the number of records
//	records  a uint64 id, then the code
//
// A part is some runs, and its Info is a fit.

const (
	// maxRunBytes is where a longer run no longer saves the merge anything.
	maxRunBytes = 128 << 20
	// readsAtOnce also bounds the open files.
	readsAtOnce = 16
)

// runWriter gathers entries, and writes a run whenever it is full.
type runWriter struct {
	env        indexkind.Env
	partitions int
	size, most int
	records    []byte
	// Each record has its number, and its partition as a label.
	numbers, labels []uint32
	part            indexkind.Part
}

// newRunWriter takes the memory for about the given number of entries.
func newRunWriter(env indexkind.Env, c *model.Coder, entries int64) *runWriter {
	w := &runWriter{env: env, partitions: c.Centroids.Rows, size: idBytes + c.CodeBytes()}
	w.most = int(max(min(min(env.Memory/3, maxRunBytes)/int64(w.size+12), entries), 1))
	w.records, w.numbers, w.labels = make([]byte, 0, w.most*w.size), make([]uint32, 0, w.most), make([]uint32, 0, w.most)
	return w
}

func (w *runWriter) add(ctx context.Context, partition int, id uint64, code []byte) error {
	w.records = append(binary.LittleEndian.AppendUint64(w.records, id), code...)
	w.numbers = append(w.numbers, uint32(len(w.numbers)))
	if w.labels = append(w.labels, uint32(partition)); len(w.labels) == w.most {
		return w.flush(ctx)
	}
	return nil
}

func (w *runWriter) flush(ctx context.Context) error {
	if len(w.labels) == 0 {
		return nil
	}
	file, err := w.env.Work.Create(ctx, "run")
	if err != nil {
		return err
	}
	defer file.Abort()
	order := make([]uint32, len(w.labels))
	starts := indexkind.GroupByLabel(order, w.numbers, w.labels, w.partitions)
	out := bufio.NewWriterSize(file, 1<<18)
	_, _ = out.Write(arrow.GetBytes(starts)) // Flush reports the errors
	for _, i := range order {
		_, _ = out.Write(w.records[int(i)*w.size:][:w.size])
	}
	if err := out.Flush(); err != nil {
		return err
	}
	run, err := file.Commit()
	w.part.Files, w.part.Entries = append(w.part.Files, run), w.part.Entries+int64(len(order))
	w.records, w.numbers, w.labels = w.records[:0], w.numbers[:0], w.labels[:0]
	return err
}

// finish returns the part.
func (w *runWriter) finish(ctx context.Context, f fit) (indexkind.Part, error) {
	err := w.flush(ctx)
	w.part.Info = indexkind.Encode(f)
	return w.part, err
}

// readStarts returns where a run's partitions from first to end start, with end's.
func readStarts(ctx context.Context, env indexkind.Env, run scratch.File, first, end int) ([]uint32, error) {
	starts := make([]uint32, end-first+1)
	if err := env.Work.Locate(run).ReadAt(ctx, arrow.GetBytes(starts), 4*int64(first)); err != nil {
		return nil, err
	}
	if !slices.IsSorted(starts) || int64(starts[end-first]) > run.Size/idBytes {
		return nil, fmt.Errorf("the temporary file %s is damaged", env.Work.Locate(run))
	}
	return starts, nil
}

// eachAtOnce calls read with every number below n, several at a time.
func eachAtOnce(ctx context.Context, n int, read func(ctx context.Context, i int) error) error {
	group, ctx := panics.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i := range n {
		group.Go(func() error { return read(ctx, i) })
	}
	return group.Wait()
}
