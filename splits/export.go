package splits

// ExportOptions says where and how splits are written to files, one each, by
// transforms.PrepareExport or pipelines.ExportSplits.
type ExportOptions struct {
	// Folder is a path or URI.
	Folder string
	// Format is table, csv, jsonl, arrow or parquet.
	Format string
	// ForSpreadsheet makes CSV in which no text can be taken for a formula.
	ForSpreadsheet bool
	// BlobBytes writes each blob's bytes, and not the descriptor that says where they are.
	BlobBytes bool
	// StorageOptions are for the folder, and are added to each split's own. Without
	// any, a folder in the table's bucket has the table's.
	StorageOptions map[string]string

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// ExportSummary is what an export wrote.
type ExportSummary struct {
	Folder string `json:"folder"`
	// Files has a name for each split, in order.
	Files []string `json:"files"`
	Bytes int64    `json:"bytes"`
	// Reused counts the files that an earlier run had finished.
	Reused int `json:"reused"`
}
