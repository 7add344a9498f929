// Package jsonindex builds, merges and checks Lance's JSON index.
//
// A segment is that of a BTREE, a BITMAP or a ZONEMAP over the values at one path
// of a JSON column. All have one type, and a document without the path counts as
// a null. The details hold the path, the type, and the inner index's details and version.
//
// Version 1 holds row addresses on a table with stable row ids. Version 0 is
// taken to hold row ids there, whatever the inner index does.
package jsonindex

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// Params are the settings of a JSON index, for index.Options. Zero asks for the default.
type Params struct {
	// Path leads to the values. Filters use the index only if it is a top-level key, such as "n".
	Path string `json:"path,omitempty" value:"KEY" help:"the top-level JSON key to index, such as user_id"`
	// TargetIndexType is the index of the values: btree, bitmap or zonemap.
	TargetIndexType string `json:"target_index_type,omitempty" value:"TYPE" choices:"btree,bitmap,zonemap" help:"the type of index for the values: btree, bitmap or zonemap"`
	// TargetIndexParameters are the settings of --target_index_type, as a JSON object.
	TargetIndexParameters string `json:"target_index_parameters,omitempty" value:"JSON" help:"the settings of --target_index_type, as a JSON object"`
	// TargetDataType is Boolean, Int64, Float64 or Utf8. By default the table's first values decide.
	TargetDataType string `json:"target_data_type,omitempty" value:"TYPE" choices:"Boolean,Int64,Float64,Utf8" help:"the type of the values: Int64, Float64, Utf8 or Boolean (default: that of the first value in the table)"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns "json".
func (Params) IndexType() string { return "json" }

func init() { indexkind.Register(kind{}) }

type kind struct{}

func (kind) Params() indexkind.Params { return Params{TargetIndexType: innerTypes[0]} }

// addressesSince is the first release that writes version 1, and that compares a
// filter's type with the index's.
const addressesSince = 15

var traits = indexkind.Traits{
	Rank: 9, Details: "JsonIndexDetails", Serves: indexkind.Paths,
	Versions:    []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, Since: addressesSince, StableOnly: true}},
	EntryPerRow: true, OldEntriesMatch: true,
}

func (kind) Traits() indexkind.Traits { return traits }

func (kind) Owns(segment lance.IndexSegment) bool {
	_, _, inner := unwrap(segment)
	return inner != nil
}

func (kind) Path(segment lance.IndexSegment) string {
	details, _, _ := unwrap(segment)
	return details.GetPath()
}

func (kind) Prepare(ctx context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	if id := target.Type.ID(); id != arrow.LARGE_BINARY && id != arrow.BINARY {
		return fmt.Errorf("type %s is not supported: it takes a JSON column, such as pyarrow's json_()", target.Type)
	}
	p := settingsOf(*spec)
	in, err := innerOf(p)
	if err != nil {
		return err
	}
	if err := in.checkIDs(*spec, target.Table); err != nil {
		return err
	}
	if !spec.Adopted {
		// Version 0 gets the inner version that every release reads.
		outer, _ := traits.Version(spec.IndexVersion)
		in.version = in.kind.Traits().VersionFor(outer.Since, true).Number
	}
	if !target.OnlyImports || !spec.Adopted {
		if p.Path == "" {
			return errclass.Usagef("give --path, the key whose values are to be indexed")
		}
		path, err := jsonb.ParsePath(p.Path)
		if err != nil {
			return errclass.Usagef("%w", err)
		}
		if in.values.arrow == nil {
			if in.values, err = inferType(ctx, target, path); err != nil {
				return fmt.Errorf("path %q: %w", p.Path, err)
			}
		}
	}
	inner := in.spec(*spec)
	target.Type = in.values.arrow
	if err := in.kind.Prepare(ctx, &inner, target); err != nil {
		return err
	}
	in.settings, spec.BlockRows, spec.BlockAlign = inner.Settings, inner.BlockRows, inner.BlockAlign
	spec.Settings = in.outerSettings()
	return nil
}

// checkIDs refuses what stock Lance mishandles in version 0 on a table with stable row ids.
func (in inner) checkIDs(spec indexkind.Spec, table *lance.Table) error {
	name := indexkind.Name(in.kind)
	switch {
	case !table.HasStableRowIDs() || spec.IndexVersion > 0:
	case !in.kind.Traits().StoresRowIDs(0):
		return fmt.Errorf("with stable row ids, a JSON index of type %s loses rows unless it is built for Lance %d: "+
			"build it anew with --lance_version %[2]d or --target_index_type bitmap", name, addressesSince)
	case name == "btree" && !spec.Adopted:
		return errors.New("with stable row ids, Lance 14 cannot maintain a JSON index of type btree: give --lance_version 15 or --target_index_type bitmap")
	}
	return nil
}

func (kind) Adopt(ctx context.Context, spec *indexkind.Spec, segment indexkind.Stored) error {
	in, stored, err := open(ctx, segment)
	if err != nil {
		return err
	}
	asked := settingsOf(*spec)
	if asked.TargetIndexType == "" {
		asked.TargetIndexType = indexkind.Name(in.kind)
	}
	wanted, err := innerOf(asked)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("a %s of %s values at path %q", indexkind.Name(in.kind), in.values.name, in.path)
	if wanted.kind != in.kind || wanted.path != "" && wanted.path != in.path || wanted.values.arrow != nil && wanted.values.name != in.values.name {
		return fmt.Errorf("it has %s: rebuild the whole index to change that", key)
	}
	inner := indexkind.Spec{Settings: wanted.settings, IndexVersion: stored.IndexVersion, Adopted: true}
	if err := in.kind.Adopt(ctx, &inner, stored); err != nil {
		return err
	}
	in.settings = inner.Settings
	spec.Settings, spec.MergeKey = in.outerSettings(), inner.MergeKey
	// Lance 15 does not use an index whose segments differ in the inner version.
	spec.IndexKey = fmt.Sprintf("%s (version %d, %s)", key, in.version, inner.IndexKey)
	return nil
}
