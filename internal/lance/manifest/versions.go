package manifest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// The folders of a table.
const (
	VersionsDir     = "_versions"
	TransactionsDir = "_transactions"
	DeletionsDir    = "_deletions"
	IndexesDir      = "_indices"
	DataDir         = "data"
)

const (
	suffix   = ".manifest"
	hintName = "latest_version_hint.json"
)

// Naming is how a table names its manifests. Stock Lance cannot open a table
// that mixes the two.
type Naming int

const (
	// Descending names count down from 2^64-1 in 20 digits, so the newest lists first.
	Descending Naming = iota
	// Plain names are the version itself.
	Plain
)

// Path returns the manifest of one version of the table at root.
func (n Naming) Path(root store.Path, version uint64) store.Path {
	if n == Plain {
		return root.Join(VersionsDir, fmt.Sprint(version, suffix))
	}
	return root.Join(VersionsDir, fmt.Sprintf("%020d%s", math.MaxUint64-version, suffix))
}

// Listing is the versions that a table has.
type Listing struct {
	Naming Naming
	// Versions ascend. Clean-up leaves gaps.
	Versions []uint64
	hasHint  bool
	// unrecorded is the folder's newest version, if that is not among Versions.
	unrecorded uint64
}

// List finds the versions of the table at root, leaving out staged and detached ones.
// If a namespace or DynamoDB decides them, it finishes a commit that was interrupted.
func List(ctx context.Context, root store.Path) (Listing, error) {
	if records := root.ManifestStore(); records != nil {
		return listRecorded(ctx, root, records)
	}
	return listFolder(ctx, root)
}

func listFolder(ctx context.Context, root store.Path) (Listing, error) {
	files, err := root.Join(VersionsDir).List(ctx)
	if err != nil {
		return Listing{}, err
	}
	var l Listing
	for _, file := range files {
		l.hasHint = l.hasHint || file.Name == hintName
		digits, isManifest := strings.CutSuffix(file.Name, suffix)
		version, err := strconv.ParseUint(digits, 10, 64)
		if !isManifest || err != nil {
			continue
		}
		naming := Plain
		if len(digits) == 20 {
			naming, version = Descending, math.MaxUint64-version
		}
		if len(l.Versions) > 0 && naming != l.Naming {
			return Listing{}, fmt.Errorf("%s mixes two schemes of manifest names", root)
		}
		l.Naming, l.Versions = naming, append(l.Versions, version)
	}
	slices.Sort(l.Versions)
	return l, nil
}

// Latest returns the newest version, or 0 if there is none.
func (l Listing) Latest() uint64 {
	if len(l.Versions) == 0 {
		return 0
	}
	return l.Versions[len(l.Versions)-1]
}

// Hint tells stock Lance where to start looking for the newest version, in the
// stores where it asks. A stale hint is harmless, so a failure is too.
func (l Listing) Hint(ctx context.Context, root store.Path, version uint64) {
	if l.hasHint || root.IsLocal() {
		_ = root.Join(VersionsDir, hintName).Put(ctx, fmt.Appendf(nil, `{"version":%d}`, version))
	}
}

// DeletionFileName returns the name of a fragment's file in [DeletionsDir].
func DeletionFileName(fragment uint64, d *tablepb.DeletionFile) string {
	extension := "arrow"
	if d.Format == tablepb.DeletionFile_ROARING {
		extension = "bin"
	}
	return fmt.Sprintf("%d-%d-%d.%s", fragment, d.ReadVersion, d.Id, extension)
}
