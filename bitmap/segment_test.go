package bitmap

import (
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func TestLongKeysAreReadAFewAtATime(t *testing.T) {
	ctx, all := t.Context(), make([][]byte, 10_000)
	for i := range all {
		all[i] = fmt.Appendf(nil, "%04096d", i)
	}
	keys, err := newKeyColumn(arrow.BinaryTypes.Binary)
	require.NoError(t, err)
	columns := arrow.NewSchema(fileSchema(keys.stored).Fields()[:1], nil)
	stored, err := schema.FromArrow(columns, 0)
	require.NoError(t, err)
	place, err := store.Parse(t.TempDir()+"/"+fileName, nil)
	require.NoError(t, err)
	out, err := place.Create(ctx, store.Scratch)
	require.NoError(t, err)
	w, err := writer.New(out, stored, lancefile.V20, writer.Options{})
	require.NoError(t, err)
	require.NoError(t, w.Write(array.NewRecordBatch(columns, []arrow.Array{keys.codec.Array(all)}, int64(len(all)))))
	_, err = w.Close()
	require.NoError(t, errors.Join(err, out.Commit()))
	file, err := reader.Open(ctx, place, reader.Options{})
	require.NoError(t, err)
	defer file.Close()

	alloclimit.Refused(t, "enough", func() error {
		return segment{file: file, keys: keys}.readKeys(ctx, func(row int64, key []byte) error {
			if require.Equal(t, all[row], key); row == 500 {
				return errors.New("enough")
			}
			return nil
		})
	})
}
