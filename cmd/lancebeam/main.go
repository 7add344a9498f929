// Command lancebeam maintains Lance tables. Called through a link that has the name
// of one of its commands, it is that command.
package main

import (
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/cli/buildindex"
	"github.com/lancebeam/lancebeam/internal/cli/cleanup"
	"github.com/lancebeam/lancebeam/internal/cli/compact"
	"github.com/lancebeam/lancebeam/internal/cli/load"
	"github.com/lancebeam/lancebeam/internal/cli/maintain"
	"github.com/lancebeam/lancebeam/internal/cli/mergecolumns"
	"github.com/lancebeam/lancebeam/internal/cli/plansplits"
	"github.com/lancebeam/lancebeam/internal/cli/status"
)

func main() {
	cli.Main(status.Program, maintain.Program, compact.Program, cleanup.Program, buildindex.Program, plansplits.Program, mergecolumns.Program, load.Program)
}
