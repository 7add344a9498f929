package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/base/printable"
)

// ErrEmpty marks an input that exists and has no rows, nor a way to tell its columns' types.
var ErrEmpty = errors.New("it has no rows")

const (
	sampleRows = 1 << 14
	// fewestDimensions tells an embedding from a pair of coordinates.
	fewestDimensions = 4
)

// head hands use the first rows of some columns, until it returns false.
func (in *Input) head(ctx context.Context, want []arrow.Field, memory int64, use func([]arrow.Array) (more bool)) error {
	for _, task := range in.Tasks {
		var enough bool
		err := task.Read(ctx, arrow.NewSchema(want, nil), memory, func(arrays []arrow.Array) error {
			if enough = !use(arrays); enough {
				return errEnough
			}
			return nil
		})
		if enough {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// IsEmpty reads up to the first row, since the count of rows may be an estimate.
func (in *Input) IsEmpty(ctx context.Context, memory int64) (empty bool, err error) {
	empty = true
	err = in.head(ctx, in.Schema.Fields(), memory, func([]arrow.Array) bool {
		empty = false
		return false
	})
	return empty, err
}

// settleInt96 gives a column of INT96 nanoseconds if its first rows have any.
func (in *Input) settleInt96(ctx context.Context, options Options) {
	fields := in.Schema.Fields()
	for i, f := range fields {
		if !in.int96[f.Name] {
			continue
		}
		rows := 0
		err := in.head(ctx, fields[i:i+1], options.Limits.Share(), func(arrays []arrow.Array) bool {
			rows += arrays[0].Len()
			return rows < sampleRows
		})
		if errors.Is(err, errFinerThanMicroseconds) { // the job reports any other
			fields[i] = nested.MapLeaves(f, func(leaf arrow.Field) arrow.Field {
				if t, ok := leaf.Type.(*arrow.TimestampType); ok && t.Unit == arrow.Microsecond {
					leaf.Type = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: t.TimeZone}
				}
				return leaf
			})
		}
	}
	in.Schema = arrow.NewSchema(fields, nil)
}

// noteEmbeddings points out the new columns that look like vectors, and that no index would take.
func (in *Input) noteEmbeddings(ctx context.Context, options Options) {
	fields := in.Schema.Fields()
	lengths := map[int]int64{}
	for i, f := range fields {
		list, ok := f.Type.(arrow.ListLikeType)
		if ok && list.ID() != arrow.FIXED_SIZE_LIST && arrow.IsFloating(list.Elem().ID()) && options.TypeOf(f.Name) == nil {
			lengths[i] = -1
		}
	}
	if len(lengths) == 0 {
		return
	}
	rows, bytes := 0, uint64(0)
	if in.head(ctx, fields, options.Limits.Share(), func(arrays []arrow.Array) bool {
		for i := range lengths {
			lists, _ := arrays[i].(array.ListLike)
			for row := 0; lists != nil && row < lists.Len() && lengths[i] != 0; row++ {
				if start, end := lists.ValueOffsets(row); lists.IsValid(row) && lengths[i] < 0 {
					lengths[i] = end - start
				} else if lists.IsValid(row) && lengths[i] != end-start {
					lengths[i] = 0
				}
			}
		}
		for _, a := range arrays {
			bytes += a.Data().SizeInBytes()
		}
		rows += arrays[0].Len()
		return rows < sampleRows && bytes < 16<<20
	}) != nil { // the job reports it
		return
	}
	for i, f := range fields {
		if lengths[i] >= fewestDimensions {
			item := "float32"
			if f.Type.(arrow.ListLikeType).Elem().ID() == arrow.FLOAT16 {
				item = "float16"
			}
			in.Notes = append(in.Notes, fmt.Sprintf(
				"column %q has lists of varying length, which no vector index takes, but in its first %d rows each has %d items: for vectors, give --column_type %s",
				f.Name, rows, lengths[i], printable.ShellWord(fmt.Sprintf("%s=%s[%d]", f.Name, item, lengths[i]))))
		}
	}
}
