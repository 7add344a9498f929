package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type result struct {
	task int
	span Span
}

func (r result) Position() int { return r.task }
func (r result) Rows() Span    { return r.span }

func TestTileTakesEachRowOnce(t *testing.T) {
	whole, first, second := result{0, Span{0, 10, 10}}, result{0, Span{0, 4, 10}}, result{0, Span{4, 10, 10}}
	other := result{1, Span{0, 1, 1}}
	for name, c := range map[string]struct{ given, want []result }{
		"out of order":              {[]result{other, second, first}, []result{first, second, other}},
		"delivered twice":           {[]result{first, other, first, second, other}, []result{first, second, other}},
		"split in only one attempt": {[]result{first, second, whole, other}, []result{whole, other}},
		"a lost end":                {[]result{first, other}, nil},
		"a lost start":              {[]result{second, other}, nil},
		"a lost task":               {[]result{whole}, nil},
		"an overlap":                {[]result{{0, Span{0, 5, 10}}, second, other}, nil},
	} {
		got, err := Tile(c.given, 2)
		require.Equal(t, c.want, got, name)
		require.Equal(t, c.want == nil, err != nil, name)
	}
}

func TestCompleteTakesOneAttemptAtEach(t *testing.T) {
	got, err := Complete([]result{{task: 1}, {task: 0}, {task: 1}}, 2)
	require.NoError(t, err)
	require.Equal(t, []result{{task: 0}, {task: 1}}, got)
	_, err = Complete([]result{{task: 1}, {task: 1}}, 2)
	require.ErrorContains(t, err, "1 of 2")
}
