package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
)

// fetchSettings returns a connection's settings, and when they expire if they do.
type fetchSettings func(context.Context) (_ settings, expires time.Time, _ error)

// vendedSettings asks the table's namespace each time. The caller's first fetch
// follows ours at once, and so gets the same answer.
func (b *bucket) vendedSettings(ctx context.Context, known []option) (settings, fetchSettings, error) {
	options := b.root.Options
	n, err := OpenNamespace(options[namespaceOption], options)
	if err != nil {
		return nil, nil, err
	}
	given := withSecrets(options)
	fetch := func(ctx context.Context) (_ settings, expires time.Time, _ error) {
		d, err := n.Describe(ctx, dotted.Split(options[tableOption]))
		if err != nil {
			return nil, expires, err
		}
		if now, err := Parse(d.Location, nil); err != nil || now.address() != options[locationOption] {
			return nil, expires, fmt.Errorf("namespace %s no longer has table %s at %s", n, options[tableOption], options[locationOption])
		}
		if text := d.StorageOptions["expires_at_millis"]; text != "" {
			millis, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return nil, expires, fmt.Errorf("namespace %s gives an expires_at_millis that is not a number", n)
			}
			expires = time.UnixMilli(millis)
		}
		vended := overridden(d.StorageOptions, ofBase(d.StorageOptions, options[baseOption]))
		s, err := b.resolve(known, withVended(known, given, vended))
		return s, expires, err
	}
	s, expires, err := fetch(ctx)
	var used atomic.Bool
	return s, func(ctx context.Context) (settings, time.Time, error) {
		if used.Swap(true) {
			return fetch(ctx)
		}
		return s, expires, nil
	}, err
}

// withVended lets the namespace's options win, as Lance does. Its credentials replace
// all of the user's, so that two identities never mix.
func withVended(known []option, given, vended map[string]string) map[string]string {
	isCredential := func(name string) bool {
		o, _ := findOption(known, name)
		return (o.treatment == secret || o.treatment == identity) && !slices.Contains(commonOptions, o)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(vended)), isCredential) {
		given = maps.Clone(given)
		maps.DeleteFunc(given, func(name, _ string) bool { return isCredential(name) })
	}
	return overridden(given, vended)
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
