package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

// readAll returns the schema of a file whose key is id, and the values of its last column.
func readAll(t *testing.T, content string, text TextOptions) (_ *arrow.Schema, values []string, _ error) {
	name := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	in, err := Open(t.Context(), name, Options{
		Selection: Selection{Key: "id"}, Limits: limits, Text: text, TypeOf: func(string) arrow.DataType { return nil },
	})
	if err != nil {
		return nil, nil, err
	}
	for _, task := range in.Tasks {
		err = cmp.Or(err, task.Read(t.Context(), in.Schema, limits.Share(), func(columns []arrow.Array) error {
			last := columns[len(columns)-1]
			for i := range last.Len() {
				value, _ := json.Marshal(last.GetOneForMarshal(i))
				values = append(values, string(value))
			}
			return nil
		}))
	}
	return in.Schema, values, err
}

func TestNothingIsGuessed(t *testing.T) {
	for _, c := range []struct{ text, decimal, want string }{
		{"id,v\n1,192.168.100.200", "", `"192.168.100.200"`},
		{"id;v\n1;10.100.200.250", ",", `"10.100.200.250"`},
		{"id,v\n1,192.168.100.200\n2,0", "", "--column_type"},
		{"id,v\n1,1.100.200", "", "--column_type"},
		{"id,v\n1,\"255,128,100\"\n2,\"100,200\"", "", "--column_type"},
		{"id;v\n1;612 345 678", ",", "--column_type"},
		{"id,v\n1,555 123 456\n2,7.5", "", "--column_type"},
		{"id,v\n1,1.100.200\n2,7", "", "--column_type"},
		{"id,v\n1,192.168.100.200\n2,10.200.100.254\n3,1.100", "", "--column_type"},
		{"id,v\n" + strings.Repeat("1,7\n", 100_000) + "1,555 123 456", "", "--column_type"},
		{"id,v\n" + strings.Repeat("1,7\n", 100_000) + "1,\"101,205,309\"", "", "--column_type"},
		{"id,v\n1,\"1,234 567\"", "", `"1,234 567"`},
		{"id,v\n1,\"1,234\"", "", "--decimal"},
		{"id,a,v\n1,2.5,\"1,234\"", "", "--decimal"},
		{"id,a,v\n1,\"1,5\",\"1,234\"", "", "--decimal"},
		{"id\ta\tv\n1\t1,5\t1.234", "", "--decimal"},
		{"id;a;v\n1;1.234,5;1.234", "", "--decimal"},
		{"id,a,v\n1,03/25/2024,01/02/2024", "", "--date_order"},
		{"id,v\n" + strings.Repeat("1,3\n", 100_000) + "1,\"1,234\"", "", "--decimal"},
		{"id,v\n" + strings.Repeat("1,1.250\n", 100_000) + "1,\"1,5\"", "", "--column_type"},

		{"id,v\n1,\"1,234\"", ".", "1234"},
		{"id,v\n1,\"1,234\"\n2,2.5", "", "1234 2.5"},
		{"id,v\n1,\"1,234\"\n2,\"-1,234,567\"", "", "1234 -1234567"},
		{"id;v\n1;1.234\n2;1.234,5", "", "1234 1234.5"},
		{"id;v\n1;1.234.567\n2;1.100.200.250", "", "1234567 1100200250"},
		{"id,v\n1,1 234\n2,56", "", "1234 56"},
		{"id,v\n1,123'456", "", "123456"},
		{"id,v\n1,1.250\n2,+2.\n3,−.5\n4,1e3", "", "1.25 2 -0.5 1000"},
		{"id;a;v\n1;1,5;1,250", "", "1.25"},
		{"id;a;v\n1;1.5;1.250", "", "1.25"},
		{"id,v\n1,01/02/2024\n2,25/03/2024", "", `"2024-02-01" "2024-03-25"`},

		{"id,v\n1,a\n2,name;id;age", "", `"a" "name;id;age"`},
		{"id,v\n1,\"a\nb;id;c\"", "", `"a\nb;id;c"`},
		{"Sorted by,id\nid;a;v\n1;2;3", "", "3"},
		{"5\" disks\rid,v\r1,\"a\rb\"\r2,c\r", "", `"a\rb" "c"`},
		{"id,v\r\r\n1,a\r\r\n", "", `"a"`},
		{"i\x00d\x00,\x00v\x00\n\x001\x00,\x002\x00", "", "--encoding"},
	} {
		_, values, err := readAll(t, c.text, TextOptions{Decimal: c.decimal})
		if strings.HasPrefix(c.want, "--") {
			require.ErrorContains(t, err, c.want, "%.60q", c.text)
		} else {
			require.NoError(t, err, "%q", c.text)
			require.Equal(t, c.want, strings.Join(values, " "), "%q", c.text)
		}
	}
}

