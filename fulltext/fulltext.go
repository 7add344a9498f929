// Package fulltext builds, merges and checks Lance's INVERTED index.
package fulltext
