package v21

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// estimate adds to a page's extent what its description says about decoded sizes.
func estimate(p column.Page, layout *enc21pb.Layout, t arrow.DataType) column.Extent {
	e := p.Extent()
	values, content := p.Rows.Len(), float64(e.Bytes)
	switch kind := layout.GetKind().(type) {
	case *enc21pb.Layout_MiniBlock:
		m := kind.MiniBlock
		values, content = int64(min(m.GetItems(), collect.MaxCount)), content*expansion(m.GetValues())
		if m.GetDictionarySize() > 0 && len(p.Buffers) > dictionaryBuffer {
			each := float64(p.Buffers[dictionaryBuffer].Size) * expansion(m.Dictionary) / float64(m.DictionarySize)
			content = each * float64(values)
		}
	case *enc21pb.Layout_FullZip:
		values, content = int64(kind.FullZip.GetVisibleItems()), content*expansion(kind.FullZip.GetValues())
	case *enc21pb.Layout_Constant:
		if content = 0; len(p.Buffers)%2 == 1 {
			content = float64(p.Buffers[0].Size) * float64(values)
		}
	}
	e.DecodedBytes = column.DecodedSize(t, values, content)
	return e
}

// expansion is the typical ratio of decoded to stored text.
func expansion(c *enc21pb.Codec) float64 {
	switch c.GetKind().(type) {
	case *enc21pb.Codec_Fsst:
		return 2
	case *enc21pb.Codec_Compressed:
		return 3
	}
	return 1
}
