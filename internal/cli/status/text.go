package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/maintain"
)

const barColumns = 30

func printTables(w io.Writer, all []maintain.Status) {
	for i, s := range all {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if s.Error != "" {
			cli.Line(w, "Table", "%s", cli.Named(s.Name, s.Table))
		} else {
			printFigures(w, s)
		}
		cli.StepLines(w, s)
	}
}

func printFigures(w io.Writer, s maintain.Status) {
	cli.TableLine(w, cli.Named(s.Name, s.Table), s.Version)
	cli.Line(w, "Rows", "%s, and %s deleted (%s)", humanize.Comma(s.Rows), humanize.Comma(s.DeletedRows),
		cli.Percent(float64(s.DeletedRows)/float64(max(s.Rows+s.DeletedRows, 1))))
	cli.Line(w, "Size", "%s in all; this version has %s of data and %s of indexes", cli.Bytes(s.Bytes), cli.Bytes(s.DataBytes), cli.Bytes(s.IndexBytes))
	expiry := "a clean-up would remove none"
	if s.ExpiredVersions > 0 {
		expiry = fmt.Sprintf("a clean-up would remove %s and free %s", humanize.Comma(int64(s.ExpiredVersions)), cli.Bytes(s.ReclaimableBytes))
	}
	cli.Line(w, "Versions", "%s; %s", humanize.Comma(int64(s.Versions)), expiry)
	cli.Line(w, "Fragments", "%s, of which %s small", humanize.Comma(int64(s.Fragments)), humanize.Comma(int64(s.SmallFragments)))
	printHistogram(w, s.FragmentSizes)
	printIndexes(w, s.Indexes)
}

func printHistogram(w io.Writer, buckets []maintain.SizeRange) {
	most := slices.MaxFunc(buckets, func(a, b maintain.SizeRange) int { return a.Fragments - b.Fragments }).Fragments
	for i, b := range buckets {
		label := humanize.Comma(b.MinRows) + " rows or more"
		if i+1 < len(buckets) {
			label = "under " + humanize.Comma(buckets[i+1].MinRows) + " rows"
		}
		if b.Fragments > 0 {
			cli.Line(w, "", "  %-22s  %s %s", label, strings.Repeat("#", (b.Fragments*barColumns+most-1)/most), humanize.Comma(int64(b.Fragments)))
		}
	}
}

func printIndexes(out io.Writer, indexes []maintain.Index) {
	w, label := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), "Indexes"
	for _, i := range indexes {
		fmt.Fprintf(w, "%-10s %s\t%s on %s\t%s covered\t%s\t%s\t%s\n", label, cli.Safe(i.Name), cli.Safe(i.Type), cli.Safe(i.Column),
			cli.Percent(i.Coverage), cli.Counted(i.Segments, "segment"), cli.Bytes(i.Bytes), cli.Safe(describe(i)))
		label = ""
	}
	if len(indexes) == 0 {
		cli.Line(w, label, "none")
	}
	_ = w.Flush() // it writes to memory
}

// describe puts an index's settings in words. It leaves out what is switched off or is itself JSON,
// and for a kind with many settings also those that have their default.
func describe(i maintain.Index) string {
	const many = 6
	var words []string
	if i.State != maintainjob.Ready {
		words = append(words, i.State)
	}
	defaults := indexkind.Settings{}
	if kind, err := registry.Named(i.Type); err == nil && len(i.Settings) > many {
		defaults = indexkind.SettingsOf(kind.Params())
	}
	for _, name := range slices.Sorted(maps.Keys(i.Settings)) {
		var value any
		_ = json.Unmarshal(i.Settings[name], &value) // it was just encoded
		text, isText := value.(string)
		if !isText && string(defaults[name]) == string(i.Settings[name]) || strings.HasPrefix(text, "{") {
			continue
		}
		counted, isCount := strings.CutPrefix(name, "num_")
		phrase := strings.ReplaceAll(counted, "_", " ")
		switch value := value.(type) {
		case bool:
			if value {
				words = append(words, phrase)
			} else if defaults[name] != nil {
				words = append(words, "no "+phrase)
			}
		case []any:
			words = append(words, fmt.Sprintf("%d %s", len(value), phrase))
		case string:
			words = append(words, phrase+" "+value)
		default:
			if isCount && string(i.Settings[name]) == "1" {
				words = append(words, "1 "+strings.TrimSuffix(phrase, "s"))
			} else if isCount {
				words = append(words, fmt.Sprintf("%s %s", i.Settings[name], phrase))
			} else {
				words = append(words, fmt.Sprintf("%s %s", phrase, i.Settings[name]))
			}
		}
	}
	return cmp.Or(strings.Join(words, ", "), "-")
}
