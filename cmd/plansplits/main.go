// Command plansplits divides a filtered scan of a Lance table into splits, and
// reads them.
package main

import "github.com/lancebeam/lancebeam/internal/cli"

func main() {
	cli.Program{Name: "plansplits", Commands: []cli.Command{planCommand, readCommand}}.Main()
}
