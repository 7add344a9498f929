package indexjob

import (
	"cmp"
	"reflect"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
)

// typeOf returns the type that options ask for, or "" to leave it to an existing index.
func typeOf(options index.Options) (string, error) {
	if options.Params == nil {
		return options.Type, nil
	}
	if params := reflect.ValueOf(options.Params); params.Kind() == reflect.Pointer && params.IsNil() {
		return "", errclass.Usagef("the Params are a nil pointer")
	}
	name := options.Params.IndexType()
	switch {
	case options.Settings != index.Settings{}:
		return "", errclass.Usagef("give either Params or Settings, not both")
	case name != "" && options.Type != "" && !sameKind(name, options.Type):
		return "", errclass.Usagef("the type is %s, and the Params are for %s", options.Type, name)
	}
	return cmp.Or(name, options.Type), nil
}

func sameKind(a, b string) bool {
	first, _ := registry.Named(a)
	second, _ := registry.Named(b)
	return first == second
}

// settingsOf returns those of the options' settings that a kind has.
func settingsOf(kind indexkind.Kind, options index.Options) (indexkind.Settings, error) {
	if options.Params != nil {
		return indexkind.NewSettings(kind, options.Params)
	}
	s := options.Settings
	return indexkind.NewSettings(kind, map[string]any{
		"page_size": s.PageSize, "prefetch": s.Prefetch, "rows_per_zone": s.RowsPerZone,
		"metric": s.Metric, "num_partitions": s.NumPartitions, "num_sub_vectors": s.NumSubVectors, "num_bits": s.NumBits,
		"seed": s.Seed, "model": s.Model, "centroids": s.Centroids, "codebook": s.Codebook,
	})
}

// pathOf returns the path inside the column that options ask for, if the kind
// takes one. A nil kind stands for any.
func pathOf(kind indexkind.Kind, options index.Options) string {
	for _, k := range indexkind.Registered() {
		if _, takes := k.(indexkind.PathIndexer); takes && (kind == nil || kind == k) {
			settings, _ := settingsOf(k, options) // useSettings reports the error
			return settings.Text(indexkind.PathSetting)
		}
	}
	return ""
}

// useSettings starts the spec. A job that only trains writes the model, and does not read it.
func (r *request) useSettings(options index.Options, onlyTrains bool) (err error) {
	if r.spec.Settings, err = settingsOf(r.kind, options); err != nil {
		return err
	}
	for _, param := range indexkind.Describe(r.kind) {
		if param.IsPath() {
			r.paths = append(r.paths, r.spec.Settings.Text(param.Name))
		}
	}
	if !onlyTrains {
		return nil
	}
	if _, trains := r.kind.(indexkind.Trainer); !trains {
		return errclass.Usagef("a %s index has no model to train: just build it", indexkind.Name(r.kind))
	}
	if r.modelOutput = r.spec.Settings.Text(indexkind.ModelSetting); r.modelOutput == "" {
		return errclass.Usagef("training needs a place to store the model")
	}
	r.spec.Settings = r.spec.Settings.WithText(indexkind.ModelSetting, "")
	return nil
}
