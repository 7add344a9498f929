package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

// note lists what the expired versions named, from before their manifests go until
// their files have gone too. Without it an interrupted run would leave those files
// unverified for seven days.
type note struct {
	Format   int      `json:"format"`
	Verified []string `json:"verified"`
}

const noteFormat = 1

func (c *cleaner) notesFolder() store.Path { return c.root().Join(workdir.DefaultName, "cleanup") }

// readNotes passes over one that it does not understand, whose files then wait as unverified ones do.
func (c *cleaner) readNotes(ctx context.Context) error {
	files, err := c.notesFolder().List(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		place := c.notesFolder().Join(file.Name)
		data, err := place.ReadAll(ctx, manifest.MaxSize)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var n note
		if json.Unmarshal(data, &n) == nil && n.Format == noteFormat {
			for _, name := range n.Verified {
				c.verified[name] = true
			}
		}
		c.notes = append(c.notes, place)
	}
	return nil
}

func (c *cleaner) writeNote(ctx context.Context) error {
	n := note{Format: noteFormat}
	for _, name := range slices.Sorted(maps.Keys(c.verified)) {
		if c.verified[name] && !c.kept[name] {
			n.Verified = append(n.Verified, name)
		}
	}
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	c.notes = append(c.notes, c.notesFolder().Join(uuid.NewString()+".json"))
	return c.notes[len(c.notes)-1].Put(ctx, data)
}

func (c *cleaner) remove(ctx context.Context) error {
	// First, since a dead job's outputs are judged by the versions since it began.
	for i, job := range slices.Backward(c.deadJobs) {
		if removed, err := job.Remove(ctx); err != nil {
			return err
		} else if !removed {
			c.deadJobs = slices.Delete(c.deadJobs, i, i+1)
		}
	}
	if len(c.expired) > 0 {
		if err := c.removeVersions(ctx); err != nil {
			return err
		}
	}
	if len(c.files) > 0 {
		// A restore or a new branch may have brought some of the files back into use.
		if _, _, err := c.keepNewest(ctx, c.listing.Latest()); err != nil {
			return err
		} else if _, _, err := c.readRefs(ctx); err != nil {
			return err
		}
	}
	c.files = slices.DeleteFunc(c.files, func(f File) bool { return c.kept[f.Path] || c.kept[ownerOf(f.Path)] })
	var paths []store.Path
	for _, file := range c.files {
		paths = append(paths, c.root().Join(file.Path))
	}
	if err := removeAll(ctx, paths); err != nil {
		return err
	}
	c.removeEmptyFolders()
	err := removeAll(ctx, c.notes)
	c.removeEmptiedInBucket(ctx)
	if c.root().IsLocal() {
		_ = os.Remove(c.notesFolder().Key)
		_ = os.Remove(c.root().Join(workdir.DefaultName).Key)
	}
	return err
}

func (c *cleaner) removeVersions(ctx context.Context) error {
	if err := c.writeNote(ctx); err != nil {
		return err
	}
	// Stock Lance looks for newer versions from the hinted one on, and would stop at a gap.
	c.listing.Hint(ctx, c.root(), c.listing.Latest())
	return removeAll(ctx, c.pathsOf(c.expired))
}

func removeAll(ctx context.Context, paths []store.Path) error {
	return store.InParallel(ctx, len(paths), requests, func(ctx context.Context, i int) error { return paths[i].Remove(ctx) })
}

// removeEmptyFolders is for a disk. Removing a folder that is not empty fails, as it should.
func (c *cleaner) removeEmptyFolders() {
	if !c.root().IsLocal() {
		return
	}
	emptied := names{}
	for _, file := range c.files {
		emptied[ownerOf(file.Path)] = true
	}
	for _, folder := range []string{manifest.IndexesDir, manifest.DataDir} {
		entries, _ := os.ReadDir(c.root().Join(folder).Key)
		for _, entry := range entries {
			// A data file's sidecars have a folder of its name.
			owner := ownerOf(folder + "/" + entry.Name() + map[string]string{manifest.DataDir: ".lance"}[folder])
			info, err := entry.Info()
			if err != nil || !entry.IsDir() || owner == "" {
				continue
			}
			if goes, _ := c.judge(store.Info{Name: owner, Modified: info.ModTime()}); goes || emptied[owner] {
				removeIfEmpty(c.root().Join(folder, entry.Name()).Key)
			}
		}
	}
}

// removeEmptiedInBucket is for a bucket with real folders, which keeps any that is not empty.
func (c *cleaner) removeEmptiedInBucket(ctx context.Context) {
	if c.root().IsLocal() || !c.root().HasFolders(ctx) {
		return
	}
	emptied := names{}
	for _, file := range c.files {
		for folder := path.Dir(file.Path); strings.Contains(folder, "/"); folder = path.Dir(folder) {
			emptied[folder] = true
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(emptied))) {
		c.root().Join(folder).RemoveIfEmpty(ctx)
	}
	c.notesFolder().RemoveIfEmpty(ctx)
	c.root().Join(workdir.DefaultName).RemoveIfEmpty(ctx)
}

// removeIfEmpty removes a folder that holds nothing but empty folders.
func removeIfEmpty(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			removeIfEmpty(filepath.Join(folder, entry.Name()))
		}
	}
	_ = os.Remove(folder)
}
