package status

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/maintain"
)

type gauge[T any] struct {
	name, help string
	value      func(T) float64
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

type (
	table = maintain.Status
	index = maintain.Index
)

// healthGauges are all that a table has if it cannot be read.
var healthGauges = []gauge[table]{
	{"readable", "1 if the table could be read.", func(s table) float64 { return flag(s.Error == "") }},
	{"healthy", "1 if no compaction or refresh is due, and no index is unusable.", func(s table) float64 { return flag(s.Healthy) }},
}

var tableGauges = []gauge[table]{
	{"version", "The newest version.", func(s table) float64 { return float64(s.Version) }},
	{"versions", "Versions that exist.", func(s table) float64 { return float64(s.Versions) }},
	{"rows", "Live rows.", func(s table) float64 { return float64(s.Rows) }},
	{"deleted_rows", "Deleted rows that still take space.", func(s table) float64 { return float64(s.DeletedRows) }},
	{"fragments", "Fragments.", func(s table) float64 { return float64(s.Fragments) }},
	{"small_fragments", "Fragments below half the target size.", func(s table) float64 { return float64(s.SmallFragments) }},
	{"bytes", "Size of the table's folder.", func(s table) float64 { return float64(s.Bytes) }},
	{"data_bytes", "Size of the newest version's data files.", func(s table) float64 { return float64(s.DataBytes) }},
	{"reclaimable_bytes", "What a clean-up would free.", func(s table) float64 { return float64(s.ReclaimableBytes) }},
	{"steps_due", "Steps that maintain would run.", func(s table) float64 { return float64(len(s.Steps)) }},
}

var indexGauges = []gauge[index]{
	{"usable", "0 if the index has lost files, or they are damaged.", func(i index) float64 { return flag(i.State != maintainjob.Unusable) }},
	{"coverage_ratio", "Share of the rows that the index covers.", func(i index) float64 { return i.Coverage }},
	{"uncovered_rows", "Rows that queries must scan.", func(i index) float64 { return float64(i.UncoveredRows) }},
	{"segments", "Segments.", func(i index) float64 { return float64(i.Segments) }},
	{"bytes", "Size of the index's files.", func(i index) float64 { return float64(i.Bytes) }},
}

// printMetrics writes Prometheus's text format.
func printMetrics(w io.Writer, all []table) {
	ofTable := func(s table) string { return label("table", s.Table) }
	printGauges(w, "table", healthGauges, all, func(i int) string { return ofTable(all[i]) })
	readable := slices.DeleteFunc(slices.Clone(all), func(s table) bool { return s.Error != "" })
	printGauges(w, "table", tableGauges, readable, func(i int) string { return ofTable(readable[i]) })
	var indexes []index
	var labels []string
	for _, s := range readable {
		for _, i := range s.Indexes {
			indexes, labels = append(indexes, i), append(labels, ofTable(s)+","+label("index", i.Name)+","+label("type", i.Type))
		}
	}
	printGauges(w, "index", indexGauges, indexes, func(i int) string { return labels[i] })
}

func printGauges[T any](w io.Writer, subject string, gauges []gauge[T], items []T, labels func(int) string) {
	for _, g := range gauges {
		name := "lancebeam_" + subject + "_" + g.name
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, g.help)
		for i, item := range items {
			fmt.Fprintf(w, "%s{%s} %s\n", name, labels(i), strconv.FormatFloat(g.value(item), 'f', -1, 64))
		}
	}
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + escapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}
