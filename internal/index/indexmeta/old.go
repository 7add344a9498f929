package indexmeta

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// vectorFile is in every vector index, and does not tell which kind.
const vectorFile = "index.idx"

// detailsByFile tells a segment's kind from a file that only that kind has.
var detailsByFile = map[string]string{
	"page_lookup.lance":        "/lance.table.BTreeIndexDetails",
	"bitmap_page_lookup.lance": "/lance.table.BitmapIndexDetails",
}

// Complete fills in what old releases of Lance did not record of a segment: its
// files and, as stock Lance does, the kind that they show.
func Complete(ctx context.Context, table *lance.Table, segment *lance.IndexSegment) error {
	if len(segment.Files) == 0 {
		folder, err := indexkind.Folder(table, *segment)
		if err != nil {
			return err
		}
		found, err := folder.List(ctx)
		if err != nil {
			return err
		}
		for _, file := range found {
			segment.Files = append(segment.Files, lance.IndexFile{Name: file.Name, Size: file.Size})
		}
	}
	if segment.DetailsURL != "" || len(segment.FieldIDs) != 1 {
		return nil
	}
	// An index of a list's labels has a bitmap's file too.
	if column, ok := table.ColumnByID(segment.FieldIDs[0]); !ok || !hasKeys(column) {
		return nil
	}
	for _, file := range segment.Files {
		if url, ok := detailsByFile[file.Name]; ok {
			segment.DetailsURL = url
		}
	}
	return nil
}

func hasKeys(column lance.Column) bool {
	_, err := sortkey.For(column.Field.Type)
	return err == nil
}

// Unlabelled returns the UUIDs of the segments whose kind the table does not
// record. No new segment can be committed beside one.
func Unlabelled(ctx context.Context, table *lance.Table) (uuids []string, _ error) {
	segments, err := table.Indexes(ctx)
	for _, segment := range segments {
		if segment.DetailsURL == "" {
			uuids = append(uuids, segment.UUID)
		}
	}
	return uuids, err
}
