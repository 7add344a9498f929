// Command buildindex builds, merges, commits, lists, checks and drops the
// indexes of a Lance table. It is `lancebeam buildindex` under its own name.
package main

import "github.com/lancebeam/lancebeam/internal/cli/buildindex"

func main() { buildindex.Program.Main() }
