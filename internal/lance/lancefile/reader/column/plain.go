package column

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
)

// Plain is a buffer of fixed-width values, stored just as Arrow holds them.
type Plain struct {
	Source *fetch.Source
	Buffer fetch.Span
	// Bits is 1 or a multiple of 8.
	Bits int
}

// Read appends the values in the ranges, which may overlap, to out.
func (p Plain) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) (err error) {
	if p.Bits != 1 && (p.Bits <= 0 || p.Bits%8 != 0) {
		return fmt.Errorf("plain values of %d bits are not supported", p.Bits)
	}
	spans := make([]fetch.Span, len(ranges))
	for i, r := range ranges {
		from, to := collect.Times(int(r.Start), p.Bits), collect.Times(int(r.End), p.Bits)
		if spans[i], err = p.Buffer.Slice(int64(from/8), int64(to+7)/8); err != nil {
			return err
		}
	}
	if p.Bits > 1 {
		return p.Source.Into(ctx, out.Extend(Count(ranges), p.Bits/8), spans)
	}
	return p.Source.Each(ctx, spans, func(i int, bitmap []byte) error {
		out.AppendBits(bitmap, int(ranges[i].Start%8), int(ranges[i].Len()))
		return nil
	})
}
