// Package cli is what the commands share: flags, help, shell completion, exit
// codes, progress and output. It stands on cobra. The commands are in its folders.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/internal/base/version"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
)

// Program is one of lancebeam's commands, with its subcommands.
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

// Main runs lancebeam and exits. If the binary was called by the name of one of
// the programs, it runs that.
func Main(programs ...Program) {
	if i := slices.IndexFunc(programs, func(p Program) bool { return p.Name == filepath.Base(os.Args[0]) }); i >= 0 {
		programs[i].Main()
	}
	root := &cobra.Command{
		Use: "lancebeam", Short: "Maintain Lance tables with Apache Beam.", Version: version.Number,
		Example: "  lancebeam maintain --database s3://lake/db\n  lancebeam buildindex --dataset flights.lance --column tailnum --type btree",
		Args:    noArguments, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetVersionTemplate("lancebeam {{.Version}}\n")
	root.Flags().Bool("version", false, "print this program's version")
	root.Flags().BoolP("help", "h", false, "show this help")
	for _, p := range programs {
		root.AddCommand(p.tree(root.Use + " "))
	}
	execute(root)
}

// Main runs the program by itself, and exits.
func (p Program) Main() { execute(p.tree("")) }

func execute(root *cobra.Command) {
	if served, err := runner.ServeIfWorker(os.Args[1:]); served {
		os.Exit(report(root, err))
	}
	ctx, err := listenToPython(context.Background())
	if err != nil {
		os.Exit(report(root, err))
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	cobra.EnableCaseInsensitive, cobra.EnableCommandSorting = true, false
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(wrongFlag)
	setUpHelp(root)
	setUpCompletion(root)
	args, err := normalize(root, os.Args[1:])
	if err != nil {
		chosen, _, _ := root.Find(args)
		os.Exit(report(chosen, err))
	}
	// Cobra would answer a call for help with an unknown command with its parent's help.
	if cmd, rest, _ := root.Find(args); slices.Contains(rest, "--help") && len(commandNames(cmd)) > 1 && !strings.HasPrefix(rest[0], "-") {
		os.Exit(report(cmd, unknownCommand(cmd, rest[0])))
	}
	root.SetArgs(args)
	os.Exit(report(root.ExecuteContextC(ctx)))
}

// tree returns the program's first command, with all its commands below it.
// prefix comes before the program's name in a call.
func (p Program) tree(prefix string) *cobra.Command {
	top := p.command(p.Name, p.Commands[0], prefix)
	for i, command := range p.Commands {
		sub := p.command(command.Name, command, prefix)
		sub.Hidden = i == 0
		top.AddCommand(sub)
	}
	return top
}

func (p Program) command(name string, command Command, prefix string) *cobra.Command {
	examples := "  " + strings.Join(command.Examples, "\n  ")
	cmd := &cobra.Command{
		Use: name + " " + command.Usage, Long: command.Summary, DisableFlagsInUseLine: true,
		Example:     strings.NewReplacer("  "+p.Name+" ", "  "+prefix+p.Name+" ", "| "+p.Name+" ", "| "+prefix+p.Name+" ").Replace(examples),
		Annotations: map[string]string{actionKey: command.Name},
	}
	cmd.Short, _, _ = strings.Cut(command.Summary, "\n")
	c := newCall(cmd, p.Name)
	do := command.Setup(c)
	c.commonFlags(p, command)
	c.registerCompletions(command.TakesFiles)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if c.version && len(args) > 0 {
			return errclass.Usagef("--version prints this program's version: to choose a table's version, use --dataset_version")
		} else if top := programOf(cmd); top != cmd && !isCommandWord(top, cmd, name) {
			// It may be the end of a value that lacks its quotes.
			return errclass.Usagef("unexpected argument %q: a command's name goes before the flags", name)
		} else if !command.TakesFiles {
			return noArguments(cmd, args)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if c.version {
			fmt.Println(cmd.Root().Name(), version.Number)
			return nil
		}
		return c.run(cmd.Context(), do)
	}
	return cmd
}

// actionKey is the flag that can name a command, and the annotation that holds that name.
const actionKey = "action"

func commandNames(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if sub.Annotations[actionKey] != "" {
			names = append(names, sub.Name())
		}
	}
	return names
}

func unknownCommand(cmd *cobra.Command, word string) error {
	return errclass.Usagef("unknown command %q; %s", word, suggest.Hint(word, commandNames(cmd)))
}

// noArguments says what a stray word was probably meant to be.
func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case strings.HasSuffix(strings.TrimRight(args[0], "/"), tableSuffix):
		return errclass.Usagef("unexpected argument %q: a table goes after --dataset", args[0])
	case len(commandNames(cmd)) > 1 && isCommandWord(cmd, cmd, args[0]):
		return unknownCommand(cmd, args[0])
	}
	return errclass.Usagef("unexpected argument %q: every value follows a flag, and one with spaces needs quotes", args[0])
}

// isCommandWord reports whether a word comes right after parent's name, or is the
// --action of the command that was parsed.
func isCommandWord(parent, parsed *cobra.Command, word string) bool {
	action, _ := parsed.Flags().GetString(actionKey)
	depth := len(strings.Fields(parent.CommandPath()))
	return strings.EqualFold(word, action) || depth < len(os.Args) && strings.EqualFold(word, os.Args[depth])
}
