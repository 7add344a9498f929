package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// CreateIndex adds and removes index segments in one step, so it also replaces
// and drops indexes. The added segments' files must be in place at
// [Table.IndexURI]. Their TableVersion defaults to the version read, and
// CreatedAt to now.
//
// If others have committed since that version, a fragment whose column was
// rewritten is left out of the new segments. Compaction of a covered fragment is
// a conflict, unless the fragment-reuse index lets readers follow the rows.
type CreateIndex struct {
	Add, Remove []IndexSegment
	// Traits are those of the added segments' kind.
	Traits conflict.Traits
}

func (op CreateIndex) check(ctx context.Context, read *Table) error {
	if len(op.Add) == 0 && len(op.Remove) == 0 {
		return errors.New("there is no index segment to add or remove")
	}
	for i, s := range op.Add {
		if hasSegment(op.Add[:i], s.UUID) || (read.hasSegment(s) && !hasSegment(op.Remove, s.UUID)) {
			return fmt.Errorf("segment %s would be in the table twice", s.UUID)
		}
	}
	return store.InParallel(ctx, len(op.Add), smallReads, func(ctx context.Context, i int) error {
		s := op.Add[i]
		err := read.checkSegment(s)
		if err == nil {
			err = read.checkSegmentFiles(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("segment %s of index %q: %w", s.UUID, s.Name, err)
		}
		return nil
	})
}

func hasSegment(segments []IndexSegment, id string) bool {
	return slices.ContainsFunc(segments, func(s IndexSegment) bool { return s.UUID == id })
}

func (t *Table) hasSegment(s IndexSegment) bool {
	return slices.ContainsFunc(t.segments, func(p *tablepb.IndexSegment) bool { return storedUUID(p) == s.UUID })
}

func storedUUID(p *tablepb.IndexSegment) string {
	var id uuid.UUID
	copy(id[:], p.Uuid.GetRaw())
	return id.String()
}

func (t *Table) checkSegment(s IndexSegment) error {
	switch {
	case s.Name == "" || strings.HasPrefix(s.Name, systemPrefix):
		return fmt.Errorf("an index needs a name that does not start with %s", systemPrefix)
	case len(s.FieldIDs) == 0 || s.Fragments == nil || s.DetailsURL == "":
		return errors.New("it must name its column, its fragments and its kind")
	case s.TableVersion > t.Version():
		return fmt.Errorf("it was built from version %d, after version %d", s.TableVersion, t.Version())
	case !s.Fragments.IsEmpty() && uint64(s.Fragments.Maximum()) >= nextFragmentID(t.manifest):
		return fmt.Errorf("it covers fragment %d, which the table has never had", s.Fragments.Maximum())
	}
	return t.checkFieldIDs(s.FieldIDs)
}

func (t *Table) checkSegmentFiles(ctx context.Context, s IndexSegment) error {
	folder, err := t.indexFolder(s)
	if err != nil {
		return err
	}
	found, err := folder.List(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("there are no files in %s", folder)
	}
	for _, f := range s.Files {
		if !slices.ContainsFunc(found, func(info store.Info) bool { return info.Name == f.Name && info.Size == f.Size }) {
			return fmt.Errorf("%s has no file %s of %d bytes", folder, f.Name, f.Size)
		}
	}
	return nil
}

func (op CreateIndex) apply(ctx context.Context, d *draft) error {
	if op.landed(d) {
		return errLanded
	}
	read, earlier, err := d.read.loadIndexes(ctx)
	if err != nil {
		return err
	}
	latest, reuse, err := d.latest.loadIndexes(ctx)
	if err != nil {
		return err
	}
	add := slices.Clone(op.Add)
	for i := range add {
		add[i].Fragments, _ = rowids.Coverage(earlier, add[i].Fragments)
	}
	claims, err := d.race.RebaseIndex(conflict.IndexChange{
		Add: add, Remove: op.Remove, Read: read, Latest: latest, Reuse: reuse, Traits: op.Traits,
	})
	if err != nil {
		return err
	}
	return op.record(d, claims)
}

// record changes the draft, giving each added segment the fragments it may claim.
func (op CreateIndex) record(d *draft, claims []*roaring.Bitmap) error {
	change := &tablepb.Transaction_CreateIndex{}
	d.next.Indexes = slices.DeleteFunc(d.next.Indexes, func(p *tablepb.IndexSegment) bool {
		removed := hasSegment(op.Remove, storedUUID(p))
		if removed {
			change.Removed = append(change.Removed, p)
		}
		return removed
	})
	for i, s := range op.Add {
		s.Fragments, s.TableVersion = claims[i], cmp.Or(s.TableVersion, d.read.Version())
		if s.CreatedAt.IsZero() {
			s.CreatedAt = time.Now()
		}
		stored, err := encodeSegment(s)
		if err != nil {
			return err
		}
		change.Added = append(change.Added, stored)
	}
	d.next.Indexes = append(d.next.Indexes, change.Added...)
	d.next.Transaction.Operation = &tablepb.Transaction_CreateIndex_{CreateIndex: change}
	if !slices.ContainsFunc(d.next.Indexes, mayHoldAddresses) {
		d.next.Manifest.WriterFlags &^= manifest.FlagAddressIndexes
	} else if d.latest.HasStableRowIDs() && slices.ContainsFunc(change.Added, misleadsLance14) {
		d.next.Manifest.WriterFlags |= manifest.FlagAddressIndexes
	}
	return nil
}

// lastRowIDVersion has, for each of Lance's kinds, the last index version that
// is known to hold stable row ids rather than addresses.
var lastRowIDVersion = map[string]int32{
	"BTreeIndexDetails": 0, "BitmapIndexDetails": 0, "NGramIndexDetails": 0, "LabelListIndexDetails": 1,
	"InvertedIndexDetails": 3, "VectorIndexDetails": 3, jsonDetails: 0,
}

const jsonDetails = "JsonIndexDetails"

// lastRowIDVersionOf looks a segment's kind up. A JSON index holds row ids only
// if the index inside it can.
func lastRowIDVersionOf(s IndexSegment) (last int32, known bool) {
	last, known = lastRowIDVersion[s.DetailsName()]
	if s.DetailsName() == jsonDetails && s.IndexVersion <= last {
		var details indexpb.JsonDetails
		_ = proto.Unmarshal(s.Details, &details) // damaged details name no kind
		_, known = lastRowIDVersion[IndexSegment{DetailsURL: details.Inner.GetUrl()}.DetailsName()]
	}
	return last, known
}

func mayHoldAddresses(p *tablepb.IndexSegment) bool {
	last, known := lastRowIDVersionOf(kindOf(p))
	return !strings.HasPrefix(p.Name, systemPrefix) && (!known || p.GetIndexVersion() > last)
}

// misleadsLance14 reports whether a compaction by that release would take the
// segment's addresses for row ids, and leave it pointing at the wrong rows. It
// knows BTREE's addresses, and those of kinds that never held row ids.
func misleadsLance14(p *tablepb.IndexSegment) bool {
	last, heldRowIDs := lastRowIDVersionOf(kindOf(p))
	return heldRowIDs && p.GetIndexVersion() > last && kindOf(p).DetailsName() != "BTreeIndexDetails"
}

// kindOf returns only what tells a segment's kind and version.
func kindOf(p *tablepb.IndexSegment) IndexSegment {
	return IndexSegment{DetailsURL: p.Details.GetUrl(), Details: p.Details.GetValue(), IndexVersion: p.GetIndexVersion()}
}

// landed reports whether the added segments have all come in since the version read.
func (op CreateIndex) landed(d *draft) bool {
	return len(op.Add) > 0 && !slices.ContainsFunc(op.Add, func(s IndexSegment) bool {
		return d.read.hasSegment(s) || !d.latest.hasSegment(s)
	})
}
