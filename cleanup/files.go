package cleanup

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

// folders are the only ones that are looked into.
var folders = []string{manifest.DataDir, manifest.DeletionsDir, manifest.TransactionsDir, manifest.IndexesDir, manifest.VersionsDir}

// rules say which names are Lance's. The first group is what a manifest would name
// for the file to stay, once the rule's ending is added.
var rules = []struct {
	pattern *regexp.Regexp
	ending  string
}{
	{regexp.MustCompile(`^(data/[^/]+\.lance|_deletions/[^/]+\.(?:arrow|bin)|_transactions/[^/]+\.txn)$`), ""},
	{regexp.MustCompile(`^(_indices/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/|$)`), ""},
	{regexp.MustCompile(`^(data/[^/]+)/[^/]+\.blob$`), ".lance"},
	{regexp.MustCompile(`^((?:data|_versions)/\.tmp[^/]*)$`), ""},
}

// ownerOf returns what a manifest would name for a file to stay, or "" if the file's name is not known.
func ownerOf(name string) string {
	for _, rule := range rules {
		if match := rule.pattern.FindStringSubmatch(name); match != nil {
			return match[1] + rule.ending
		}
	}
	return ""
}

// plan lists the files before it reads the manifests, so that a file which is
// committed in between is seen with its version.
func (c *cleaner) plan(ctx context.Context) error {
	found := make([][]store.Info, len(folders))
	err := store.InParallel(ctx, len(folders), len(folders), func(ctx context.Context, i int) (err error) {
		found[i], err = c.root().Join(folders[i]).List(ctx)
		for j := range found[i] {
			found[i][j].Name = folders[i] + "/" + found[i][j].Name
		}
		return err
	})
	if err != nil {
		return err
	}
	jobs, err := workdir.Jobs(ctx, c.folders.Work, c.root())
	if err != nil {
		return err
	}
	if err := c.readHistory(ctx); err != nil {
		return err
	}
	for _, job := range jobs {
		if !job.Running {
			c.deadJobs = append(c.deadJobs, job)
			continue
		}
		for _, output := range job.Outputs {
			c.kept[string(output)] = true
		}
	}
	all := slices.Concat(found...)
	if err := cmp.Or(c.keepDetached(ctx, all), c.readNotes(ctx)); err != nil {
		return err
	}
	c.choose(all)
	return nil
}

var detached = regexp.MustCompile(`^_versions/d\d+\.manifest$`)

// keepDetached keeps what the versions outside the table's history name.
func (c *cleaner) keepDetached(ctx context.Context, files []store.Info) error {
	var paths []store.Path
	for _, file := range files {
		if detached.MatchString(file.Name) {
			paths = append(paths, c.root().Join(file.Name))
		}
	}
	return c.visit(ctx, paths, c.keep)
}

func (c *cleaner) choose(files []store.Info) {
	expired := names{}
	for _, place := range c.pathsOf(c.expired) {
		expired[manifest.VersionsDir+"/"+place.Base()] = true
	}
	for _, file := range files {
		switch goes, unverified := c.judge(file); {
		case expired[file.Name]:
			c.manifests = append(c.manifests, File{Path: file.Name, Bytes: file.Size})
		case goes:
			c.files = append(c.files, File{Path: file.Name, Bytes: file.Size, Unverified: unverified})
		case unverified:
			c.unverifiedKept++
		}
	}
}

// judge reports whether a file goes, and whether it is Lance's and yet in no version.
func (c *cleaner) judge(file store.Info) (goes, unverified bool) {
	owner := ownerOf(file.Name)
	switch {
	case c.kept[file.Name] || c.kept[owner] || c.managedBlobs && path.Ext(file.Name) == ".blob":
		return false, false
	case c.verified[owner] || c.verified[file.Name] && path.Ext(file.Name) == ".lance":
		return true, false
	case owner == "":
		return false, false
	}
	return c.DeleteUnverified || file.Modified.Before(c.now.Add(-unverifiedAge)), true
}
