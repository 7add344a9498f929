package vector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// adoptUntrained takes the settings of an index that has no model yet, so that
// the build trains one.
func adoptUntrained(spec *indexkind.Spec, p *Params, stored indexkind.Stored) error {
	var details indexpb.VectorDetails
	if err := proto.Unmarshal(stored.Details, &details); err != nil {
		return err
	}
	metric := model.Metrics[details.Metric]
	spec.Adopted, spec.IndexKey, spec.MergeKey = false, "the metric "+metric, "no model"
	spec.PartitionRows = int64(min(details.PartitionRows, maxPartitionRows))
	p.NumBits = cmp.Or(p.NumBits, int(details.GetProduct().GetBits()), int(details.GetRabit().GetBits()))
	p.NumSubVectors = cmp.Or(p.NumSubVectors, int(details.GetProduct().GetSubVectors()))
	return agree(&p.Metric, metric, "the metric", "the index")
}

// adoptGraph takes the settings that a segment's graphs were built with, if it has any.
func adoptGraph(p *Params, stored indexkind.Stored) error {
	var details indexpb.VectorDetails
	if err := proto.Unmarshal(stored.Details, &details); err != nil {
		return err
	}
	graph := details.GetGraph()
	p.M, p.EfConstruction = cmp.Or(p.M, int(graph.GetM())), cmp.Or(p.EfConstruction, int(graph.GetEfConstruction()))
	p.MaxLevel = cmp.Or(p.MaxLevel, int(graph.GetMaxLevel()))
	return nil
}

// Metric reads the index file if the details are empty, as old releases left them.
func (kind) Metric(ctx context.Context, stored indexkind.Stored) (string, error) {
	if len(stored.Details) > 0 {
		var details indexpb.VectorDetails
		if err := proto.Unmarshal(stored.Details, &details); err != nil {
			return "", err
		} else if int(details.Metric) >= len(model.Metrics) {
			return "", fmt.Errorf("its metric is none of %s", strings.Join(model.Metrics, ", "))
		}
		return model.Metrics[details.Metric], nil
	}
	file, err := stored.Open(ctx, indexFile)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var says summary
	if json.Unmarshal(metadataOf(file, summaryKey), &says) != nil || says.Metric == "" {
		return "", errors.New("it does not record its metric as today's Lance does")
	}
	return strings.ToLower(says.Metric), nil
}
