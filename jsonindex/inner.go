package jsonindex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

// innerTypes can hold the values. The first is the default.
var innerTypes = []string{"btree", "bitmap", "zonemap"}

// inner is the index of the values.
type inner struct {
	path     string
	kind     indexkind.Kind
	version  int32
	settings indexkind.Settings
	// values is zero until it is given or inferred.
	values valueType
}

// settings are the Params as a spec holds them, with the inner index's version.
type settings struct {
	Params
	TargetIndexVersion int32 `json:"target_index_version,omitempty"`
}

func settingsOf(spec indexkind.Spec) settings { return indexkind.ParamsOf[settings](spec.Settings) }

func findKind(wanted func(indexkind.Kind) bool) indexkind.Kind {
	for _, kind := range indexkind.Registered() {
		if slices.Contains(innerTypes, indexkind.Name(kind)) && wanted(kind) {
			return kind
		}
	}
	return nil
}

func innerOf(p settings) (in inner, err error) {
	name := cmp.Or(p.TargetIndexType, innerTypes[0])
	in = inner{path: p.Path, version: p.TargetIndexVersion}
	in.kind = findKind(func(k indexkind.Kind) bool { return strings.EqualFold(indexkind.Name(k), name) })
	if in.kind == nil {
		return in, errclass.Usagef("the target index type %q is not supported: the types are %s", name, strings.Join(innerTypes, ", "))
	}
	in.values = findType(func(t valueType) bool { return strings.EqualFold(t.name, p.TargetDataType) })
	if in.values.arrow == nil && p.TargetDataType != "" {
		return in, errclass.Usagef("the target data type %q is not supported: the types are Boolean, Int64, Float64, Utf8", p.TargetDataType)
	}
	in.settings, err = parseSettings(in.kind, cmp.Or(p.TargetIndexParameters, "{}"))
	return in, err
}

func parseSettings(kind indexkind.Kind, text string) (indexkind.Settings, error) {
	var given indexkind.Settings
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return nil, errclass.Usagef("the target index parameters must be a JSON object, not %s", text)
	}
	// That is pylance's name for the size of a BTREE's pages.
	if size, ok := given["zone_size"]; ok && indexkind.Name(kind) == "btree" {
		given["page_size"] = size
		delete(given, "zone_size")
	}
	for name := range given {
		if !slices.ContainsFunc(indexkind.Describe(kind), func(p indexkind.Param) bool { return p.Name == name }) {
			return nil, errclass.Usagef("a %s has no setting %q", indexkind.Name(kind), name)
		}
	}
	return indexkind.NewSettings(kind, given)
}

// outerSettings undoes innerOf.
func (in inner) outerSettings() indexkind.Settings {
	p := Params{Path: in.path, TargetIndexType: indexkind.Name(in.kind), TargetDataType: in.values.name}
	if len(in.settings) > 0 {
		p.TargetIndexParameters = string(indexkind.Encode(in.settings))
	}
	return indexkind.SettingsOf(settings{p, in.version})
}

func (in inner) spec(outer indexkind.Spec) indexkind.Spec {
	outer.Settings, outer.IndexVersion = in.settings, in.version
	return outer
}

// enter returns the inner index of a prepared spec, and what its steps work with.
func enter(env indexkind.Env) (inner, indexkind.Env, error) {
	in, err := innerOf(settingsOf(env.Spec))
	if err == nil {
		env.Spec, env.Type = in.spec(env.Spec), in.values.arrow
	}
	return in, env, err
}

// unwrap returns a segment's details, and the segment as its inner kind sees it.
// The kind is nil if the segment is not a JSON index that can be read.
func unwrap(segment lance.IndexSegment) (*indexpb.JsonDetails, lance.IndexSegment, indexkind.Kind) {
	details := new(indexpb.JsonDetails)
	if segment.DetailsName() != traits.Details || proto.Unmarshal(segment.Details, details) != nil {
		return nil, segment, nil
	}
	segment.DetailsURL, segment.Details = details.Inner.GetUrl(), details.Inner.GetDetails()
	segment.IndexVersion = int32(details.GetInnerVersion())
	return details, segment, findKind(func(k indexkind.Kind) bool {
		_, known := k.Traits().Version(segment.IndexVersion)
		return known && k.Owns(segment)
	})
}

func (in inner) wrap(out indexkind.Output) (_ indexkind.Output, err error) {
	out.Details, err = proto.Marshal(&indexpb.JsonDetails{
		Path: in.path, Inner: &indexpb.JsonDetails_Inner{Url: out.DetailsURL, Details: out.Details},
		ValueType: in.values.stored, InnerVersion: new(uint32(in.version)),
	})
	out.DetailsURL = "/lance.index.pb." + traits.Details
	return out, err
}

// open returns the inner index of an existing segment, without its settings.
func open(ctx context.Context, segment indexkind.Stored) (in inner, _ indexkind.Stored, _ error) {
	var details *indexpb.JsonDetails
	if details, segment.IndexSegment, in.kind = unwrap(segment.IndexSegment); in.kind == nil {
		return in, segment, errors.New("its details are not those of a JSON index that is supported")
	}
	if segment.Table.HasStableRowIDs() && segment.HoldsRowIDs != in.kind.Traits().StoresRowIDs(segment.IndexVersion) {
		return in, segment, fmt.Errorf("stock Lance loses rows through this version of a JSON index of type %s on a table with stable row ids: "+
			"build it again without --incremental", indexkind.Name(in.kind))
	}
	in.path, in.version = details.Path, segment.IndexVersion
	in.values = findType(func(t valueType) bool { return t.stored == details.ValueType })
	// Before Lance 15 only the files say, each of which starts with a column of values.
	if details.ValueType == indexpb.JsonDetails_UNKNOWN && len(segment.Files) > 0 {
		file, err := segment.Open(ctx, segment.Files[0].Name)
		if err != nil {
			return in, segment, err
		}
		defer file.Close()
		fields := file.Schema().Fields
		in.values = findType(func(t valueType) bool { return len(fields) > 0 && arrow.TypeEqual(t.arrow, fields[0].Type) })
	}
	if in.values.arrow == nil {
		return in, segment, errors.New("its values are not booleans, numbers or strings, so no filter can use it")
	}
	return in, segment, nil
}
