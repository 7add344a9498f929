package lance

import (
	"context"
	"testing"

	"github.com/lancebeam/lancebeam/internal/store"
)

// InterceptCommits lets a test act around the creation of each manifest.
func InterceptCommits(t testing.TB, around func(create func() error) error) {
	createManifest = func(p store.Path, ctx context.Context, data []byte) error { //nolint:revive // The receiver comes first.
		return around(func() error { return p.PutIfAbsent(ctx, data) })
	}
	t.Cleanup(func() { createManifest = store.Path.PutIfAbsent })
}