func TestJSONMustBeWhole(t *testing.T) {
	const array = `[{"id":1,"v":[1.5,"],}"]}, {"id":2,"v":[-Infinity]}]`
	for end := 2; end < len(array); end++ {
		_, _, err := readAll(t, array[:end], TextOptions{})
		require.ErrorContains(t, err, "line 1: the JSON", array[:end])
	}
	const row = `{"id":1,"v":1}`
	for _, garbage := range []string{"]", "}", "x", "1", "null", `"a"`, "[", "[[" + row + "]]", "[" + row + row + "]", `{"v":1NaN}`, `{"v":-NaN}`} {
		_, _, err := readAll(t, row+"\n"+row+"\n"+garbage, TextOptions{})
		require.ErrorContains(t, err, "line 3: ", garbage)
	}
}

func TestAnArrayIsCutAtLines(t *testing.T) {
	const whole = "[\n{\"id\":1,\"v\":1},\n{\"id\":2,\"v\":2},\n{\"id\":3,\"v\":3}\n]\n"
	count := func(content string, cut int64) (rows int, err error) {
		in := open(t, []byte(whole), arrow.PrimitiveTypes.Int8, TextOptions{})
		task := in.Tasks[0]
		require.True(t, task.Text.Array)
		task.File.Size = int64(len(content))
		for _, bounds := range [][2]int64{{0, cut}, {cut, task.File.Size}} {
			task.From, task.To = bounds[0], bounds[1]
			r := &reader{SectionReader: io.NewSectionReader(strings.NewReader(content), 0, task.File.Size)}
			err = cmp.Or(err, task.records(r, limits.Share(), func(row cell) error {
				require.False(t, row.multiline)
				rows++
				return nil
			}))
		}
		return rows, err
	}
	for cut := int64(1); cut < int64(len(whole)); cut++ {
		rows, err := count(whole, cut)
		require.NoError(t, err, cut)
		require.Equal(t, 3, rows, cut)
		if short := strings.TrimSuffix(whole, "]\n"); cut < int64(len(short)) {
			_, err = count(short, cut)
			require.ErrorContains(t, err, "cut short", cut)
		}
	}
}

func TestJSONAsPeopleWriteIt(t *testing.T) {
	_, values, err := readAll(t, "\x1E"+`{"id":1,"v":[NaN,-Infinity,Infinity, ],}`+",\r\n\uFEFF"+`[{"id":2,"v":[1]},`+"\n]\x1A", TextOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{`["NaN","-Inf","+Inf"]`, "[1]"}, values)
}

// The texts are long enough to cross the buffers of the readers at every sort of byte.
func TestRandomStringsSurvive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\r", "\n", `"`, `\`, ",", "]", "NaN", "-Infinity", "é", " "}
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		var want []string
		var asCSV, asJSON strings.Builder
		for range 5000 {
			value := "x"
			for range random.IntN(8) {
				value += pieces[random.IntN(len(pieces))]
			}
			escaped, _ := json.Marshal(value)
			want = append(want, string(escaped))
			fmt.Fprintf(&asCSV, `1,"%s"%s`, strings.ReplaceAll(value, `"`, `""`), ending)
			fmt.Fprintf(&asJSON, `{"id":1,"n":[NaN,-Infinity],"v":%s, }%s`, escaped, ending)
		}
		for _, text := range []string{"id,v" + ending + asCSV.String(), asJSON.String()} {
			_, values, err := readAll(t, text, TextOptions{})
			require.NoError(t, err)
			require.Equal(t, want, values)
		}
	}
}
