package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// pythonFlag ends the command line when the Python module is the caller. A wheel holds
// both ends, so the protocol may change in any release:
//
//   - The flags come on standard input, since any user can read a command line. A NUL ends
//     each, and another NUL ends the list.
//   - Standard input then stays open. If it closes, Python has died and the job stops.
//   - Progress, notes and the error go to standard error as one [event] to a line.
const pythonFlag = "--from_python"

// toPython takes the events. It is nil for any other caller.
var toPython io.Writer

// event is of the kind progress, next_job, note or error.
type event struct {
	Kind     string         `json:"event"`
	Text     string         `json:"text,omitempty"`
	Progress *progressEvent `json:"progress,omitempty"`
}

type progressEvent struct {
	Stage string `json:"stage"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
	Pace  string `json:"pace"`
}

// listenToPython replaces pythonFlag in os.Args, if it is there, with the flags that Python sends.
func listenToPython(ctx context.Context) (context.Context, error) {
	last := len(os.Args) - 1
	if last < 1 || os.Args[last] != pythonFlag {
		return ctx, nil
	}
	toPython = os.Stderr
	// Without a listener, a write to a dead Python would end the process in the middle of a commit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	flags, ctx, err := readFlags(ctx, os.Stdin)
	os.Args = append(os.Args[:last], flags...)
	return ctx, err
}

// readFlags returns the list of flags, and a context that ends when in does.
func readFlags(ctx context.Context, in io.Reader) (flags []string, _ context.Context, _ error) {
	r := bufio.NewReader(in)
	for {
		flag, err := r.ReadString(0)
		if err != nil { // a part of the flags could mean another job
			return nil, ctx, errclass.Usagef("%s is for the Python module, and its list of flags did not end", pythonFlag)
		} else if flag == "\x00" {
			break
		}
		flags = append(flags, strings.TrimSuffix(flag, "\x00"))
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, r)
	}()
	return flags, ctx, nil
}

// tellPython sends an event, and reports whether Python is the caller.
func tellPython(e event) bool {
	if toPython != nil {
		_ = json.NewEncoder(toPython).Encode(e) // there is nowhere else to complain
	}
	return toPython != nil
}

// sendProgress is [display.update] for Python, which draws the bars itself.
func (d *display) sendProgress(s *stage, isMilestone bool, now time.Time) {
	if isMilestone || now.Sub(d.shown) >= drawEvery {
		d.shown = now
		tellPython(event{Kind: "progress", Progress: &progressEvent{s.Stage, s.Done, s.Total, s.pace()}})
	}
}
