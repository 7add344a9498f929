// Package dotted reads and writes paths such as address.city, in which a name that
// has a dot goes between backquotes.
package dotted

import (
	"regexp"
	"strings"
)

var firstName = regexp.MustCompile("^(?:`((?:[^`]|``)*)`|([^.`]+))(\\.|$)")

// Split returns the names in a path, or nil if it is malformed.
func Split(path string) []string {
	var names []string
	for {
		match := firstName.FindStringSubmatch(path)
		if match == nil {
			return nil
		}
		names = append(names, strings.ReplaceAll(match[1], "``", "`")+match[2])
		if match[3] == "" {
			return names
		}
		path = path[len(match[0]):]
	}
}

// Join undoes [Split].
func Join(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		if quoted[i] = name; name == "" || strings.ContainsAny(name, ".`") {
			quoted[i] = "`" + strings.ReplaceAll(name, "`", "``") + "`"
		}
	}
	return strings.Join(quoted, ".")
}
