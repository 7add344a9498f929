package store

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
)

// ManifestStore is a service that decides which manifest is each version of one branch
// of a table. Lance calls it an external manifest store.
type ManifestStore interface {
	// Latest gives version 0 if the service has no record of the table's versions, and
	// errclass.ErrNotFound if it says that there is no such table.
	Latest(ctx context.Context) (Record, error)
	// Create records a staged manifest, and returns what the service made of that. Its
	// errors mean what those of [Path.PutIfAbsent] do.
	Create(ctx context.Context, staged Record) (Record, error)
	// Finalize points a record at the manifest's final name, if the service lets a client.
	Finalize(ctx context.Context, final Record) (changed bool, _ error)
}

// Record is where the manifest of a version is.
type Record struct {
	Version uint64 `json:"version"`
	// Key has no scheme, bucket or leading slash.
	Key  string `json:"manifest_path"`
	Size int64  `json:"manifest_size"`
}

// ManifestStore returns that of the table at p, or nil if its folder decides.
func (p Path) ManifestStore() ManifestStore {
	if _, ok := p.inTable(); ok && p.Options[managedOption] == "true" {
		return managedVersions{p}
	} else if p.DynamoDBTable != "" {
		return dynamoDB{p}
	}
	return nil
}

// managedVersions are those that a REST namespace keeps.
type managedVersions struct{ root Path }

func (m managedVersions) branch() (string, error) {
	name, _ := m.root.inTable()
	branch, ok := strings.CutPrefix(name, "tree/")
	switch {
	case name != "" && !ok:
		return "", fmt.Errorf("%s is inside table %s, and is not a branch of it", m.root, m.root.Options[tableOption])
	case m.root.IsLocal():
		return branch, nil
	}
	return url.PathUnescape(branch)
}

func (m managedVersions) call(ctx context.Context, verb, route string, query url.Values, body map[string]any, reply any) error {
	branch, err := m.branch()
	if err != nil {
		return err
	} else if branch != "" {
		body["branch"] = branch
		query.Set("branch", branch)
	}
	n, err := OpenNamespace(m.root.Options[namespaceOption], m.root.Options)
	if err != nil {
		return err
	}
	return n.call(ctx, verb, dotted.Split(m.root.Options[tableOption]), route, query, body, reply)
}

func (m managedVersions) Latest(ctx context.Context) (latest Record, _ error) {
	var reply struct{ Versions []Record }
	query := url.Values{"descending": {"true"}, "limit": {"1"}}
	err := m.call(ctx, "list the versions of", "table/%s/version/list", query, map[string]any{"descending": true, "limit": 1}, &reply)
	for _, record := range reply.Versions {
		if record.Version > latest.Version {
			latest = record
		}
	}
	// A server from before branches would answer for the main one, and commit to it.
	if branch, _ := m.branch(); err == nil && branch != "" && !strings.HasSuffix(path.Dir(path.Dir(latest.Key)), "/tree/"+branch) {
		return Record{}, fmt.Errorf("namespace %s has no version of branch %q", m.root.Options[namespaceOption], branch)
	}
	return latest, err
}

func (m managedVersions) Create(ctx context.Context, staged Record) (Record, error) {
	scheme := "V1"
	if digits, _, _ := strings.Cut(path.Base(staged.Key), "."); len(digits) == 20 {
		scheme = "V2"
	}
	var reply struct{ Version Record }
	err := m.call(ctx, "create a version of", "table/%s/version/create", url.Values{}, map[string]any{
		"version": staged.Version, "manifest_path": staged.Key, "manifest_size": staged.Size, "naming_scheme": scheme,
	}, &reply)
	if err == nil && reply.Version.Version != staged.Version {
		err = fmt.Errorf("namespace %s was asked for version %d, and answered with %d", m.root.Options[namespaceOption], staged.Version, reply.Version.Version)
	}
	return reply.Version, err
}

func (managedVersions) Finalize(context.Context, Record) (bool, error) { return false, nil }
