package store

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
)

// In an Azure account with a hierarchical namespace, folders are real. A listing
// holds them, they outlast their files, and only an empty one can be deleted.

// HasFolders reports whether p's store is known to keep empty folders. In a bucket
// it takes a listing to know.
func (p Path) HasFolders(ctx context.Context) bool {
	if p.IsLocal() {
		return true
	}
	b, err := openBucket(ctx, p)
	return err == nil && b.hierarchical.Load()
}

// RemoveIfEmpty tidies away the folder p. It asks nothing of a bucket without folders,
// where that could leave a delete marker.
func (p Path) RemoveIfEmpty(ctx context.Context) {
	if p.HasFolders(ctx) {
		_ = p.Remove(ctx)
	}
}

func (b *bucket) isFolder(o *blob.ListObject) bool {
	var item container.BlobItem
	if !o.As(&item) || item.Properties == nil || item.Properties.ResourceType == nil {
		return false
	}
	b.hierarchical.Store(true)
	return *item.Properties.ResourceType == "directory"
}

func describesFolder(a *blob.Attributes) bool {
	return a.Size == 0 && a.Metadata["hdi_isfolder"] == "true"
}

// removeFolders removes the folders inside top, deepest first, and then top.
func (b *bucket) removeFolders(ctx context.Context, top string, inside []string) error {
	levels := map[int][]string{}
	for _, key := range inside {
		depth := strings.Count(key, "/")
		levels[depth] = append(levels[depth], key)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(levels))) {
		if err := b.removeEach(ctx, levels[depth]); err != nil {
			return err
		}
	}
	if top == "" {
		return nil
	}
	found, err := b.attributes(ctx, top)
	if err == nil && describesFolder(found) {
		return b.Remove(ctx, top)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
