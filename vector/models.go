package vector

import (
	"context"
	"fmt"
	"sync"
	"weak"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// maxModelFile is the most that a protobuf message can hold.
const maxModelFile = 2 << 30

// readModel returns the model that a spec points to.
func (k kind) readModel(ctx context.Context, spec indexkind.Spec) (*model.Model, error) {
	if !spec.Adopted {
		return readModelFile(ctx, spec.ModelPath)
	}
	s, err := k.openSegment(ctx, indexkind.Stored{Folder: spec.ModelPath})
	if err != nil {
		return nil, err
	}
	s.close()
	return s.model, nil
}

func readModelFile(ctx context.Context, path store.Path) (*model.Model, error) {
	data, err := path.ReadAll(ctx, maxModelFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the model: %w", err)
	}
	m, err := model.Unmarshal(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use the model at %s: %w", path, err)
	}
	return m, nil
}

// lastCoder lets the steps that run at once share one copy of a large model.
var lastCoder struct {
	sync.Mutex
	key   string
	coder weak.Pointer[model.Coder]
}

// coder returns the job's model, ready for its column.
func (k kind) coder(ctx context.Context, env indexkind.Env) (*model.Coder, error) {
	lastCoder.Lock()
	defer lastCoder.Unlock()
	key := env.ModelID + env.Type.String()
	if c := lastCoder.coder.Value(); c != nil && lastCoder.key == key {
		return c, nil
	}
	m, err := k.readModel(ctx, env.Spec)
	if err != nil {
		return nil, err
	}
	if trained := !env.Adopted && paramsOf(env.Spec).Model == ""; !trained && m.ID() != env.ModelID {
		return nil, fmt.Errorf("the model at %s has changed since the job began", env.ModelPath)
	}
	c, err := coderFor(m, env.Type)
	if err == nil {
		lastCoder.key, lastCoder.coder = key, weak.Make(c)
	}
	return c, err
}

func coderFor(m *model.Model, column arrow.DataType) (*model.Coder, error) {
	space, err := model.SpaceOf(column, m.Metric)
	if err != nil {
		return nil, err
	}
	return model.NewCoder(m, space)
}

// openFor opens a segment with its own model, ready for the column.
func (k kind) openFor(ctx context.Context, stored indexkind.Stored, column arrow.DataType) (*segment, *model.Coder, error) {
	s, err := k.openSegment(ctx, stored)
	if err != nil {
		return nil, nil, err
	}
	c, err := coderFor(s.model, column)
	if err != nil {
		s.close()
	}
	return s, c, err
}

// readGiven returns as much of a model as the settings' .npy files hold, in the
// column's type.
func (k kind) readGiven(ctx context.Context, s Params, space model.Space, options map[string]string) (*model.Model, error) {
	m := &model.Model{Kind: k.name, Metric: space.Metric}
	for _, file := range []struct {
		what, uri string
		set       func(npy []byte, column model.Space) error
	}{{"centroids", s.Centroids, m.SetCentroids}, {"codebook", s.Codebook, m.SetCodebook}} {
		if file.uri == "" {
			continue
		}
		path, err := store.Parse(file.uri, options)
		if err != nil {
			return nil, err
		}
		data, err := path.ReadAll(ctx, maxModelFile)
		if err == nil {
			err = file.set(data, space)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use the %s in %s: %w", file.what, file.uri, err)
		}
	}
	return m, nil
}
