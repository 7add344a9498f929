// Command mergecolumns joins new columns into a Lance table, or updates existing
// ones. It is `lancebeam mergecolumns` under its own name.
package main

import "github.com/lancebeam/lancebeam/internal/cli/mergecolumns"

func main() { mergecolumns.Program.Main() }
