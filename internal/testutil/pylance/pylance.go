// Package pylance lets Go tests ask stock Lance what is right.
package pylance

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Interpreter returns the Python of `make venv`, or of the environment that
// LANCEBEAM_TEST_VENV names.
func Interpreter() string {
	return filepath.Join(cmp.Or(os.Getenv("LANCEBEAM_TEST_VENV"), filepath.Join(Root(), ".venv")), "bin", "python")
}

// Python runs the project's Python, which has pylance, and returns its standard
// output. The arguments are usually a script under testdata and its parameters.
// A failure, or a missing environment, fails the test.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	python := Interpreter()
	if _, err := os.Stat(python); err != nil {
		t.Fatalf("this test needs stock Lance; run `make venv` first: %v", err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python %q: %v\n%s%s", args, err, out, stderr.Bytes())
	}
	return out
}

// OldTables returns the folder of tables written by old Lance releases, which is
// kept beside the checkout. Without it the test is skipped.
func OldTables(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared", "lance-testdata")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no tables from old Lance releases beside the checkout")
	}
	return dir
}
