package cli

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// Input is what the flags of [Call.InputFlags] say.
type Input struct {
	columns.Input
	Columns []string
	Types   map[string]arrow.DataType
}

// InputFlags defines --input and the flags that say how to read it. usage is that of --columns.
func (c *Call) InputFlags(usage string) func() (Input, error) {
	var in Input
	f := c.Flags
	f.StringVar(&in.URI, "input", "", "a file, folder or glob of Parquet, Arrow IPC, CSV or JSON Lines, or a Lance table, as a path or `URI`")
	names := c.ColumnsFlag(usage)
	types := f.StringArray("column_type", nil, "a new column's type, as `NAME=TYPE`, such as zip=string, meta=json or v=float32[128]; can be repeated")
	f.StringVar(&in.Delimiter, "delimiter", "", "CSV: the `CHARACTER` between fields, or tab (default: detected)")
	f.StringVar(&in.Decimal, "decimal", "", "CSV, JSON: the decimal `MARK`, '.' or ',' (default: detected)")
	f.StringVar(&in.DateOrder, "date_order", "", "CSV, JSON: the `ORDER` of day and month in 01/02/2024, dmy or mdy (default: detected)")
	f.StringVar(&in.Encoding, "encoding", "", "CSV, JSON: the encoding's `NAME`, such as windows-1252 (default: UTF-8 or UTF-16)")
	f.BoolVar(&in.Multiline, "multiline", false, "CSV, JSON: rows may span lines, even if the first ones do not")
	c.OfferPaths("input")
	c.Offer("delimiter", "tab")
	c.Offer("decimal", ".", ",")
	c.Offer("date_order", "dmy", "mdy")

	return func() (_ Input, err error) {
		if in.URI == "-" {
			return in, errclass.Usagef("--input cannot be standard input, since it is read in parallel: save it as a file first")
		}
		for _, name := range names(func(string) bool { return false }) {
			in.Columns = append(in.Columns, strings.Trim(name, "`"))
		}
		in.StorageOptions = c.StorageOptions()
		in.Types, err = parseTypes(*types)
		return in, err
	}
}

func parseTypes(stated []string) (map[string]arrow.DataType, error) {
	types := map[string]arrow.DataType{}
	for _, pair := range stated {
		at := strings.LastIndexByte(pair, '=')
		if at < 0 && pair == "" {
			continue
		} else if at < 1 {
			return nil, errclass.Usagef("--column_type takes NAME=TYPE, not %q", pair)
		}
		t, err := input.ParseType(pair[at+1:])
		if strings.EqualFold(strings.TrimSpace(pair[at+1:]), "json") {
			t = jsonb.TextType
		} else if err != nil {
			return nil, errclass.Usagef("--column_type: %w", err)
		}
		if earlier := types[pair[:at]]; earlier != nil && !arrow.TypeEqual(earlier, t) {
			return nil, errclass.Usagef("more than one type is stated for column %q", pair[:at])
		}
		types[pair[:at]] = t
	}
	return types, nil
}
