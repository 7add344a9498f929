package lance

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// releaseSearch bounds the manifests that are read to find a writer.
const releaseSearch = 32

// StockRelease returns the last release of stock Lance that wrote the table, if
// that can be told. Our commits carry it along, but those of our first release
// did not, so it may take a look at earlier versions.
func (t *Table) StockRelease(ctx context.Context) manifest.Release {
	release := manifest.ReleaseOf(t.manifest)
	if release != "" {
		return release
	}
	listing, _ := manifest.List(ctx, t.root)
	end, _ := slices.BinarySearch(listing.Versions, t.Version())
	for i := end - 1; i >= max(end-releaseSearch, 0) && release == ""; i-- {
		if file, err := manifest.Read(ctx, t.root, listing.Naming, listing.Versions[i]); err == nil {
			release = manifest.ReleaseOf(file.Manifest)
		}
	}
	return release
}

// ReleaseThatAdded returns the release of stock Lance that committed a segment.
// If that version is hard to find, the table's last release stands in.
func (t *Table) ReleaseThatAdded(ctx context.Context, segment IndexSegment) manifest.Release {
	listing, _ := manifest.List(ctx, t.root)
	first, _ := slices.BinarySearch(listing.Versions, segment.TableVersion+1)
	for _, version := range listing.Versions[first:min(first+releaseSearch, len(listing.Versions))] {
		file, err := manifest.Read(ctx, t.root, listing.Naming, version)
		if err == nil && slices.ContainsFunc(file.Indexes, func(p *tablepb.IndexSegment) bool { return storedUUID(p) == segment.UUID }) {
			return manifest.ReleaseOf(file.Manifest)
		}
	}
	return t.StockRelease(ctx)
}
