// Package version holds the release number.
package version

// Number is what the commands report, and what a commit records as its writer's version.
const Number = "0.2.0"
