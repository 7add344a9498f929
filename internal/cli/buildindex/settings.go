package buildindex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/printable"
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
	help := strings.Join(usedBy, ", ") + ": " + param.Help
	if !reflect.ValueOf(param.Default).IsZero() {
		help += fmt.Sprintf(" (default %v)", reflect.Indirect(reflect.ValueOf(param.Default)))
	}
	return help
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
