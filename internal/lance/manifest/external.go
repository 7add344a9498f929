package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Where a namespace or DynamoDB decides the versions, a commit stages its manifest under
// a name of its own, and has that recorded. Whoever then meets the record copies the
// manifest to its final name. So the folder holds every version but perhaps the newest.

// listRecorded lists the folder first, so that whatever it has beyond the newest record
// is not just a later commit.
func listRecorded(ctx context.Context, root store.Path, records store.ManifestStore) (l Listing, err error) {
	var latest store.Record
	for range 3 { // clean-up may overtake
		if l, err = listFolder(ctx, root); err != nil {
			return l, err
		}
		if latest, err = records.Latest(ctx); errors.Is(err, errclass.ErrNotFound) {
			return Listing{}, nil
		} else if err != nil || latest.Version == 0 { // a table's first record may be of any version
			return l, err
		}
		if err := finalize(ctx, root, records, latest); err != nil {
			return Listing{}, err
		}
		if l.Latest() > latest.Version {
			l.unrecorded = l.Latest()
		} else if l.Latest() < latest.Version {
			if l, err = listFolder(ctx, root); err != nil {
				return l, err
			}
		}
		if at, found := slices.BinarySearch(l.Versions, latest.Version); found {
			l.Versions = l.Versions[:at+1]
			return l, nil
		}
	}
	return Listing{}, fmt.Errorf("the newest version on record for table %s is %d, but its manifest is missing", root, latest.Version)
}

// CheckRecorded refuses a folder that is ahead of the namespace or DynamoDB.
func (l Listing) CheckRecorded() error {
	if l.unrecorded == 0 {
		return nil
	}
	return fmt.Errorf("its folder has version %d, but the newest on record is %d: a writer has committed around the namespace or DynamoDB",
		l.unrecorded, l.Latest())
}

// finalize gives a recorded manifest its final name, if it has none yet.
func finalize(ctx context.Context, root store.Path, records store.ManifestStore, r store.Record) error {
	name := path.Base(r.Key)
	for _, naming := range []Naming{Descending, Plain} {
		final := naming.Path(root, r.Version)
		if name == final.Base() {
			return nil
		} else if !strings.HasPrefix(name, final.Base()+"-") {
			continue
		}
		staged := root.Join(VersionsDir, name)
		data, err := staged.ReadAll(ctx, MaxSize)
		if errors.Is(err, fs.ErrNotExist) { // another has finished
			return nil
		} else if err != nil {
			return err
		}
		if err := ensureCopy(ctx, final, data); err != nil {
			return fmt.Errorf("finish the commit of version %d: %w", r.Version, err)
		}
		// The version is whole now. The next reader tries again what fails here.
		if changed, _ := records.Finalize(ctx, recordOf(final, r.Version, data)); changed {
			_ = staged.Remove(ctx)
		}
		return nil
	}
	return fmt.Errorf("version %d of table %s is on record as %q, which is not a name of its manifest", r.Version, root, r.Key)
}

// ensureCopy reads first, so that it needs no right to write where there is nothing to do.
func ensureCopy(ctx context.Context, final store.Path, data []byte) error {
	found, err := final.ReadAll(ctx, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		if err = final.PutIfAbsent(ctx, data); !errors.Is(err, fs.ErrExist) {
			return err
		}
		found, err = final.ReadAll(ctx, MaxSize)
	}
	if err == nil && !bytes.Equal(found, data) {
		return fmt.Errorf("%s is not the manifest on record: a writer has committed around the namespace or DynamoDB", final)
	}
	return err
}

func recordOf(file store.Path, version uint64, data []byte) store.Record {
	return store.Record{Version: version, Key: strings.TrimPrefix(file.Key, "/"), Size: int64(len(data))}
}

// Publish makes data the manifest of a version, and fails as [store.Path.PutIfAbsent] does.
// With an error, it returns what to remove once the commit is known to have lost.
func (l Listing) Publish(ctx context.Context, root store.Path, version uint64, data []byte) (leftovers []store.Path, _ error) {
	final, records := l.Naming.Path(root, version), root.ManifestStore()
	if records == nil {
		return nil, final.PutIfAbsent(ctx, data)
	}
	staged := final
	staged.Key += "-" + uuid.NewString()
	if err := staged.Put(ctx, data); err != nil {
		return []store.Path{staged}, errclass.Mark(err, ErrNotSent)
	}
	record, err := records.Create(ctx, recordOf(staged, version, data))
	if err != nil {
		return []store.Path{staged}, err
	}
	// The record is the commit, whatever becomes of the rest.
	if path.Base(record.Key) == final.Base() {
		_ = staged.Remove(ctx)
	} else {
		_ = finalize(ctx, root, records, record)
	}
	return nil, nil
}

// ReadPublished reads the manifest that won a version, after [Listing.Publish] has failed.
func (l Listing) ReadPublished(ctx context.Context, root store.Path, version uint64) (*File, error) {
	if root.ManifestStore() != nil {
		if now, err := List(ctx, root); err != nil {
			return nil, err
		} else if now.Latest() < version {
			return nil, fs.ErrNotExist
		}
	}
	return Read(ctx, root, l.Naming, version)
}

// ErrNotSent marks a failure before the request that commits.
var ErrNotSent = errors.New("nothing was committed")
