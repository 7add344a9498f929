package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"runtime/pprof"
	"runtime/trace"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Call is one invocation of a command.
type Call struct {
	// Flags may get an --output of the command's own, in place of the common one.
	Flags *pflag.FlagSet
	// Out is standard output, or what will be written to --output.
	Out  io.Writer
	JSON bool

	command *cobra.Command
	files   []string
	table   tableFlags
	job     jobFlags
	offers  map[string]func(context.Context) []string
	display *display
	started time.Time

	version, verbose   bool
	output, cpuProfile string
	executionTrace     string
}

func newCall(cmd *cobra.Command, program string) *Call {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(normalName(name))
	})
	return &Call{
		Flags: flags, Out: Stdout(), command: cmd, offers: map[string]func(context.Context) []string{},
		display: newDisplay(program), started: time.Now(),
	}
}

func (c *Call) run(ctx context.Context, do func(context.Context) error) error {
	if c.verbose {
		log.SetOutput(c.display)
	} else {
		slog.SetDefault(slog.New(slog.DiscardHandler))
	}
	if err := cmp.Or(c.checkDryRun(), c.checkStorageOptions()); err != nil {
		return err
	}
	finishProfile, err := record(c.cpuProfile, pprof.StartCPUProfile, pprof.StopCPUProfile)
	if err != nil {
		return err
	}
	defer finishProfile()
	finishTrace, err := record(c.executionTrace, trace.Start, trace.Stop)
	if err != nil {
		return err
	}
	defer finishTrace()
	var held bytes.Buffer
	if c.output == "-" {
		c.output = ""
	}
	if c.output != "" {
		if _, err := c.Path(c.output); err != nil {
			return errclass.Usagef("--output: %v", err)
		}
		c.Out = &held
	}
	err = panics.Catch(func() error { return do(ctx) })
	c.display.stop()
	if errors.Is(err, lanceio.ErrConflict) && c.table.version != "" {
		err = Advise(err, "Nothing was committed. Start again from a newer version than the one that --dataset_version names.")
	}
	if c.output == "" || err != nil && held.Len() == 0 {
		return err
	}
	if writeErr := c.writeOutput(context.WithoutCancel(ctx), held.Bytes()); writeErr != nil {
		// The work is done, and its result may be all that names the files.
		_, _ = Stdout().Write(held.Bytes())
		return errors.Join(err, fmt.Errorf("the result is on standard output, because --output failed: %w", writeErr))
	}
	return err
}

func (c *Call) writeOutput(ctx context.Context, data []byte) error {
	place, err := c.Path(c.output)
	if err != nil {
		return err
	}
	// A device or pipe is written to, not replaced.
	if info, err := os.Lstat(place.Key); place.IsLocal() && err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(place.Key, data, 0o666)
	}
	return place.Put(ctx, data)
}

// Path resolves a path or URI with the call's storage options.
func (c *Call) Path(uri string) (store.Path, error) { return store.Parse(uri, c.StorageOptions()) }

// Note tells the user something on standard error.
func (c *Call) Note(message string) { c.display.note(message) }

// Warn notes each of a job's warnings.
func (c *Call) Warn(warnings []string) {
	for _, warning := range warnings {
		c.Note("warning: " + warning)
	}
}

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
