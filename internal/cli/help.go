package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpColumns = 100

// setUpHelp wraps the flags' lines in cobra's help.
func setUpHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("wrapped", func(flags *pflag.FlagSet) string {
		const booleanMark = "[=true|false]"
		return strings.ReplaceAll(flags.FlagUsagesWrapped(helpColumns), booleanMark, strings.Repeat(" ", len(booleanMark)))
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".LocalFlags.FlagUsages", "wrapped .Flags"))
}
