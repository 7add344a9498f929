package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/version"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

const (
	// NewestRelease is the major number of the newest Lance that the tests run against.
	NewestRelease = 15

	stockLibrary = "lance"
	// ourLibrary must not be "lance", or stock Lance would take us for one of its
	// own old releases and try to repair the table.
	ourLibrary = "lancebeam"
	// buildPrefix marks the release that our signature carries along.
	buildPrefix = "lance."
)

// Release is a release of stock Lance, such as "15.0.0". Empty means unknown.
type Release string

// ReleaseOf returns the last release of stock Lance that wrote a table, as far
// as this one manifest tells.
func ReleaseOf(m *tablepb.Manifest) Release {
	w := m.GetWriter()
	if w.GetLibrary() == stockLibrary {
		return Release(w.Version)
	}
	if release, ok := strings.CutPrefix(w.GetBuild(), buildPrefix); ok && w.Library == ourLibrary {
		return Release(release)
	}
	return ""
}

// Signature returns the writer of a version that we commit on top of previous.
// It keeps the last stock release, which decides the index versions to write.
func Signature(previous *tablepb.Manifest) *tablepb.Writer {
	w := &tablepb.Writer{Library: ourLibrary, Version: version.Number}
	if release := ReleaseOf(previous); release != "" {
		w.Build = new(buildPrefix + string(release))
	}
	return w
}

// Major returns the release's first number, if it has one.
func (r Release) Major() (major int, ok bool) {
	first, _, _ := strings.Cut(string(r), ".")
	major, err := strconv.Atoi(first)
	return major, err == nil && major >= 0
}

// Advice ends a message about something that the release wrote and we do not
// support. otherwise is what the user can do besides upgrading.
func (r Release) Advice(otherwise string) string {
	writer := "an unknown release of Lance"
	if r != "" {
		writer = "Lance " + string(r)
	}
	return fmt.Sprintf("%s wrote it, and lancebeam %s is tested up to Lance %d. Upgrade lancebeam, or %s",
		writer, version.Number, NewestRelease, otherwise)
}
