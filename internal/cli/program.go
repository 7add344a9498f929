// Package cli is what the commands share: subcommands, flags, help, shell
// completion, exit codes, progress and output.
//
// It stands on pflag and not on cobra, because Beam's launchers pass flags with
// one dash, name the command in a flag, and start workers with flags of their own.
package cli

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/internal/base/version"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
)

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
		os.Exit(p.report(p.Commands[0], err))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if served, err := p.serveShell(ctx, os.Args[1:]); served {
		os.Exit(p.report(p.Commands[0], err))
	}
	command, args, err := p.choose(os.Args[1:])
	if err == nil {
		err = p.run(ctx, command, args)
	}
	os.Exit(p.report(command, err))
}

func (p Program) run(ctx context.Context, command Command, args []string) error {
	call, do := p.newCall(command)
	switch err := call.parse(args); {
	case call.help:
		p.printHelp(command, call.Flags)
		return nil
	case err != nil:
		return p.wrongFlag(command, err)
	case call.version && call.Flags.NArg() > 0:
		return errclass.Usagef("--version prints this program's version: a table's is --dataset_version")
	case call.version:
		fmt.Println(p.Name, version.Number)
		return nil
	case call.Flags.NArg() > 0 && !command.TakesFiles:
		return p.strayArgument(call.Flags.Arg(0))
	}
	if call.verbose {
		log.SetOutput(call.display)
	} else {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	return call.run(ctx, do)
}

// choose finds the command in the first argument, or in --action. With an error
// it returns the default command.
func (p Program) choose(args []string) (_ Command, rest []string, _ error) {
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
	for _, command := range p.Commands {
		if strings.EqualFold(command.Name, name) {
			return command, args, nil
		}
	}
	if len(p.Commands) == 1 || looksLikeTable(name) {
		return p.Commands[0], nil, p.strayArgument(name)
	}
	return p.Commands[0], nil, errclass.Usagef("unknown command %q; %s", name, suggest.Hint(name, p.commandNames()))
}

func (p Program) commandNames() []string {
	names := make([]string, len(p.Commands))
	for i, command := range p.Commands {
		names[i] = command.Name
	}
	return names
}

// spelling returns how a call of the command begins.
func (p Program) spelling(command Command) string {
	if command.Name == p.Commands[0].Name {
		return p.Name
	}
	return p.Name + " " + command.Name
}
