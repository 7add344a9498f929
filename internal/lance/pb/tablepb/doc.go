// Package tablepb holds a table's manifests, transactions and row ids.
package tablepb
