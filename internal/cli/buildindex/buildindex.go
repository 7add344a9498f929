// Package buildindex is the command that builds, merges, commits, lists, checks and drops the
// indexes of a Lance table.
package buildindex

import "github.com/lancebeam/lancebeam/internal/cli"

// Program is lancebeam buildindex.
var Program = cli.Program{Name: "buildindex", Commands: []cli.Command{
	buildCommand, mergeCommand, commitCommand, trainCommand, listCommand, dropCommand, verifyCommand, cleanCommand,
}}
