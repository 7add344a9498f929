package indexjob

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// assumedRelease stands in for a writer that cannot be told.
const assumedRelease = 14

// chooseVersion sets the index version: the oldest of the given segments, or
// else the newest that the release uses. Zero means the table's last stock writer.
func (r *request) chooseVersion(ctx context.Context, release int, segments []lance.IndexSegment) error {
	if len(r.segments) == 0 {
		return nil
	}
	asked, known := release != 0, true
	if !asked {
		if release, known = r.table.StockRelease(ctx).Major(); !known {
			release = assumedRelease
		}
	}
	traits, stable := r.kind.Traits(), r.table.HasStableRowIDs()
	version := traits.VersionFor(release, stable)
	for i, segment := range segments {
		// Where versions mix, an older one can stand beside any.
		if i == 0 && !traits.MixesVersions || segment.IndexVersion < version.Number {
			version, _ = traits.Version(segment.IndexVersion)
		}
	}
	r.spec.IndexVersion = version.Number

	who := fmt.Sprintf("Lance %d", release)
	if !asked {
		who += ", which last wrote the table,"
	}
	switch {
	case !known:
	case version.Since > release && asked:
		return fmt.Errorf("index %q has index version %d, which %s cannot use: build it again without --incremental", r.name, version.Number, who)
	case version.Since > release:
		r.notes.warnf("index %q has index version %d, which %s cannot use: upgrade to Lance %d, or build it again without --incremental",
			r.name, version.Number, who, version.Since)
	case version.RightSince > release:
		r.notes.warnf("%s loses rows when it queries this %s index: upgrade to Lance %d", who, indexkind.Name(r.kind), version.RightSince)
	case stable && version.StableSince > release:
		r.notes.warnf("%s loses rows when it queries a %s on a table with stable row ids: upgrade to Lance %d, or use another type of index",
			who, indexkind.Name(r.kind), version.StableSince)
	}
	return nil
}
