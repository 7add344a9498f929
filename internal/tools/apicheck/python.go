package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

//go:embed python_api.py
var pythonScript string

// pythonAPI returns a line for each name, argument and field of the module in a folder.
func pythonAPI(folder string) ([]string, error) {
	cmd := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "-B", "-S", "-c", pythonScript, folder)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the Python API: %w", err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n"), nil
}
