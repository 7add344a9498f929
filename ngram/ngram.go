// Package ngram builds, merges and checks Lance's NGRAM index.
package ngram
