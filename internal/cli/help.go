package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const helpColumns = 100

// headline returns the first line of the command's summary.
func (c Command) headline() string {
	first, _, _ := strings.Cut(c.Summary, "\n")
	return first
}

func (p Program) printHelp(command Command, flags *pflag.FlagSet) {
	fmt.Printf("%s\n\nUsage:\n  %s %s\n", command.Summary, p.spelling(command), command.Usage)
	fmt.Printf("\nExamples:\n  %s\n", strings.Join(command.Examples, "\n  "))
	const booleanMark = "[=true|false]"
	fmt.Printf("\nFlags:\n%s", strings.ReplaceAll(flags.FlagUsagesWrapped(helpColumns), booleanMark, strings.Repeat(" ", len(booleanMark))))
	if command.Name != p.Commands[0].Name {
		return
	}
	if len(p.Commands) > 1 {
		fmt.Println("\nOther commands, each with its own --help:")
	}
	for _, other := range p.Commands[1:] {
		fmt.Printf("  %s %-8s %s\n", p.Name, other.Name, other.headline())
	}
	fmt.Printf("\nFor shell completion, see %s %s --help.\n", p.Name, completionCommand)
}
