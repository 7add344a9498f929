package cli

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
)

func normalName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// commonFlags defines the flags that every command has, after the command's own.
func (c *Call) commonFlags(p Program, command Command) {
	f := c.Flags
	// A script can pass the same job flags to every command.
	for _, name := range []string{"runner", "memory", "threads", "work_dir"} {
		if f.Lookup(name) == nil {
			f.String(name, "", "any `VALUE` is accepted and ignored, so that scripts can pass it to every command")
		}
	}
	f.BoolVar(&c.JSON, "json", false, "print the result as JSON")
	if f.Lookup("output") == nil {
		f.StringVar(&c.output, "output", "", "write the result to this path or `URI`, not to standard output")
		c.OfferPaths("output")
	}
	f.String(actionKey, "", "the subcommand's `NAME`, for launchers that pass only flags")
	var actions []string
	for _, other := range p.Commands {
		actions = append(actions, other.Name)
	}
	c.Offer(actionKey, actions...)
	if command.TakesFiles {
		f.StringArrayVar(&c.files, "file", nil, "a `FILE` argument, for launchers that pass only flags; can be repeated")
	}
	f.BoolVar(&c.verbose, "verbose", false, "show Beam's own log")
	f.StringVar(&c.cpuProfile, "cpu_profile", "", "write this process's CPU profile to `FILE`")
	f.StringVar(&c.executionTrace, "execution_trace", "", "write this process's Go execution trace to `FILE`")
	f.BoolVar(&c.version, "version", false, "print this program's version")
	f.BoolP("help", "h", false, "show this help")
	for _, name := range []string{"work_dir", "file", "cpu_profile", "execution_trace"} {
		c.OfferPaths(name)
	}
	for _, name := range []string{"input", "column", "filter", "filter_file"} {
		if flag := f.Lookup(name); flag != nil {
			flag.Value = single{flag.Value}
		}
	}
	addBeamFlags(f)
}

// ownFlags returns the flags that are not Beam's.
func ownFlags(cmd *cobra.Command) (own []*pflag.Flag) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			own = append(own, f)
		}
	})
	return own
}

// single is a flag that looks as if its values might add up, so letting the last
// one count would silently drop a part of the request.
type single struct{ pflag.Value }

func (s single) Set(value string) error {
	if earlier := s.String(); earlier != "" && earlier != value {
		return fmt.Errorf("it takes one value, and is given both %q and %q", earlier, value)
	}
	return s.Value.Set(value)
}

// Require refuses the call unless the named flags have values.
func (c *Call) Require(ctx context.Context, names ...string) error {
	if err := c.table.check(); err != nil {
		return err
	} else if i := slices.Index(names, "dataset"); i >= 0 && c.table.namespace != "" {
		names[i] = "table"
	}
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

// checkDryRun refuses Beam's --dry_run wherever the work would be done all the same.
// Only a submission to Dataflow heeds it, and maintain cleans up without one.
func (c *Call) checkDryRun() error {
	submits := strings.HasPrefix(strings.ToLower(c.job.runner), "dataflow") && c.command.Name() != "maintain"
	if c.Flags.Lookup("dry_run").Value.String() != "true" || submits {
		return nil
	}
	err := errclass.Usagef("--dry_run is a flag of the Dataflow runner, and would not stop this command's work")
	if c.Flags.Lookup("explain") != nil {
		return Advise(err, "--explain shows what would be done, and changes nothing.")
	}
	return err
}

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
