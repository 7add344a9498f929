// Command buildindex builds, merges, commits, lists, checks and drops the
// indexes of a Lance table.
package main

import "github.com/lancebeam/lancebeam/internal/cli"

func main() {
	cli.Program{Name: "buildindex", Commands: []cli.Command{
		buildCommand, mergeCommand, commitCommand, trainCommand, listCommand, dropCommand, verifyCommand, cleanCommand,
	}}.Main()
}
