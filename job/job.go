// Package job holds the settings that every kind of job shares.
package job

// Options says what a job may use and whom it tells how it is going. The zero
// value suits a job that runs in this process.
type Options struct {
	// Memory is the budget of one worker process, in bytes. The default is half
	// of the machine's or container's memory, and at most 1 GiB a thread.
	Memory int64
	// Threads is the number of cores that one worker process uses. The default
	// is all that it may.
	Threads int
	// WorkDir is a path or URI for temporary files. The default is a folder
	// inside the table, which stock Lance ignores.
	WorkDir string
	// ConflictRetries is how often a job plans again after losing to another writer.
	// The default is 5, and a negative number means never. Nobody can plan again for a
	// detached job, or for one that is part of your own pipeline.
	ConflictRetries int

	// Cluster says that the work is done in other processes, among which a
	// runner spreads it and may repeat it.
	Cluster bool
	// Detached says that nobody waits for the job, so that its last step removes
	// the temporary files.
	Detached bool
	// Output is a path or URI to which a detached job writes its result as JSON.
	Output string

	// Progress, if set, is called as work gets done, from one goroutine at a time.
	Progress func(Progress)
	// Note, if set, is told of choices that the job made and the user may not expect.
	Note func(message string)

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Progress is how far one stage of a job has come, in rows.
type Progress struct {
	Stage       string
	Done, Total int64
}
