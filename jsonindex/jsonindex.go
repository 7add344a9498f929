// Package jsonindex builds, merges and checks Lance's JSON index.
package jsonindex
