package workdir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	// DefaultName is the folder in a table that holds its jobs. Stock Lance ignores it.
	DefaultName = "_lancebeam"

	heartbeatEvery = 30 * time.Second
	// leaseDuration leaves time for a cluster to start its workers.
	leaseDuration    = 30 * time.Minute
	maxIdenticalJobs = 64

	// folderFormat changes with the meaning of owners, output notes or commit decisions. A
	// folder of a later format is left alone, as if its job were running.
	folderFormat = 1
)

// owner says who holds a job's folder.
type owner struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	Table  string `json:"table"`
	// process is set if the whole run lives in it. Its end then frees the folder at once.
	process
	Released bool `json:"released,omitempty"`
}

type process struct {
	Machine string `json:"machine,omitempty"`
	PID     int    `json:"pid,omitempty"`
}

func thisProcess() process { return process{machine(), os.Getpid()} }

// ended reports whether the process is known to be gone.
func (p process) ended() bool { return p.PID > 0 && p.Machine == machine() && !processExists(p.PID) }

// Root returns the folder that holds a table's jobs: chosen, or the default.
func Root(table store.Path, chosen string) (store.Path, error) {
	if chosen == "" {
		return table.Join(DefaultName), nil
	}
	return store.Parse(chosen, table.Options)
}

// Acquire starts a run of the job with the given fingerprint. It takes over the
// folder of a dead run of that job, if there is one. inProcess says that no
// other process will work on the run.
func Acquire(ctx context.Context, root, table store.Path, job string, inProcess bool) (Dir, error) {
	me := owner{Format: folderFormat, Run: uuid.NewString(), Table: table.String()}
	if inProcess {
		me.process = thisProcess()
	}
	for twin := range maxIdenticalJobs {
		d := Dir{Dir: scratch.Dir{Path: root.Join(fmt.Sprintf("job-%s-%d", scratch.Fingerprint(me.Table, job), twin))}, Table: table, Run: me.Run}
		files, err := d.Path.List(ctx)
		if err != nil {
			return d, err
		}
		d.Resumed = len(files) > 0
		if won, err := d.takeOver(ctx, files, me); won || err != nil {
			return d, err
		}
	}
	return Dir{}, fmt.Errorf("%d identical jobs are already running in %s", maxIdenticalJobs, root)
}

// Twins returns the other folders of identical jobs, running or not.
func (d Dir) Twins(ctx context.Context) (twins []scratch.Dir, _ error) {
	root, job := d.Path.Join(".."), strings.TrimRight(d.Path.Base(), "0123456789")
	if root.Key == "." { // the top of a bucket
		root.Key = ""
	}
	names, err := root.Folders(ctx)
	for _, name := range names {
		if strings.HasPrefix(name, job) && name != d.Path.Base() {
			twins = append(twins, scratch.Dir{Path: root.Join(name)})
		}
	}
	return twins, err
}

// takeOver makes me the owner, unless the folder has a living one.
func (d Dir) takeOver(ctx context.Context, files []store.Info, me owner) (bool, error) {
	held, err := d.lease(ctx, files)
	if err != nil || held.alive() {
		return false, err
	}
	data, err := json.Marshal(me)
	if err != nil {
		return false, err
	}
	place := d.ownerFile(held.number + 1)
	if err = place.PutIfAbsent(ctx, data); err == nil {
		return true, nil
	}
	var winner owner
	if scratch.ReadJSON(ctx, place, &winner) == nil {
		return winner.Run == me.Run, nil
	}
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return false, fmt.Errorf("cannot write temporary files: %w", err)
}

func (d Dir) ownerFile(number int) store.Path { return d.Path.Join("owner-" + strconv.Itoa(number)) }

// lease is a folder's current owner. With number 0 it has none.
type lease struct {
	owner
	number   int
	lastSeen time.Time
}

func (d Dir) lease(ctx context.Context, files []store.Info) (lease, error) {
	var l lease
	for _, file := range files {
		if digits, ok := strings.CutPrefix(file.Name, "owner-"); ok {
			number, _ := strconv.Atoi(digits)
			l.number = max(l.number, number)
		}
		if file.Modified.After(l.lastSeen) {
			l.lastSeen = file.Modified
		}
	}
	if l.number == 0 {
		return l, nil
	}
	// An owner that has just vanished is removing the folder. It counts as alive
	// until the lease runs out, and so does one that makes no sense.
	err := scratch.ReadJSON(ctx, d.ownerFile(l.number), &l.owner)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, scratch.ErrDamaged) {
		l.owner, err = owner{}, nil
	}
	return l, err
}

func (l lease) alive() bool {
	return l.Format > folderFormat || l.number > 0 && !l.Released && !l.ended() && time.Since(l.lastSeen) < leaseDuration
}

func processExists(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// machine names the space in which a process id means something.
var machine = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return scratch.Fingerprint(host, boot, namespace)
})

// KeepAlive renews the lease until stop is called. Every new file renews it too,
// so this matters only for long steps.
func (d Dir) KeepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(heartbeatEvery); ; {
			select {
			case <-ticks:
				// A missed beat does no harm: the lease outlasts many.
				_ = panics.Catch(func() error { return scratch.Put(ctx, d.Path.Join("heartbeat"), nil) })
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}
