package cli

import (
	"context"
	"flag"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
)

func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(normalName(name))
	})
	return flags
}

func normalName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// commonFlags defines the flags that every command has, after the command's own.
func (c *Call) commonFlags(p Program, command Command) {
	f := c.Flags
	// A script can pass the same job flags to every command.
	for _, name := range []string{"runner", "memory", "threads", "work_dir"} {
		if f.Lookup(name) == nil {
			f.String(name, "", "this command ignores its `VALUE`")
		}
	}
	f.BoolVar(&c.JSON, "json", false, "print the result as JSON")
	if f.Lookup("output") == nil {
		f.StringVar(&c.output, "output", "", "write the result to this path or `URI`, not to standard output")
	}
	f.String("action", "", "the command's `NAME`, for launchers that pass only flags")
	c.Offer("action", p.commandNames()...)
	if command.TakesFiles {
		f.StringArrayVar(&c.files, "file", nil, "a `FILE`, for launchers that pass only flags; repeats")
	}
	f.BoolVar(&c.verbose, "verbose", false, "show Beam's own log")
	f.StringVar(&c.cpuProfile, "cpu_profile", "", "write this process's CPU profile to `FILE`")
	f.BoolVar(&c.version, "version", false, "print this program's version")
	f.BoolVarP(&c.help, "help", "h", false, "show this help")
	addBeamFlags(f)
}

// ownFlags returns the flags that are not Beam's.
func (c *Call) ownFlags() (own []*pflag.Flag) {
	c.Flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			own = append(own, f)
		}
	})
	return own
}

// named returns the flag that an argument names with one dash or two, or nil.
func (c *Call) named(arg string) *pflag.Flag {
	if !strings.HasPrefix(arg, "-") {
		return nil
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	return c.Flags.Lookup(name)
}

func isBoolean(f *pflag.Flag) bool { return f.NoOptDefVal == "true" }

// parse also takes a flag with one dash, as Go programs and so Beam's do, and a
// boolean's value as the next argument.
func (c *Call) parse(args []string) error {
	var normal []string
	for len(args) > 0 && args[0] != "--" {
		arg, f := args[0], c.named(args[0])
		if args = args[1:]; f != nil {
			arg = "--" + strings.TrimLeft(arg, "-")
		}
		if f != nil && !strings.Contains(arg, "=") && len(args) > 0 {
			_, notBoolean := strconv.ParseBool(args[0])
			if !isBoolean(f) && strings.HasPrefix(args[0], "--") && c.named(args[0]) != nil {
				return errclass.Usagef("--%s needs a value", f.Name)
			} else if !isBoolean(f) || notBoolean == nil && len(args[0]) > 1 {
				arg, args = arg+"="+args[0], args[1:]
			}
		}
		normal = append(normal, arg)
	}
	given := map[string]string{}
	return c.Flags.ParseAll(slices.Concat(normal, args), func(f *pflag.Flag, value string) error {
		if f.Value.Type() == "string" && slices.Contains(singleFlags, f.Name) {
			if earlier := given[f.Name]; earlier != "" && earlier != value {
				return errclass.Usagef("--%s takes one value, and is given both %q and %q", f.Name, earlier, value)
			}
			given[f.Name] = value
		}
		return c.Flags.Set(f.Name, value)
	})
}

// singleFlags look as if their values might add up, so letting the last one count
// would silently drop a part of the request.
var singleFlags = []string{"input", "column", "filter"}

// Require refuses the call unless the named flags have values.
func (c *Call) Require(ctx context.Context, names ...string) error {
	missing := slices.DeleteFunc(names, func(name string) bool { return c.Flags.Lookup(name).Value.String() != "" })
	last := len(missing) - 1
	switch {
	case last < 0:
		return nil
	case last == 0:
		if choices := c.offered(ctx, missing[0]); len(choices) > 0 {
			return errclass.Usagef("--%s is required; %s", missing[0], suggest.Hint("", choices))
		}
		return errclass.Usagef("--%s is required", missing[0])
	}
	return errclass.Usagef("--%s and --%s are required", strings.Join(missing[:last], ", --"), missing[last])
}

// beamFlag passes a value on to Beam. Only those flags reach Go's global flag
// set, all of which Beam copies into the job.
type beamFlag struct{ *flag.Flag }

func (f beamFlag) Set(value string) error { return flag.Set(f.Name, value) }
func (f beamFlag) String() string         { return f.Value.String() }
func (beamFlag) Type() string             { return "" }

func addBeamFlags(flags *pflag.FlagSet) {
	flag.VisitAll(func(f *flag.Flag) {
		if flags.Lookup(f.Name) != nil {
			return
		}
		added := flags.VarPF(beamFlag{f}, f.Name, "", f.Usage)
		added.Hidden = true
		if boolean, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && boolean.IsBoolFlag() {
			added.NoOptDefVal = "true"
		}
	})
}
