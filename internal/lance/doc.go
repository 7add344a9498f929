// Package lance reads, writes and commits to Lance tables. Package lanceio is its
// public face, and explains fragments, addresses and row ids. A *lanceio.Table
// converts to a *[Table] and back.
//
// [Table.Commit] is the one way in which a table changes.
package lance
