// Package filepb holds the container of a Lance file, and the schema that files and tables share.
package filepb
