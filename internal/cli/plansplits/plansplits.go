// Package plansplits is the command that divides a filtered scan of a Lance table into splits, and
// reads them.
package plansplits

import "github.com/lancebeam/lancebeam/internal/cli"

// Program is lancebeam plansplits.
var Program = cli.Program{Name: "plansplits", Commands: []cli.Command{planCommand, readCommand}}
