package indexjob

import (
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/index/descriptor"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// described gives an [index.Segment] the methods that are not public.
type described = descriptor.Segment[index.File]

func describe(table *lance.Table, segment lance.IndexSegment) index.Segment {
	return index.Segment(descriptor.Describe[index.File](table, segment))
}
