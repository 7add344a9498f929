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

// ForBase returns the options of the base path with the given id. Each
// base_<id>.<name> takes the place of <name>, under any of its aliases.
func ForBase(options map[string]string, id uint32) map[string]string {
	all, own := withSecrets(options), map[string]string{}
	for name, value := range all {
		if name, ok := strings.CutPrefix(name, fmt.Sprintf("base_%d.", id)); ok {
			own[name] = value
		}
	}
	if len(own) == 0 || forgotten(options) {
		return options
	}
	for name := range own {
		maps.DeleteFunc(all, func(shared, _ string) bool {
			return strings.EqualFold(shared, name) || slices.ContainsFunc(allOptions, func(o option) bool {
				return !o.isFamily() && o.matches(shared) && o.matches(name)
			})
		})
	}
	maps.Copy(all, own)
	return all
}
