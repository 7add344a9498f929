package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/suggest"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Call is one invocation of a command.
type Call struct {
	Flags *pflag.FlagSet
	// Out is standard output, or what will be written to Output.
	Out io.Writer
	// Output is --output. A command that deals with it itself sets it to "".
	Output string
	JSON   bool

	files   []string
	table   tableFlags
	job     jobFlags
	display *display
	started time.Time

	help, version, verbose bool
	cpuProfile             string
}

func newCall(program string) *Call {
	c := &Call{Flags: pflag.NewFlagSet(program, pflag.ContinueOnError), Out: os.Stdout, display: newDisplay(program), started: time.Now()}
	c.Flags.SortFlags = false
	c.Flags.SetOutput(io.Discard)
	c.Flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "-", "_"))
	})
	return c
}

// parse adds the flags that every command has, after the command's own.
func (c *Call) parse(args []string) error {
	f := c.Flags
	f.BoolVar(&c.JSON, "json", false, "print the result as JSON")
	f.StringVar(&c.Output, "output", "", "write the result to this path or `URI`, not to standard output")
	f.String("action", "", "the command's `NAME`, for launchers that pass only flags")
	f.BoolVar(&c.verbose, "verbose", false, "show Beam's own log")
	f.StringVar(&c.cpuProfile, "cpu_profile", "", "write this process's CPU profile to `FILE`")
	f.BoolVar(&c.version, "version", false, "print this program's version")
	f.BoolVarP(&c.help, "help", "h", false, "show this help")
	var ours []string
	f.VisitAll(func(flag *pflag.Flag) { ours = append(ours, "--"+flag.Name) })
	addBeamFlags(f)

	err := f.Parse(c.joinBooleans(args))
	var unknown *pflag.NotExistError
	if errors.As(err, &unknown) {
		return failure.Usagef("%v%s", err, suggest.Hint("--"+unknown.GetSpecifiedName(), ours))
	}
	return failure.Mark(err, failure.ErrUsage)
}

// joinBooleans lets a boolean flag take its value as the next argument, like any other.
func (c *Call) joinBooleans(args []string) []string {
	var joined []string
	afterBoolean := false
	for _, arg := range args {
		if _, err := strconv.ParseBool(arg); afterBoolean && err == nil && len(arg) > 1 {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
		name, isFlag := strings.CutPrefix(arg, "--")
		flag := c.Flags.Lookup(name)
		afterBoolean = isFlag && flag != nil && flag.NoOptDefVal == "true"
	}
	return joined
}

func (c *Call) run(ctx context.Context, do func(context.Context) error) error {
	if err := c.checkStorageOptions(); err != nil {
		return err
	}
	if c.cpuProfile != "" {
		file, err := os.Create(c.cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var held bytes.Buffer
	if c.Output == "-" {
		c.Output = ""
	}
	if c.Output != "" {
		if _, err := c.Path(c.Output); err != nil {
			return failure.Usagef("--output: %v", err)
		}
		c.Out = &held
	}
	err := do(ctx)
	c.display.stop()
	if errors.Is(err, lanceio.ErrConflict) && c.table.version != "" {
		err = failure.Mark(err, errPinned)
	}
	if c.Output == "" || err != nil && held.Len() == 0 {
		return err
	}
	if writeErr := c.writeOutput(context.WithoutCancel(ctx), held.Bytes()); writeErr != nil {
		// The work is done, and its result may be all that names the files.
		_, _ = os.Stdout.Write(held.Bytes())
		return errors.Join(err, fmt.Errorf("the result is on standard output, because --output failed: %w", writeErr))
	}
	return err
}

func (c *Call) writeOutput(ctx context.Context, data []byte) error {
	place, err := c.Path(c.Output)
	if err != nil {
		return err
	}
	// A device or pipe is written to, not replaced.
	if info, err := os.Lstat(place.Key); place.IsLocal() && err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(place.Key, data, 0o666)
	}
	return place.Put(ctx, data)
}

// Files returns the files that the call names.
func (c *Call) Files() []string { return slices.Concat(c.Flags.Args(), c.files) }

// Path resolves a path or URI with the call's storage options.
func (c *Call) Path(uri string) (store.Path, error) { return store.Parse(uri, c.StorageOptions()) }

// Require refuses the call unless the named flags have values.
func (c *Call) Require(names ...string) error {
	for _, name := range names {
		if c.Flags.Lookup(name).Value.String() == "" {
			return failure.Usagef("--%s is required", name)
		}
	}
	return nil
}

// Note tells the user something on standard error.
func (c *Call) Note(message string) { c.display.note(message) }

// Elapsed returns the time since the program started.
func (c *Call) Elapsed() time.Duration { return time.Since(c.started) }

// Print writes the result: value with --json, or else what text writes.
func (c *Call) Print(value any, text func(io.Writer)) error {
	if c.JSON {
		return c.PrintJSON(value)
	}
	var buf bytes.Buffer
	text(&buf)
	c.display.stop()
	_, err := c.Out.Write(buf.Bytes())
	return err
}

// PrintJSON writes a value as one line.
func (c *Call) PrintJSON(value any) error {
	c.display.stop()
	return json.NewEncoder(c.Out).Encode(value)
}
