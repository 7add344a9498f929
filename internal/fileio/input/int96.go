package input

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
)

// Spark writes timestamps as INT96, from year 1 to 9999. pqarrow gives those as nanoseconds,
// which end in 2262. So it is told that they are plain bytes, and they are converted here.

var errFinerThanMicroseconds = errors.New("an INT96 timestamp has nanoseconds: state the column's type, as in --column_type 'NAME=timestamp(ns,UTC)'")

// int96AsBytes returns the footer with that change, or nil if it has no INT96.
func int96AsBytes(footer *metadata.FileMetaData) (*metadata.FileMetaData, error) {
	// Parquet's numbers for the two types.
	const int96, fixedLengthBytes = 3, 7
	found := false
	for _, element := range footer.FileMetaData.Schema {
		if element.Type != nil && *element.Type == int96 {
			*element.Type, element.TypeLength, found = fixedLengthBytes, new(int32(parquet.Int96SizeBytes)), true
		}
	}
	if !found {
		return nil, nil
	}
	for _, group := range footer.RowGroups {
		for _, column := range group.Columns {
			if column.MetaData != nil && column.MetaData.Type == int96 {
				column.MetaData.Type = fixedLengthBytes
			}
		}
	}
	var changed bytes.Buffer
	if _, err := footer.WriteTo(&changed, nil); err != nil {
		return nil, err
	}
	return metadata.NewFileMetaData(changed.Bytes(), nil)
}

// int96Unit is microseconds, unless a column is wanted in nanoseconds.
func int96Unit(want arrow.Field) arrow.TimeUnit {
	unit := arrow.Microsecond
	nested.MapLeaves(want, func(f arrow.Field) arrow.Field {
		if t, ok := f.Type.(*arrow.TimestampType); ok && t.Unit == arrow.Nanosecond {
			unit = arrow.Nanosecond
		}
		return f
	})
	return unit
}

func fromInt96(data arrow.ArrayData, to *arrow.TimestampType) (arrow.ArrayData, error) {
	in, out := array.NewFixedSizeBinaryData(data), array.NewTimestampBuilder(memory.NewGoAllocator(), to)
	for i := range in.Len() {
		if in.IsNull(i) {
			out.AppendNull()
			continue
		}
		moment := parquet.Int96(in.Value(i)).ToTime()
		ticks, exact := moment.UnixMicro(), time.UnixMicro
		if to.Unit == arrow.Nanosecond {
			ticks, exact = moment.UnixNano(), func(n int64) time.Time { return time.Unix(0, n) }
		} else if moment.Nanosecond()%1000 != 0 {
			return nil, errFinerThanMicroseconds
		}
		if !exact(ticks).Equal(moment) {
			return nil, fmt.Errorf("the timestamp %v does not fit type %s", moment, to)
		}
		out.Append(arrow.Timestamp(ticks))
	}
	return out.NewArray().Data(), nil
}
