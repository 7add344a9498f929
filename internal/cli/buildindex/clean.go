package buildindex

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
)

var cleanCommand = cli.Command{
	Name:    "clean",
	Summary: "List or remove the temporary files of jobs that were killed or failed.\nA job whose files are removed starts afresh when it is run again.",
	Usage:   "--dataset URI [--remove] [flags]",
	Examples: []string{
		"buildindex clean --dataset flights.lance",
		"buildindex clean --dataset flights.lance --remove",
	},
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		remove := c.Flags.Bool("remove", false, "remove the files of dead jobs")
		workDir := c.Flags.String("work_dir", "", "the path or `URI` where the jobs keep temporary files, if not in the table")
		return func(ctx context.Context) error {
			table, err := c.OpenTable(ctx)
			if err != nil {
				return err
			}
			folders, err := engine.FoldersOf((*lance.Table)(table), *workDir)
			if err != nil {
				return err
			}
			jobs, err := workdir.Jobs(ctx, folders.Work, folders.Table)
			if err != nil {
				return err
			}
			found, err := cleanJobs(ctx, jobs, *remove)
			if err != nil {
				return err
			}
			return c.Print(found, func(w io.Writer) { printLeftovers(w, found) })
		}
	},
}

// leftover is one job's temporary files.
type leftover struct {
	Path string `json:"path"`
	// State is running, dead or removed.
	State    string    `json:"state"`
	LastSeen time.Time `json:"last_seen"`
	Files    int       `json:"files"`
	Bytes    int64     `json:"bytes"`
}

func cleanJobs(ctx context.Context, jobs []workdir.Job, remove bool) ([]leftover, error) {
	found := []leftover{}
	for _, job := range jobs {
		state := "running"
		if !job.Running && !remove {
			state = "dead"
		} else if !job.Running {
			if removed, err := job.Remove(ctx); err != nil {
				return nil, err
			} else if removed {
				state = "removed"
			}
		}
		found = append(found, leftover{job.Path.String(), state, job.LastSeen, job.Files, job.Bytes})
	}
	return found, nil
}

func printLeftovers(w io.Writer, found []leftover) {
	closing := ""
	if len(found) == 0 {
		closing = "No job has left anything behind.\n"
	}
	for _, job := range found {
		fmt.Fprintf(w, "%-8s %s  %s, %s, last active %s\n",
			job.State, cli.Safe(job.Path), cli.Counted(job.Files, "file"), cli.Bytes(job.Bytes), humanize.Time(job.LastSeen))
		if job.State == "dead" {
			closing = "Run a dead job's command again to resume it, or add --remove here to remove its files.\n"
		}
	}
	fmt.Fprint(w, closing)
}
