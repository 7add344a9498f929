package store

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// baseScope begins the name of an option that is for one of a table's base paths.
var baseScope = regexp.MustCompile(`^base_\d+\.`)

// ForBase returns the options of the base path with the given id, of the table at p.
// Each base_<id>.<name> takes the place of <name>, under any of its aliases.
func (p Path) ForBase(id uint32) map[string]string {
	options := p.access()
	if options[namespaceOption] != "" {
		options = overridden(options, map[string]string{baseOption: fmt.Sprint(id)})
	}
	all := withSecrets(options)
	if own := ofBase(all, fmt.Sprint(id)); len(own) > 0 && !forgotten(options) {
		return overridden(all, own)
	}
	return options
}

func ofBase(options map[string]string, id string) map[string]string {
	own := map[string]string{}
	for name, value := range options {
		if name, ok := strings.CutPrefix(name, "base_"+id+"."); ok {
			own[name] = value
		}
	}
	return own
}

// overridden returns both sets of options, without those of the first that the second
// has under any name.
func overridden(first, second map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, first)
	for name := range second {
		maps.DeleteFunc(all, func(shared, _ string) bool {
			return strings.EqualFold(shared, name) || slices.ContainsFunc(allOptions, func(o option) bool {
				return !o.isFamily() && o.matches(shared) && o.matches(name)
			})
		})
	}
	maps.Copy(all, second)
	return all
}
