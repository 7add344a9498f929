// Package indexpb holds the details of index segments, and a vector index's model.
package indexpb
