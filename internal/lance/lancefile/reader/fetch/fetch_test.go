package fetch

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
)

// hookedFile calls hook before each read.
type hookedFile struct {
	store.File
	data []byte
	hook func() error
}

func (f *hookedFile) ReadAt(_ context.Context, buf []byte, offset int64) error {
	copy(buf, f.data[offset:])
	return f.hook()
}

// smallSource has a remote policy in miniature.
func smallSource(hook func() error) (*Source, []byte) {
	data := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return &Source{file: &hookedFile{data: data, hook: hook}, size: 4096, tail: data[4000:], policy: policy{gap: 8, request: 64, inFlight: 4}}, data
}

// readers are the two ways to get the concatenation of some spans.
var readers = map[string]func(ctx context.Context, s *Source, spans []Span, size int) ([]byte, error){
	"Into": func(ctx context.Context, s *Source, spans []Span, size int) ([]byte, error) {
		got := make([]byte, size)
		return got, s.Into(ctx, got, spans)
	},
	"Each": func(ctx context.Context, s *Source, spans []Span, _ int) ([]byte, error) {
		got := []byte{}
		err := s.Each(ctx, spans, func(_ int, data []byte) error { got = append(got, data...); return nil })
		return got, err
	},
}

func TestSpansMayTouchOverlapOrBeEmpty(t *testing.T) {
	s, data := smallSource(func() error { return nil })
	for seed := range uint64(200) {
		random, want := rand.New(rand.NewPCG(seed, 0)), []byte{}
		var spans []Span
		for at := int64(0); at < 3900; at = max(0, at+random.Int64N(20)-6) {
			span := Span{at, random.Int64N(1 << random.IntN(8))}
			spans, want, at = append(spans, span), append(want, data[at:span.End()]...), span.End()
		}
		for name, read := range readers {
			got, err := read(t.Context(), s, spans, len(want))
			require.NoError(t, err)
			require.Equal(t, want, got, "%s, seed %d", name, seed)
		}
	}
}

var apart = []Span{{0, 1}, {100, 1}, {200, 1}, {300, 1}}

func TestRequestsAreInFlightTogether(t *testing.T) {
	for _, read := range readers {
		var all sync.WaitGroup
		all.Add(len(apart))
		s, _ := smallSource(func() error { all.Done(); all.Wait(); return nil })
		_, err := read(t.Context(), s, apart, len(apart))
		require.NoError(t, err)
	}
}

func TestAnyFailedRequestFailsTheRead(t *testing.T) {
	broken := errors.New("broken")
	for _, read := range readers {
		for failing := range int64(len(apart)) {
			var calls atomic.Int64
			s, _ := smallSource(func() error {
				if calls.Add(1) == failing+1 {
					return broken
				}
				return nil
			})
			_, err := read(t.Context(), s, apart, len(apart))
			require.ErrorIs(t, err, broken)
		}
	}
}
