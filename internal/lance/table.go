package lance

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Table is one version of a table. It holds no open file, and needs no closing.
type Table struct {
	place
	manifest      *tablepb.Manifest
	segments      []*tablepb.IndexSegment
	schema        *schema.Schema
	fields        map[int32]fieldPath
	fragments     map[uint32]*tablepb.Fragment
	fileVersion   lancefile.Version
	versionsInUse []lancefile.Version
	isExcerpt     bool
}

func (p place) newTable(file *manifest.File) (*Table, error) {
	m := file.Manifest
	err := manifest.CheckReadable(m)
	if err != nil {
		return nil, err
	}
	t := &Table{place: p, manifest: m, segments: file.Indexes, fields: map[int32]fieldPath{}}
	if t.schema, err = schema.FromProto(m.Fields, m.SchemaMetadata); err != nil {
		return nil, err
	}
	t.indexFields(nil, t.schema.Fields)
	t.fragments = make(map[uint32]*tablepb.Fragment, len(m.Fragments))
	for _, f := range m.Fragments {
		switch {
		case f.Id > math.MaxUint32:
			return nil, fmt.Errorf("it is damaged: fragment id %d does not fit in 32 bits", f.Id)
		case t.fragments[uint32(f.Id)] != nil:
			return nil, fmt.Errorf("it is damaged: two fragments have the id %d", f.Id)
		case len(f.Overlays) > 0:
			return nil, fmt.Errorf("fragment %d has overlay files, which are not supported", f.Id)
		}
		t.fragments[uint32(f.Id)] = f
	}
	if t.versionsInUse, err = fileVersionsInUse(m); err != nil {
		return nil, err
	}
	t.fileVersion, err = fileVersionOf(m, t.versionsInUse)
	return t, err
}

// fileVersionsInUse fails if any of them is not supported.
func fileVersionsInUse(m *tablepb.Manifest) ([]lancefile.Version, error) {
	var used []lancefile.Version
	for _, fragment := range m.Fragments {
		for _, file := range fragment.Files {
			v, err := lancefile.VersionOf(file.Major, file.Minor)
			if err != nil {
				return nil, inFragment(fragment, err)
			}
			if !slices.Contains(used, v) {
				used = append(used, v)
			}
		}
	}
	return used, nil
}

// fileVersionOf returns the version that new data files must have. Some old
// releases recorded none or a wrong one, so the files have the last word.
func fileVersionOf(m *tablepb.Manifest, used []lancefile.Version) (lancefile.Version, error) {
	switch {
	case len(used) == 1 && m.ReaderFlags&manifest.FlagMixedFileVersions == 0:
		return used[0], nil
	case m.FileFormat != nil:
		var major, minor uint32
		if _, err := fmt.Sscanf(m.FileFormat.Version, "%d.%d", &major, &minor); err != nil {
			return "", fmt.Errorf("file version %q is not supported", m.FileFormat.Version)
		}
		return lancefile.VersionOf(major, minor)
	case m.WriterFlags&manifest.FlagOldV2Marker != 0:
		return lancefile.V20, nil
	}
	return lancefile.Legacy, nil
}

// URI returns the folder that holds this branch's versions, indexes and data.
func (t *Table) URI() string { return t.root.String() }

// StorageOptions returns the options for any location of a job on this table. An
// id stands in for the secret ones.
func (t *Table) StorageOptions() map[string]string { return maps.Clone(t.root.Options) }

// Version returns the number of this version. The first is 1.
func (t *Table) Version() uint64 { return t.manifest.Version }

// Schema returns the table's columns. One whose type is not supported has
// Arrow's null type here, and cannot be scanned.
func (t *Table) Schema() *arrow.Schema { return t.schema.Arrow() }

// Fields returns the columns as the manifest has them.
func (t *Table) Fields() []*filepb.Field { return t.manifest.Fields }

// FileVersion returns the format of the data files: "0.1", "2.0", "2.1" or "2.2".
func (t *Table) FileVersion() string { return string(t.fileVersion) }

// Config returns a setting that is stored in the table, or "".
func (t *Table) Config(key string) string { return t.manifest.Config[key] }

// Branch is empty for the main one.
func (t *Table) Branch() string { return t.manifest.GetBranch() }

// Metadata returns a value of the table's own metadata, or "".
func (t *Table) Metadata(key string) string { return t.manifest.TableMetadata[key] }

// HasStableRowIDs reports whether row ids differ from row addresses.
func (t *Table) HasStableRowIDs() bool {
	return t.manifest.ReaderFlags&manifest.FlagStableRowIDs != 0
}

// CountRows returns the number of rows that are not deleted.
func (t *Table) CountRows() int64 {
	var rows int64
	for _, f := range t.manifest.Fragments {
		rows += int64(f.PhysicalRows - f.Deletions.GetRows())
	}
	return rows
}

// CheckWritable returns the reason why a commit to this version would be
// refused, if there is one. Call it before long work.
func (t *Table) CheckWritable() error {
	if err := t.CheckOpen(); err != nil {
		return err
	}
	if err := t.obstacleToWriting(); err != nil {
		return fmt.Errorf("cannot change table %s: %w", t.root, err)
	}
	return nil
}

func (t *Table) obstacleToWriting() error {
	const remedy = "any commit by a current Lance release repairs that"
	if t.isExcerpt {
		return errors.New("an excerpt is read-only")
	}
	if err := manifest.CheckWritable(t.manifest); err != nil {
		return err
	}
	// Stock Lance repairs these only while the manifest names the writer at fault.
	if len(t.segments) > 0 && !recordsCoverage(t.manifest.Writer) {
		return errors.New("its indexes were recorded by Lance before 0.8.15, and may name the wrong fragments; " + remedy)
	}
	if len(t.versionsInUse) > 1 && t.manifest.ReaderFlags&manifest.FlagMixedFileVersions == 0 {
		return fmt.Errorf("its data files mix the file versions %v without saying so", t.versionsInUse)
	}
	if len(t.fields) < len(t.manifest.Fields) {
		return errors.New("two of its fields have the same id")
	}
	return nil
}

// recordsCoverage reports whether a writer's index bitmaps can be trusted.
func recordsCoverage(w *tablepb.Writer) bool {
	if w.GetLibrary() != "lance" {
		return w != nil
	}
	v := make([]int, 3)
	_, err := fmt.Sscanf(w.Version, "%d.%d.%d", &v[0], &v[1], &v[2])
	return err == nil && slices.Compare(v, []int{0, 8, 15}) >= 0
}

// locate returns a file of the table's folder dir, or of another base.
func (t *Table) locate(baseID *uint32, dir, name string) (store.Path, error) {
	if baseID == nil {
		return t.root.Join(dir).Inside(name)
	}
	i := slices.IndexFunc(t.manifest.Bases, func(b *tablepb.Base) bool { return b.Id == *baseID })
	if i < 0 {
		return store.Path{}, fmt.Errorf("file %s is in base path %d, which the table does not have", name, *baseID)
	}
	base := t.manifest.Bases[i]
	folder, err := store.Parse(base.Path, t.root.ForBase(base.Id))
	if err != nil {
		return store.Path{}, fmt.Errorf("base path %d: %w", base.Id, err)
	}
	if base.IsTableRoot {
		folder = folder.Join(dir)
	}
	return folder.Inside(name)
}

// CheckOpen refuses a nil or zero Table, such as a failed Open leaves behind.
func (t *Table) CheckOpen() error {
	if t == nil || t.manifest == nil {
		return errors.New("the table is not open: get one from Open or Create")
	}
	return nil
}
