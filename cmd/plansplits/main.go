// Command plansplits divides a filtered scan of a Lance table into splits, and
// reads them. It is `lancebeam plansplits` under its own name.
package main

import "github.com/lancebeam/lancebeam/internal/cli/plansplits"

func main() { plansplits.Program.Main() }
