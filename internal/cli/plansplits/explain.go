package plansplits

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

const (
	histogramBars  = 5
	histogramWidth = 30
	shownFilter    = 200
)

// explanation is what --explain prints.
type explanation struct {
	Table           string                `json:"table"`
	Version         uint64                `json:"version"`
	Indexes         []splits.Index        `json:"indexes"`
	Ignored         []splits.IgnoredIndex `json:"ignored_indexes"`
	Rows            int64                 `json:"rows"`
	RowsPruned      int64                 `json:"rows_pruned"`
	Fragments       int                   `json:"fragments"`
	FragmentsPruned int                   `json:"fragments_pruned"`
	Refine          []refine              `json:"refine"`
	Splits          int                   `json:"splits"`
	Bytes           int64                 `json:"bytes"`
	Histogram       []bar                 `json:"histogram"`
}

// refine is a filter that is left for some fragments. It is empty if none is.
type refine struct {
	Filter    string `json:"filter"`
	Fragments int    `json:"fragments"`
}

// bar counts the splits whose bytes lie from one size through another.
type bar struct {
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	Splits int   `json:"splits"`
}

func explanationOf(table *lanceio.Table, plan splits.Result) explanation {
	e := explanation{
		Table: table.URI(), Version: table.Version(), Indexes: append([]splits.Index{}, plan.Indexes...),
		Ignored: append([]splits.IgnoredIndex{}, plan.Ignored...), Refine: []refine{}, Splits: len(plan.Splits),
	}
	seen := map[uint32]bool{}
	var sizes []int64
	for _, split := range plan.Splits {
		e.Rows, e.Bytes, sizes = e.Rows+split.Rows, e.Bytes+split.Bytes, append(sizes, split.Bytes)
		for _, scan := range split.Scans {
			i := slices.IndexFunc(e.Refine, func(r refine) bool { return r.Filter == scan.Filter })
			if i < 0 {
				i, e.Refine = len(e.Refine), append(e.Refine, refine{Filter: scan.Filter})
			}
			before := len(seen)
			for _, fragment := range scan.Fragments {
				seen[fragment.ID] = true
			}
			e.Refine[i].Fragments += len(seen) - before
		}
	}
	e.Fragments, e.FragmentsPruned, e.RowsPruned = len(seen), len(table.Fragments())-len(seen), table.CountRows()-e.Rows
	e.Histogram = histogram(sizes)
	return e
}

// histogram has bars of equal width from zero, so that even splits fill just one.
func histogram(sizes []int64) []bar {
	bars := []bar{}
	if len(sizes) == 0 {
		return bars
	}
	largest := slices.Max(sizes)
	step := largest/histogramBars + 1
	for from := int64(0); from <= largest; from += step {
		bars = append(bars, bar{From: from, To: min(from+step-1, largest)})
	}
	for _, size := range sizes {
		bars[size/step].Splits++
	}
	return bars
}

func (e explanation) print(w io.Writer) {
	cli.TableLine(w, e.Table, e.Version)
	if len(e.Indexes) == 0 {
		cli.Line(w, "Index", "none used")
	}
	for _, index := range e.Indexes {
		cli.Line(w, "Index", "%s (%s on %s): %s, %s", index.Name, index.Type, index.Column,
			cli.Counted(index.Segments, "segment"), cli.Counted(index.Fragments, "fragment"))
	}
	for _, index := range e.Ignored {
		cli.Line(w, "Ignored", "%s (%s on %s): %s", index.Name, index.Type, index.Column, index.Reason)
	}
	cli.Line(w, "Rows", "%s to read, %s pruned", humanize.Comma(e.Rows), humanize.Comma(e.RowsPruned))
	cli.Line(w, "Fragments", "%s to read, %s pruned", humanize.Comma(int64(e.Fragments)), humanize.Comma(int64(e.FragmentsPruned)))
	for _, r := range e.Refine {
		if text := []rune(r.Filter); len(text) == 0 {
			r.Filter = "none"
		} else if len(text) > shownFilter {
			r.Filter = string(text[:shownFilter]) + "..."
		}
		cli.Line(w, "Refine", "in %s: %s", cli.Counted(r.Fragments, "fragment"), r.Filter)
	}
	cli.Line(w, "Splits", "%s, of %s in all", humanize.Comma(int64(e.Splits)), cli.Bytes(e.Bytes))
	for _, b := range e.Histogram {
		marks := strings.Repeat("#", (b.Splits*histogramWidth+e.Splits-1)/e.Splits)
		fmt.Fprintf(w, "  %8s to %-8s %-*s %d\n", cli.Bytes(b.From), cli.Bytes(b.To), histogramWidth, marks, b.Splits)
	}
}
