package buildindex

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// settings holds the flags that the kinds of index declare. It is the Params of
// whatever type --type names, or the index has.
type settings struct {
	values map[string]any
	// usedBy has the types that use each.
	usedBy map[string][]string
}

func (settings) IndexType() string              { return "" }
func (s settings) MarshalJSON() ([]byte, error) { return json.Marshal(s.values) }

// paramsOf returns each setting of some kinds once, and the kinds that use it.
func paramsOf(kinds []indexkind.Kind) (params []indexkind.Param, usedBy map[string][]string) {
	usedBy = map[string][]string{}
	for _, kind := range kinds {
		for _, param := range indexkind.Describe(kind) {
			if usedBy[param.Name] = append(usedBy[param.Name], indexkind.Name(kind)); len(usedBy[param.Name]) == 1 {
				params = append(params, param)
			}
		}
	}
	return params, usedBy
}

func helpOf(param indexkind.Param, usedBy []string) string {
	help := abbreviate(usedBy) + ": " + param.Help
	if !reflect.ValueOf(param.Default).IsZero() {
		help += fmt.Sprintf(" (default %v)", reflect.Indirect(reflect.ValueOf(param.Default)))
	}
	return help
}

// abbreviate writes a whole family of types by its prefix, such as ivf_hnsw_*.
func abbreviate(types []string) string {
	for i, char := range types[0] {
		prefix := types[0][:i+1]
		family := slices.DeleteFunc(registry.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		if char == '_' && len(types) > 1 && slices.Equal(family, types) {
			return prefix + "*"
		}
	}
	return strings.Join(types, ", ")
}

// settingFlags defines a flag for each setting of some kinds.
func settingFlags(c *cli.Call, kinds []indexkind.Kind) settings {
	params, usedBy := paramsOf(kinds)
	s := settings{map[string]any{}, usedBy}
	for _, param := range params {
		help := helpOf(param, usedBy[param.Name])
		switch param.Default.(type) {
		case int:
			n := new(int)
			c.Flags.Var(cli.Count(n), param.Name, help)
			s.values[param.Name] = n
		case uint64:
			n := new(uint64)
			c.Flags.Var(cli.Number(n), param.Name, help)
			s.values[param.Name] = n
		case string:
			text := new(string)
			c.Flags.Var(cli.Text(text, param.Value), param.Name, help)
			s.values[param.Name] = text
		case float64:
			x := new(float64)
			c.Flags.Var(cli.Positive(x), param.Name, help)
			s.values[param.Name] = x
		case *bool:
			given := new(*bool)
			c.Flags.BoolFunc(param.Name, help, func(text string) error {
				value, err := strconv.ParseBool(text)
				*given = &value
				return err
			})
			s.values[param.Name] = given
		case *int:
			limit := new(*int)
			c.Flags.Var(cli.Limit(limit), param.Name, help)
			s.values[param.Name] = limit
		case []string:
			words := new([]string)
			c.Flags.Var(cli.Words(words, param.Value), param.Name, help)
			s.values[param.Name] = words
		default:
			panic(fmt.Sprintf("there is no flag for a setting of type %T", param.Default))
		}
		if param.IsPath() {
			c.OfferPaths(param.Name)
		} else if len(param.Choices) > 0 {
			c.Offer(param.Name, param.Choices...)
		}
	}
	return s
}

// noteIgnored tells of the flags that were given for another type of index.
func (s settings) noteIgnored(c *cli.Call, kind string) {
	named, err := registry.Named(kind)
	if err != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		given := !reflect.ValueOf(s.values[name]).Elem().IsZero()
		if users := s.usedBy[name]; given && !slices.Contains(users, indexkind.Name(named)) {
			c.Note(fmt.Sprintf("--%s is a setting of %s, not of %s", name, strings.Join(users, ", "), kind))
		}
	}
}

// warnOfLostSettings names the settings of a replaced index that went back to their
// defaults unasked: without its positions, say, phrase queries fail. A kind that trains
// is left out, since its defaults follow the data.
func warnOfLostSettings(ctx context.Context, c *cli.Call, before *lance.Table, s index.Summary, now indexkind.Settings) []string {
	kind, _ := registry.Named(s.Type) // which the plan has checked
	segments, err := indexmeta.Existing(ctx, before, s.Name)
	if _, trains := kind.(indexkind.Trainer); trains || err != nil {
		return nil
	}
	column, _ := before.ColumnByID(segments[0].FieldIDs[0])
	_, specs, err := indexmeta.Stored(ctx, before, kind, column, segments[:1])
	if err != nil { // it was of another type, or damaged
		return nil
	}
	lost := indexkind.Settings{}
	for _, param := range indexkind.Describe(kind) {
		old, had := specs[0].Settings[param.Name]
		if had && !param.Tuning && !c.Flags.Changed(param.Name) && !bytes.Equal(old, now[param.Name]) {
			lost[param.Name] = old
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the index that was replaced had other settings; to keep them, build %q again with %s", s.Name, asFlags(s.Type, lost))}
}

// asFlags writes settings as the flags that would give them.
func asFlags(kind string, settings indexkind.Settings) string {
	var flags []string
	named, _ := registry.Named(kind) // which a plan has checked
	for _, param := range indexkind.Describe(named) {
		value, ok := settings[param.Name]
		if !ok {
			continue
		}
		between, text := " ", cmp.Or(settings.Text(param.Name), string(value))
		switch words := []string(nil); param.Default.(type) {
		case *bool:
			between = "="
		case []string:
			_ = json.Unmarshal(value, &words) // which Params wrote
			text = strings.Join(words, ",")
		}
		flags = append(flags, "--"+param.Name+between+printable.ShellWord(text))
	}
	return strings.Join(flags, " ")
}
