package vector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// segment is an open segment, whoever wrote it.
type segment struct {
	model   *model.Model
	entries *reader.File
	// starts has each partition's first row, and then the number of rows.
	starts []int64
	layout model.Layout
}

func (k kind) openSegment(ctx context.Context, stored indexkind.Stored) (_ *segment, err error) {
	s := &segment{model: &model.Model{Kind: k.name}}
	if err := s.readIndexFile(ctx, stored); err != nil {
		if hasOldLayout(ctx, stored) {
			return nil, errors.New("it has the single-file layout of old Lance releases, which is not supported: build the index afresh")
		}
		return nil, fmt.Errorf("%s: %w", indexFile, err)
	}
	if s.entries, err = stored.Open(ctx, entriesFile, arrow.PrimitiveTypes.Uint64); err != nil {
		return nil, err
	}
	if err := errors.Join(s.readStarts(ctx), s.readQuantizer(ctx)); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", entriesFile, err)
	}
	return s, nil
}

func hasOldLayout(ctx context.Context, stored indexkind.Stored) bool {
	files, err := stored.Folder.List(ctx)
	return err == nil && len(files) == 1 && files[0].Name == indexFile
}

func (s *segment) close() { _ = s.entries.Close() }

func metadataOf(file *reader.File, key string) []byte { return []byte(file.Schema().Metadata[key]) }

func readMessage(ctx context.Context, file *reader.File, buffer int, message proto.Message) error {
	data, err := file.GlobalBuffer(ctx, buffer)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

func readPartitions(ctx context.Context, file *reader.File) (*indexpb.Partitions, error) {
	buffer, err := indexkind.Number(file, partitionsKey, 0)
	if err != nil || buffer == 0 {
		return nil, errors.New("it does not say where its partitions are")
	}
	partitions := new(indexpb.Partitions)
	return partitions, readMessage(ctx, file, buffer, partitions)
}

func (s *segment) readIndexFile(ctx context.Context, stored indexkind.Stored) error {
	file, err := stored.Open(ctx, indexFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var says summary
	if json.Unmarshal(metadataOf(file, summaryKey), &says) != nil || !strings.EqualFold(says.Type, s.model.Kind) {
		return fmt.Errorf("it is not laid out as an %s index of today's Lance", s.model.Kind)
	}
	partitions, err := readPartitions(ctx, file)
	s.model.Metric, s.model.Centroids = strings.ToLower(says.Metric), model.MatrixOf(partitions.GetCentroids())
	return err
}

func (s *segment) readStarts(ctx context.Context) error {
	partitions, err := readPartitions(ctx, s.entries)
	if err != nil {
		return err
	}
	counts := partitions.RowCounts
	if len(counts) != s.model.Centroids.Rows {
		return fmt.Errorf("it has %d partitions, and there are %d centroids", len(counts), s.model.Centroids.Rows)
	}
	s.starts = make([]int64, len(counts)+1)
	for p, count := range counts {
		if count > 0 && p < len(partitions.FirstRows) && partitions.FirstRows[p] != uint64(s.starts[p]) {
			return fmt.Errorf("partition %d does not start where the one before it ends", p)
		}
		s.starts[p+1] = s.starts[p] + int64(count)
	}
	if total := s.starts[len(counts)]; total != s.entries.Rows() {
		return fmt.Errorf("it has %d rows, and its partitions %d", s.entries.Rows(), total)
	}
	return nil
}

func (s *segment) readQuantizer(ctx context.Context) error {
	var list []string
	var says model.Storage
	if json.Unmarshal(metadataOf(s.entries, storageKey), &list) != nil || len(list) == 0 || json.Unmarshal([]byte(list[0]), &says) != nil {
		return errors.New("it does not say how its vectors are stored")
	}
	if metric := string(metadataOf(s.entries, metricKey)); !strings.EqualFold(metric, s.model.Metric) {
		return fmt.Errorf("its metric is %q, and that of %s is %q", metric, indexFile, s.model.Metric)
	}
	readBuffer := func(number int, into proto.Message) error { return readMessage(ctx, s.entries, number, into) }
	if err := s.model.Quantizer().Read(s.model, says, readBuffer); err != nil {
		return err
	}
	if says.Transposed || says.Packed {
		s.layout = s.model.Quantizer().Traits().Layout
	}
	return s.model.Check()
}
