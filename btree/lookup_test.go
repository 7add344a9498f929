package btree

import (
	"testing"

	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

// Ranges are merged apart, so the lookup must not depend on where they are cut.
func TestTheLookupIsTheSameWhereverTheEntriesAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		pageSize, nulls, total := 1+random.IntN(9), random.IntN(20), 20+random.IntN(40)
		key := func(rank int) []byte {
			if rank < nulls {
				return nil
			}
			return []byte{byte(rank / 2)}
		}
		var want, got []pageBounds
		for start := 0; start < total; start += pageSize {
			end := min(start+pageSize, total)
			want = append(want, pageBounds{int64(start / pageSize), key(start), key(end - 1), int64(max(min(end, nulls)-start, 0)), int64(end - start)})
		}
		for start := 0; start < total; {
			b := lookupBuilder{pageSize: int64(pageSize), next: int64(start)}
			if start < nulls {
				b.addNulls(1 + random.IntN(nulls-start))
			} else {
				list := sortkey.List{Wide: true}
				for i := range 1 + random.IntN(total-start) {
					list.Add(key(start + i))
				}
				b.addKeys(&list)
			}
			for _, page := range b.pages {
				got = appendBounds(got, page)
			}
			start = int(b.next)
		}
		require.Equal(t, want, got)
	}
}

func TestPrepare(t *testing.T) {
	for _, c := range []struct {
		given, want Params
		column      arrow.DataType
		refusal     string
	}{
		{Params{}, Params{PageSize: 4096}, arrow.PrimitiveTypes.Int8, ""},
		{Params{PageSize: 7, Prefetch: 2}, Params{PageSize: 7, Prefetch: 2}, arrow.BinaryTypes.String, ""},
		{Params{PageSize: maxPageSize + 1}, Params{}, arrow.PrimitiveTypes.Int8, "page size"},
		{Params{Prefetch: -1}, Params{}, arrow.PrimitiveTypes.Int8, "prefetch"},
		{Params{}, Params{}, arrow.ListOf(arrow.PrimitiveTypes.Int8), "list"},
	} {
		spec := indexkind.Spec{Settings: indexkind.SettingsOf(c.given)}
		if err := (kind{}).Prepare(t.Context(), &spec, indexkind.Target{Type: c.column}); c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
		} else {
			require.NoError(t, err)
			require.Equal(t, c.want, paramsOf(spec))
		}
	}
}
