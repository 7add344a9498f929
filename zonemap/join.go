package zonemap

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// writePart writes a part, which is a file like a segment's. fill returns the
// rows that its zones stand for, and the null ones among them if it knows.
func (k zoned) writePart(ctx context.Context, env indexkind.Env, fill func(*zoneWriter) (int64, rowset.Set, error)) (part indexkind.Part, _ error) {
	f, err := k.formatOf(env)
	if err != nil {
		return part, err
	}
	file, err := env.WriteScratch(ctx, f.schema(), func(out indexkind.FileWriter) error {
		return writeZones(f, out, func(w *zoneWriter) (nullRows rowset.Set, err error) {
			part.Entries, nullRows, err = fill(w)
			return nullRows, err
		})
	})
	part.Files = []scratch.File{file}
	return part, err
}

func writeZones(f format, out indexkind.FileWriter, fill func(*zoneWriter) (rowset.Set, error)) error {
	w := &zoneWriter{out: out, format: f}
	nullRows, err := fill(w)
	if err != nil {
		return err
	}
	for key, value := range f.metadata() {
		out.SetMetadata(key, value)
	}
	if nullRows != nil {
		out.SetMetadata(nullRowsKey, strconv.Itoa(out.AddGlobalBuffer(nullRows.Append(nil))))
	}
	return w.flush()
}

// Divide makes one range: zones need no order, and are a ten-thousandth of the rows.
func (zoned) Divide(context.Context, indexkind.Env, []indexkind.Part, int) ([]json.RawMessage, error) {
	return []json.RawMessage{indexkind.Encode("all")}, nil
}

// Merge hands the parts' files on to Join, which streams them into one.
func (zoned) Merge(_ context.Context, _ indexkind.Env, parts []indexkind.Part, _ json.RawMessage) (indexkind.Part, error) {
	return indexkind.Sum(parts), nil
}

func (k zoned) Join(ctx context.Context, env indexkind.Env, pieces []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	f, err := k.formatOf(env)
	if err != nil {
		return indexkind.Output{}, err
	}
	nullRows := rowset.Set{}
	file, err := env.WriteFile(ctx, folder.Join(f.fileName()), f.schema(), func(out indexkind.FileWriter) error {
		return writeZones(f, out, func(w *zoneWriter) (rowset.Set, error) {
			for _, file := range indexkind.Sum(pieces).Files {
				more, err := copyZones(ctx, env, w, file)
				if err != nil {
					return nil, err
				}
				// The set is trusted as exact, so it is kept only if every part has one.
				if more == nil {
					nullRows = nil
				} else if nullRows != nil {
					nullRows.Union(more)
				}
			}
			return nullRows, nil
		})
	})
	if err != nil {
		return indexkind.Output{}, err
	}
	out, err := f.output(nullRows != nil)
	out.Files = []lance.IndexFile{file}
	return out, err
}

func copyZones(ctx context.Context, env indexkind.Env, w *zoneWriter, from scratch.File) (rowset.Set, error) {
	file, err := env.OpenScratch(ctx, from)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := readZones(ctx, file, w.format, lancefile.Range{End: file.Rows()}, nil, w.add); err != nil {
		return nil, err
	}
	return readNullRows(ctx, file, rowset.NoWholeFragments)
}
