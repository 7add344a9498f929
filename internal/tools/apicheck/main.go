// Command apicheck compares what users depend on with the record in api/: the
// exported Go names, the fields of JSON outputs, the commands and flags, and the Python
// module. It runs in the top folder of the checkout, once the commands are built in bin/.
//
// A recorded line must stay true. A new one must be recorded, with -record.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	record := flag.Bool("record", false, "add what is new to the record")
	flag.Parse()
	if err := check(".", *record); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(root string, record bool) error {
	m, err := load(root)
	if err != nil {
		return err
	}
	names, namesErr := m.goAPI()
	fields, fieldsErr := m.jsonFields()
	flags, flagsErr := commandLines(filepath.Join(root, "bin"), m.programs)
	python, pythonErr := pythonAPI(filepath.Join(root, "python"))
	if err := errors.Join(namesErr, fieldsErr, flagsErr, pythonErr); err != nil {
		return err
	}
	return errors.Join(
		compare(filepath.Join(root, "api", "go.txt"), names, record),
		compare(filepath.Join(root, "api", "json.txt"), fields, record),
		compare(filepath.Join(root, "api", "commands.txt"), flags, record),
		compare(filepath.Join(root, "api", "python.txt"), python, record),
	)
}

func compare(file string, now []string, record bool) error {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	now = slices.Compact(slices.Sorted(slices.Values(now)))
	if gone := without(recorded, now); len(gone) > 0 {
		return fmt.Errorf("%s: these were released, and have been removed or changed:\n  %s", file, strings.Join(gone, "\n  "))
	}
	if record {
		return os.WriteFile(file, []byte(strings.Join(now, "\n")+"\n"), 0o644)
	}
	if added := without(now, recorded); len(added) > 0 {
		return fmt.Errorf("%s: these are new, so run `make record-api` if they are to stay for good:\n  %s", file, strings.Join(added, "\n  "))
	}
	return nil
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
