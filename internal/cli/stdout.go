package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/lancebeam/lancebeam/internal/base/printable"
)

// Stdout returns standard output. A file or a pipe gets the exact bytes, and a
// terminal none that it would act on.
func Stdout() io.Writer {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return &printable.Writer{Out: os.Stdout}
	}
	return os.Stdout
}
