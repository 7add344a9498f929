package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/lanceio"
)

// The exit codes.
const (
	exitOK = iota
	exitFailure
	exitUsage
	exitConflict
)

// advised is an error that knows what to do next.
type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

// Advise gives an error a sentence that says what to do next.
func Advise(err error, format string, args ...any) error {
	return advised{err, fmt.Sprintf(format, args...)}
}

// report prints an error with what to do next, and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	message, advice, code := err.Error(), adviceFor(err), exitFailure
	switch {
	case errors.Is(err, lanceio.ErrCommitUnknown):
	case errors.Is(err, errclass.ErrUsage):
		advice, code = cmp.Or(advice, fmt.Sprintf("See %s --help.", cmd.CommandPath())), exitUsage
	case errors.Is(err, lanceio.ErrConflict):
		code = exitConflict
	case errors.Is(err, context.Canceled):
		message = "interrupted"
	}
	if tellPython(event{Kind: "error", Text: strings.TrimSpace(safeLines(message) + "\n" + safeLines(advice))}) {
		return code
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", programOf(cmd).Name(), safeLines(message))
	if advice != "" {
		fmt.Fprintln(os.Stderr, safeLines(advice))
	}
	return code
}

func adviceFor(err error) string {
	var own advised
	var remedy string
	switch {
	case errors.Is(err, lanceio.ErrCommitUnknown):
		return "Nothing was removed. See whether the table has the change; if not, run the same command again."
	case errors.As(err, &own):
		return own.advice
	case errors.Is(err, lanceio.ErrIncompatible):
		return "Nothing was committed. See whether the job still suits the table's newest version, and start it from there."
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		remedy = "Check that this user, or these credentials, may read and write there. "
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		remedy = "Free some space, or put temporary files elsewhere with --work_dir. "
	case errors.Is(err, errclass.ErrGaveUp):
		remedy = "Check the network and the store's endpoint. "
	}
	switch {
	case errors.Is(err, errclass.ErrResumable):
		return remedy + "Nothing was committed. Run the same command again to resume: the finished work was kept."
	case errors.Is(err, lanceio.ErrConflict):
		return "Nothing was committed. Run the same command again."
	}
	return strings.TrimSpace(remedy)
}

// wrongFlag rewords what the parser refused.
func wrongFlag(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	var invalid *pflag.InvalidValueError
	var empty *pflag.ValueRequiredError
	switch help, _ := cmd.Flags().GetBool("help"); {
	case help:
		return pflag.ErrHelp
	case errors.As(err, &invalid):
		return errclass.Usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	case errors.As(err, &empty):
		return errclass.Usagef("--%s needs a value", empty.GetFlag().Name)
	case !errors.As(err, &unknown):
		return errclass.Mark(err, errclass.ErrUsage)
	case unknown.GetSpecifiedShortnames() != "":
		name, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "=")
		return unknownFlag(cmd, "-", name)
	}
	return unknownFlag(cmd, "--", unknown.GetSpecifiedName())
}

func unknownFlag(cmd *cobra.Command, dashes, name string) error {
	wanted := "--" + normalName(name)
	if words := cmd.Flags().Args(); !cmd.HasParent() && cmd.Annotations[actionKey] == "" && len(words) > 0 {
		return noArguments(cmd, words) // the flag follows a command that does not exist
	} else if wanted == "--database" && cmd.Flags().Lookup("dataset") != nil {
		return errclass.Usagef("this command works on one table, so it takes no --database: give --dataset DATABASE/TABLE.lance")
	}
	var owners []string
	for _, other := range programOf(cmd).Commands() {
		if slices.Contains(flagNames(other), wanted) {
			owners = append(owners, other.Name())
		}
	}
	if len(owners) > 0 {
		return errclass.Usagef("%s takes no %s, which is a flag of: %s", cmp.Or(cmd.Annotations[actionKey], cmd.Name()), wanted, strings.Join(owners, ", "))
	}
	known := flagNames(cmd)
	near, ok := suggest.Nearest(wanted, known)
	// Such as --index_type for --type, and --col for --column.
	if i := slices.IndexFunc(known, func(flag string) bool {
		return strings.HasPrefix(flag, wanted) || strings.HasSuffix(wanted, "_"+flag[2:])
	}); i >= 0 {
		near, ok = known[i], true
	}
	if !ok {
		return errclass.Usagef("unknown flag %s%s", dashes, name)
	}
	return errclass.Usagef("unknown flag %s%s; did you mean %s?", dashes, name, near)
}

func flagNames(cmd *cobra.Command) (names []string) {
	for _, flag := range ownFlags(cmd) {
		names = append(names, "--"+flag.Name)
	}
	return names
}

// programOf returns the top command of the [Program] that cmd belongs to, or else cmd.
func programOf(cmd *cobra.Command) *cobra.Command {
	if cmd.HasParent() && cmd.Parent().Annotations[actionKey] != "" {
		return cmd.Parent()
	}
	return cmd
}
