package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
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

// settingFlags defines a flag for each setting of some kinds. Kinds that share a name share its flag.
func settingFlags(c *cli.Call, kinds []indexkind.Kind) settings {
	s := settings{map[string]any{}, map[string][]string{}}
	var params []indexkind.Param
	for _, kind := range kinds {
		for _, param := range indexkind.Describe(kind) {
			if s.usedBy[param.Name] = append(s.usedBy[param.Name], indexkind.Name(kind)); len(s.usedBy[param.Name]) == 1 {
				params = append(params, param)
			}
		}
	}
	for _, param := range params {
		help := strings.Join(s.usedBy[param.Name], ", ") + ": " + param.Help
		if !reflect.ValueOf(param.Default).IsZero() {
			help += fmt.Sprintf(" (default %v)", param.Default)
		}
		switch param.Default.(type) {
		case int:
			n := new(int)
			c.Flags.Var(cli.Count(n), param.Name, help)
			s.values[param.Name] = n
		case uint64:
			s.values[param.Name] = c.Flags.Uint64(param.Name, 0, help+", as a number `N`")
		case string:
			text := new(string)
			c.Flags.Var(cli.Text(text, param.Value), param.Name, help)
			s.values[param.Name] = text
		default:
			panic(fmt.Sprintf("there is no flag for a setting of type %T", param.Default))
		}
		if len(param.Choices) > 0 {
			c.Offer(param.Name, param.Choices...)
		}
	}
	return s
}

// noteIgnored tells of the flags that were given for another type of index.
func (s settings) noteIgnored(c *cli.Call, kind string) {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		given := !reflect.ValueOf(s.values[name]).Elem().IsZero()
		if users := s.usedBy[name]; given && kind != "" && !slices.Contains(users, strings.ToLower(kind)) {
			c.Note(fmt.Sprintf("--%s is a setting of %s, not of %s", name, strings.Join(users, ", "), kind))
		}
	}
}

// asFlags writes settings as the flags that would give them.
func asFlags(kind string, settings indexkind.Settings) string {
	var flags []string
	named, _ := registry.Named(kind) // which a plan has checked
	for _, param := range indexkind.Describe(named) {
		if value, ok := settings[param.Name]; ok {
			flags = append(flags, "--"+param.Name+" "+cmp.Or(settings.Text(param.Name), string(value)))
		}
	}
	return strings.Join(flags, " ")
}
