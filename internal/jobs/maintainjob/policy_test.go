package maintainjob

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/maintain"
)

func TestParseAge(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "14days": 14 * day, "1h 30m": 90 * time.Minute, "1.5h": 90 * time.Minute,
		"2 weeks": 14 * day, "1M": 2_630_016 * time.Second, "1y": 31_557_600 * time.Second,
	} {
		age, ok := parseAge(text)
		require.True(t, ok, text)
		require.Equal(t, want, age, text)
	}
	for _, text := range []string{"7", "d", "-1d", " ", "3 fortnights", "1d x", "999999y"} {
		_, ok := parseAge(text)
		require.False(t, ok, text)
	}
}

func TestABoundOfTheConfigHoldsUntilThatOneIsGiven(t *testing.T) {
	type bounds struct {
		age    *time.Duration
		retain int
	}
	for _, c := range []struct {
		config      map[string]string
		given, want bounds
	}{
		{nil, bounds{}, bounds{new(7 * day), 0}},
		{nil, bounds{nil, 3}, bounds{nil, 3}},
		{map[string]string{retainKey: "5"}, bounds{}, bounds{nil, 5}},
		{map[string]string{retainKey: "5"}, bounds{new(day), 0}, bounds{new(day), 5}},
		{map[string]string{olderThanKey: "30d"}, bounds{nil, 3}, bounds{new(30 * day), 3}},
		{map[string]string{olderThanKey: "soon"}, bounds{new(day), 0}, bounds{new(day), 0}},
	} {
		p, err := newPolicy(maintain.Options{OlderThan: c.given.age, RetainVersions: c.given.retain}, "", pool.Limits{}, func(key string) string { return c.config[key] })
		require.NoError(t, err)
		require.Equal(t, c.want, bounds{p.OlderThan, p.RetainVersions}, c.config)
	}
}

func TestAWrongConfigIsRefusedByItsKey(t *testing.T) {
	for key, value := range map[string]string{olderThanKey: "soon", retainKey: "0", skipKey: "index, vacuum"} {
		_, err := newPolicy(maintain.Options{}, "", pool.Limits{}, func(k string) string { return map[string]string{key: value}[k] })
		require.ErrorContains(t, err, key)
	}
}
