package fulltext

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

const (
	// Stock Lance holds a whole partition in memory to optimise it, and makes its own about this large.
	maxPartitionBytes = 2 << 30
	// minBuffer is what merging wants for each section of each run.
	minBuffer = 16 << 10
	// maxValueBytes keeps a dictionary or a posting list well within what a file's row can hold.
	maxValueBytes = 256 << 20
)

// tokenRange is the tokens from Start up to End. A nil End is open.
type tokenRange struct {
	Start []byte `json:"start"`
	End   []byte `json:"end"`
}

// task is some of the work on one partition, which is made of the runs from FirstRun up to EndRun.
type task struct {
	Partition int `json:"partition"`
	FirstRun  int `json:"first_run"`
	EndRun    int `json:"end_run"`
	// Postings is nil for the task that writes the partition's other files.
	Postings *tokenRange `json:"postings,omitempty"`
}

func allRuns(parts []indexkind.Part) ([]run, error) {
	infos, err := indexkind.Infos[[]run](parts)
	return slices.Concat(infos...), err
}

func (kind) Divide(_ context.Context, env indexkind.Env, parts []indexkind.Part, n int) (tasks []json.RawMessage, _ error) {
	runs, err := allRuns(parts)
	if err != nil {
		return nil, err
	}
	total := max(sumRuns(runs).work, 1)
	for t := (task{}); t.FirstRun < len(runs); t.Partition, t.FirstRun = t.Partition+1, t.EndRun {
		t.EndRun = t.FirstRun + partitionRuns(runs[t.FirstRun:], env.Memory)
		sum := sumRuns(runs[t.FirstRun:t.EndRun])
		// Each range reads the lengths of all documents, which must not outweigh its own work.
		count := min((int64(n)*sum.work+total-1)/total, max(sum.work/(4*sum.docs+1), 8))
		for _, tokens := range divideTokens(runs[t.FirstRun:t.EndRun], count) {
			t.Postings = &tokens
			tasks = append(tasks, indexkind.Encode(t))
		}
		t.Postings = nil
		tasks = append(tasks, indexkind.Encode(t))
	}
	return tasks, nil
}

// runSum is what some runs add up to. Where they have the same tokens, fstSize and longest are too high.
type runSum struct {
	runs, docs, bytes, fstSize, longest, work int64
}

func (s *runSum) add(r run) {
	s.runs, s.docs, s.bytes = s.runs+1, s.docs+r.Docs, s.bytes+r.File.Size
	s.fstSize, s.longest, s.work = s.fstSize+r.FSTSize, s.longest+r.Longest, s.work+r.end().work()
}

func sumRuns(runs []run) (sum runSum) {
	for _, r := range runs {
		sum.add(r)
	}
	return sum
}

// fits reports whether one partition can be made of the runs. Writing a value takes about four copies of it.
func (s runSum) fits(memory int64) bool {
	return s.bytes <= maxPartitionBytes && s.docs <= memory/16 && s.runs <= memory/(16*minBuffer) &&
		s.fstSize <= min(memory/5, maxValueBytes) && s.longest <= min(memory/10, maxValueBytes)
}

// partitionRuns returns how many runs go into the next partition. Those of the same documents stay together.
func partitionRuns(runs []run, memory int64) (taken int) {
	var sum runSum
	for i, r := range runs {
		if sum.add(r); i+1 < len(runs) && runs[i+1].Docs == 0 {
			continue
		}
		if taken > 0 && !sum.fits(memory) {
			break
		}
		taken = i + 1
	}
	return taken
}

// divideTokens returns at most count ranges of about equal work.
func divideTokens(runs []run, count int64) (ranges []tokenRange) {
	type stretch struct {
		start []byte
		work  int64
	}
	var stretches []stretch
	for _, r := range runs {
		end := r.end()
		for _, s := range slices.Backward(r.Samples) {
			stretches, end = append(stretches, stretch{s.Token, end.work() - s.work()}), s
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return bytes.Compare(a.start, b.start) })
	var start []byte
	total, before := sumRuns(runs).work, int64(0)
	for _, s := range stretches {
		if before*count >= total*int64(len(ranges)+1) && bytes.Compare(start, s.start) < 0 {
			ranges, start = append(ranges, tokenRange{start, s.start}), s.start
		}
		before += s.work
	}
	return append(ranges, tokenRange{Start: start})
}
