// Package cli is what the commands share: subcommands, flags, exit codes,
// progress and output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/internal/run"
	"github.com/lancebeam/lancebeam/internal/runner"
	"github.com/lancebeam/lancebeam/internal/suggest"
	"github.com/lancebeam/lancebeam/internal/version"
	"github.com/lancebeam/lancebeam/lanceio"
)

// The exit codes.
const (
	exitOK = iota
	exitFailure
	exitUsage
	exitConflict
)

// errPinned marks a conflict that the same call would meet again.
var errPinned = errors.New("the version is pinned")

// Program is one executable.
type Program struct {
	Name string
	// Commands starts with the one that runs when none is named.
	Commands []Command
}

// Command is one thing that a program does.
type Command struct {
	Name    string
	Summary string
	// Usage is what follows the command's name in a call.
	Usage    string
	Examples []string
	// TakesFiles allows arguments besides flags.
	TakesFiles bool
	// Setup defines the command's flags, and returns what to do once they are parsed.
	Setup func(*Call) func(context.Context) error
}

// Main runs the program and exits.
func (p Program) Main() {
	if served, err := runner.ServeIfWorker(os.Args[1:]); served {
		os.Exit(p.report(err))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(p.report(p.run(ctx, os.Args[1:])))
}

func (p Program) run(ctx context.Context, args []string) error {
	command, args, err := p.choose(args)
	if err != nil {
		return err
	}
	call := newCall(p.Name)
	do := command.Setup(call)
	if command.TakesFiles {
		call.Flags.StringArrayVar(&call.files, "file", nil, "a `FILE`, for launchers that pass only flags; repeats")
	}
	switch err := call.parse(args); {
	case errors.Is(err, pflag.ErrHelp) || call.help:
		p.printHelp(command, call.Flags)
		return nil
	case err != nil:
		return err
	case call.version:
		fmt.Println(p.Name, version.Number)
		return nil
	case call.Flags.NArg() > 0 && !command.TakesFiles:
		return failure.Usagef("unexpected argument %q: a command's name goes first, and all else takes a flag", call.Flags.Arg(0))
	}
	if !call.verbose {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	return call.run(ctx, do)
}

// choose finds the command in the first argument, or in --action.
func (p Program) choose(args []string) (command Command, rest []string, _ error) {
	name := p.Commands[0].Name
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if name, args = args[0], args[1:]; name == "help" {
			return p.choose(append(args, "--help"))
		}
	}
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--action="); ok && value != "" {
			name = value
		} else if arg == "--action" && i+1 < len(args) {
			name = args[i+1]
		}
	}
	var names []string
	for _, command := range p.Commands {
		if strings.EqualFold(command.Name, name) {
			return command, args, nil
		}
		names = append(names, command.Name)
	}
	return command, nil, failure.Usagef("unknown command %q%s", name, suggest.Hint(name, names))
}

func (p Program) printHelp(command Command, flags *pflag.FlagSet) {
	isDefault, name := command.Name == p.Commands[0].Name, p.Name
	if !isDefault {
		name += " " + command.Name
	}
	fmt.Printf("%s\n\nUsage:\n  %s %s\n", command.Summary, name, command.Usage)
	if len(command.Examples) > 0 {
		fmt.Printf("\nExamples:\n  %s\n", strings.Join(command.Examples, "\n  "))
	}
	fmt.Printf("\nFlags:\n%s", strings.ReplaceAll(flags.FlagUsagesWrapped(100), "[=true|false]", strings.Repeat(" ", len("[=true|false]"))))
	if isDefault && len(p.Commands) > 1 {
		fmt.Println("\nOther commands, each with its own --help:")
		for _, other := range p.Commands[1:] {
			summary, _, _ := strings.Cut(other.Summary, "\n")
			fmt.Printf("  %s %-8s %s\n", p.Name, other.Name, summary)
		}
	}
}

// report prints an error with what to do next, and returns the exit code.
func (p Program) report(err error) int {
	if err == nil {
		return exitOK
	}
	message, advice, code := err.Error(), "", exitFailure
	switch {
	case errors.Is(err, lanceio.ErrCommitUnknown):
		advice = "Nothing was removed. See whether the table has the change; if not, run the same command again."
	case errors.Is(err, failure.ErrUsage):
		advice, code = fmt.Sprintf("See %s --help.", p.Name), exitUsage
	case errors.Is(err, lanceio.ErrConflict):
		advice, code = "Nothing was committed. Run the same command again.", exitConflict
	case errors.Is(err, context.Canceled):
		message = "interrupted"
	}
	if errors.Is(err, run.ErrResumable) && !errors.Is(err, lanceio.ErrCommitUnknown) {
		advice = "Nothing was committed. Run the same command again to resume: the finished work was kept."
	}
	if errors.Is(err, errPinned) {
		advice = "Nothing was committed. Start again from a newer version than the one that --dataset_version names."
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", p.Name, safeLines(message))
	if advice != "" {
		fmt.Fprintln(os.Stderr, advice)
	}
	return code
}
