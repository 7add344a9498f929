package cli

import (
	"io"
	"os"
)

// record runs one of Go's profilers into a file, if there is a path.
func record(path string, start func(io.Writer) error, stop func()) (finish func(), _ error) {
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := start(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() {
		stop()
		_ = file.Close()
	}, nil
}
