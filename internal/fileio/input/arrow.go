package input

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/checkedipc"
	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
)

func (r *reader) batchMemory(share int64) *bounded {
	return &bounded{file: r, what: "a batch", limit: share}
}

func planArrow(f File, r *reader, share int64) (part, error) {
	p := part{rows: f.Size / guessedRowBytes, bytes: f.Size}
	if f.Format == formatArrowStream {
		batches, err := checkedipc.OpenStream(r, r.Size(), r.batchMemory(share))
		if err == nil {
			p.schema, p.tasks = nested.MapSchema(batches.Schema(), plainJSON), []Task{{File: f}}
		}
		return p, err
	}
	opened, err := checkedipc.OpenFile(r.SectionReader, r.batchMemory(share))
	if err != nil {
		return p, err
	}
	batches := int64(opened.Batches)
	step := max(batches*taskBytes/f.Size, 1)
	for from := int64(0); from < batches; from += step {
		p.tasks = append(p.tasks, Task{File: f, From: from, To: min(from+step, batches)})
	}
	p.schema = nested.MapSchema(opened.Schema, plainJSON)
	return p, nil
}

func (t Task) readArrow(r *reader, share int64, use func(arrow.RecordBatch) error) error {
	retyped := func(batch arrow.RecordBatch, schema *arrow.Schema) error {
		batch, err := retype(batch, schema)
		if err != nil {
			return err
		}
		return use(batch)
	}
	if t.File.Format == formatArrowStream {
		stream := r.stream(share)
		batches, err := checkedipc.OpenStream(stream, r.Size(), r.batchMemory(share))
		if err != nil {
			return err
		}
		for schema := nested.MapSchema(batches.Schema(), plainJSON); batches.Next(); {
			if err := retyped(batches.RecordBatch(), schema); err != nil {
				return err
			}
		}
		if batches.Err() == nil && stream.used() < r.Size() {
			return damaged("more bytes follow the end of the stream")
		}
		return batches.Err()
	}
	opened, err := checkedipc.OpenFile(r.SectionReader, r.batchMemory(share))
	if err != nil {
		return err
	}
	schema := nested.MapSchema(opened.Schema, plainJSON)
	for i := int(t.From); i < int(t.To); i++ {
		batch, err := opened.Batch(i)
		if err == nil {
			err = retyped(batch, schema)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
