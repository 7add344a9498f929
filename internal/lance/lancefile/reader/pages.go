package reader

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// Pages returns the descriptions of each column's pages, and the offset at which
// the last of them ends. It returns nil unless the pages alone hold all values, so
// that they can be copied into another file.
func (f *File) Pages() (columns []*filepb.Column, end int64, _ error) {
	c, isContainer := f.format.(*container)
	if !isContainer || len(f.globals) > 1 {
		return nil, 0, nil
	}
	for i, entry := range c.columns {
		pages, err := c.pages(int32(i))
		if err != nil {
			return nil, 0, fmt.Errorf("%s, column %d: %w", f.name, i, err)
		}
		for _, page := range pages {
			for _, buffer := range page.Buffers {
				end = max(end, buffer.Offset+buffer.Size)
			}
		}
		data, _ := c.source.Kept(entry.offset, entry.size) // which c.pages has checked
		stored := &filepb.Column{}
		if err := proto.Unmarshal(data, stored); err != nil || len(stored.BufferOffsets) > 0 {
			return nil, 0, err
		}
		stored.Pages = slices.DeleteFunc(stored.Pages, func(p *filepb.Page) bool { return p.Rows == 0 })
		columns = append(columns, stored)
	}
	return columns, end, nil
}
