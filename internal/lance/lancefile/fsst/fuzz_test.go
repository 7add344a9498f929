package fsst

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzDecode damages a table, and has both decoders read any codes with it.
func FuzzDecode(f *testing.F) {
	data, offsets, sample := generate(corpora["text"].value, 20)
	e := Train(sample)
	codes, _ := e.Encode(nil, []uint32{0}, data, offsets)
	f.Add(uint16(0), []byte{}, codes)
	f.Add(uint16(9), []byte{1, 2}, []byte{0, 255})
	f.Fuzz(func(t *testing.T, at uint16, patch, codes []byte) {
		serialised := bytes.Clone(e.Table())
		copy(serialised[int(at)%len(serialised):], patch)
		table, err := ParseTable(serialised)
		if err != nil {
			return
		}
		all, _, err := Decode(table, nil, []int32{0}, codes, []int32{0, int32(len(codes))})
		one, oneErr := table.AppendValue(nil, codes)
		require.Equal(t, oneErr, err)
		require.True(t, err != nil || bytes.Equal(all, one))
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("abcabcabc \xff\xff abcd"), []byte("abc\xff\x00abcabcab"))
	f.Fuzz(func(t *testing.T, sample, value []byte) {
		e := Train(bytes.Fields(sample))
		table, err := ParseTable(e.Table())
		require.NoError(t, err)
		codes, _ := e.Encode(nil, []uint32{0}, value, []uint32{0, uint32(len(value))})
		got, err := table.AppendValue(nil, codes)
		require.NoError(t, err)
		require.Equal(t, string(value), string(got))
	})
}
