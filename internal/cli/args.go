package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// normalize rewrites the spellings that cobra does not know: a flag with one dash,
// as Go programs and so Beam's take it, a boolean's value as the next argument, and
// --action in place of a command. With an error it returns the arguments before it.
func normalize(root *cobra.Command, args []string) (normal []string, _ error) {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		normal, args = append(normal, args[0]), args[1:]
	}
	start := len(normal)
	if isProgram := root.Annotations[actionKey] != ""; !isProgram && len(args) > 0 && args[0] != "help" {
		normal, args = append(normal, args[0]), args[1:]
	}
	commandAt, action := len(normal), ""
	for len(args) > 0 && args[0] != "--" {
		arg, f := args[0], flagNamed(root, args[0])
		if args = args[1:]; f != nil {
			arg = "--" + strings.TrimLeft(arg, "-")
		}
		if f != nil && !strings.Contains(arg, "=") && len(args) > 0 {
			_, notBoolean := strconv.ParseBool(args[0])
			if !isBoolean(f) && strings.HasPrefix(args[0], "--") && flagNamed(root, args[0]) != nil {
				return normal, errclass.Usagef("--%s needs a value", f.Name)
			} else if !isBoolean(f) || notBoolean == nil && len(args[0]) > 1 {
				arg, args = arg+"="+args[0], args[1:]
			}
		}
		// A word that is being completed is not a command yet.
		if value, ok := strings.CutPrefix(arg, "--"+actionKey+"="); ok && value != "" && (start == 0 || len(args) > 0) {
			action = value
		} else if ok && value == "" && start == 0 {
			continue // how a template launcher passes none
		}
		normal = append(normal, arg)
	}
	asksHelp := commandAt < len(normal) && normal[commandAt] == "help" && start == 0
	if asksHelp {
		normal = append(slices.Delete(normal, commandAt, commandAt+1), "--help")
	}
	if action != "" && strings.HasPrefix(normal[commandAt], "-") {
		normal = slices.Insert(normal, commandAt, action)
	} else if action != "" {
		normal[commandAt] = action
	}
	return slices.Concat([]string{}, normal, args), nil // not nil, for which cobra reads os.Args
}

// flagNamed returns the flag of any command that an argument names with one dash or two, or nil.
func flagNamed(cmd *cobra.Command, arg string) *pflag.Flag {
	if !strings.HasPrefix(arg, "-") {
		return nil
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	found := cmd.Flags().Lookup(name)
	for _, sub := range cmd.Commands() {
		if found == nil {
			found = flagNamed(sub, arg)
		}
	}
	return found
}

func isBoolean(f *pflag.Flag) bool { return f.NoOptDefVal == "true" }
