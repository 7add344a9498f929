package zonemap

import (
	"context"
	"encoding/json"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// writePart writes a part, which is a file like a segment's. fill returns the
// rows that its zones stand for, and the null ones among them if it knows.
func writePart(ctx context.Context, env indexkind.Env, fill func(*zoneWriter) (int64, rowset.Set, error)) (part indexkind.Part, err error) {
	file, err := env.WriteScratch(ctx, fileSchema(env.Type, env.IndexVersion > 0), func(out indexkind.FileWriter) error {
		return writeZones(env, out, func(w *zoneWriter) (nullRows rowset.Set, err error) {
			part.Entries, nullRows, err = fill(w)
			return nullRows, err
		})
	})
	part.Files = []scratch.File{file}
	return part, err
}

func writeZones(env indexkind.Env, out indexkind.FileWriter, fill func(*zoneWriter) (rowset.Set, error)) error {
	codec, err := sortkey.For(env.Type)
	if err != nil {
		return err
	}
	w := &zoneWriter{out: out, codec: codec, hasSigns: env.IndexVersion > 0}
	nullRows, err := fill(w)
	if err != nil {
		return err
	}
	out.SetMetadata(rowsPerZoneKey, strconv.Itoa(rowsPerZone(env.Spec)))
	if nullRows != nil {
		out.SetMetadata(nullRowsKey, strconv.Itoa(out.AddGlobalBuffer(nullRows.Append(nil))))
	}
	return w.flush()
}

// Divide makes one range: zones need no order, and are a ten-thousandth of the rows.
func (kind) Divide(context.Context, indexkind.Env, []indexkind.Part, int) ([]json.RawMessage, error) {
	return []json.RawMessage{indexkind.Encode("all")}, nil
}

// Merge hands the parts' files on to Join, which streams them into one.
func (kind) Merge(_ context.Context, _ indexkind.Env, parts []indexkind.Part, _ json.RawMessage) (indexkind.Part, error) {
	return indexkind.Sum(parts), nil
}

func (kind) Join(ctx context.Context, env indexkind.Env, pieces []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	nullRows := rowset.Set{}
	file, err := env.WriteFile(ctx, folder.Join(fileName), fileSchema(env.Type, env.IndexVersion > 0), func(out indexkind.FileWriter) error {
		return writeZones(env, out, func(w *zoneWriter) (rowset.Set, error) {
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
	details, err := proto.Marshal(&indexpb.ZoneMapDetails{
		RowsPerZone: new(uint64(rowsPerZone(env.Spec))),
		Seeded:      new(false), // true asks every later writer to embed statistics in its data files
		HasNullRows: new(nullRows != nil),
	})
	return indexkind.Output{Files: []lance.IndexFile{file}, DetailsURL: "/lance.table.ZoneMapIndexDetails", Details: details}, err
}

func copyZones(ctx context.Context, env indexkind.Env, w *zoneWriter, from scratch.File) (rowset.Set, error) {
	file, err := env.OpenScratch(ctx, from)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := readZones(ctx, file, w.codec, lancefile.Range{End: file.Rows()}, w.add); err != nil {
		return nil, err
	}
	return readNullRows(ctx, file, rowset.NoWholeFragments)
}
