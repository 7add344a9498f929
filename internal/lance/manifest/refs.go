package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lancebeam/lancebeam/internal/store"
)

// Tag is a name for one version of one branch.
type Tag struct {
	// Branch is empty for the main branch.
	Branch  string `json:"branch"`
	Version uint64 `json:"version"`
}

// ReadTag loads a tag of the table at root.
func ReadTag(ctx context.Context, root store.Path, name string) (Tag, error) {
	path, err := root.Join("_refs", "tags").Inside(escapeName(name) + ".json")
	if err != nil {
		return Tag{}, err
	}
	data, err := path.ReadAll(ctx, 1<<20)
	if err != nil {
		return Tag{}, err
	}
	var tag Tag
	if json.Unmarshal(data, &tag) != nil || tag.Version == 0 {
		return Tag{}, fmt.Errorf("tag file %s is damaged", path)
	}
	return tag, nil
}

// escapeName spells a tag as Lance does in its file's name: été is %C3%A9t%C3%A9.
// The only characters that Lance allows and escapes are those beyond ASCII.
func escapeName(name string) string {
	var escaped []byte
	for _, b := range []byte(name) {
		if b < utf8.RuneSelf {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
	}
	return string(escaped)
}

// BranchRoot returns the folder of a branch, which is laid out like a table.
func BranchRoot(root store.Path, branch string) (store.Path, error) {
	if branch == "" || branch == "main" {
		return root, nil
	}
	return root.Join("tree").Inside(branch)
}

// Refs are all tags of a table, and where each of its branches starts.
type Refs struct {
	Tags     []Tag
	Branches map[string]Branch
}

// Branch is where a branch starts.
type Branch struct {
	// Parent is empty for the main branch.
	Parent  string `json:"parentBranch"`
	Version uint64 `json:"parentVersion"`
}

// ReadRefs fails if any of them cannot be read.
func ReadRefs(ctx context.Context, root store.Path) (Refs, error) {
	refs, folder := Refs{Branches: map[string]Branch{}}, root.Join("_refs")
	var files []string
	// One by one, since a listing follows a link only at its top.
	for _, kind := range []string{"tags", "branches"} {
		found, err := folder.Join(kind).List(ctx)
		if err != nil {
			return refs, err
		}
		for _, file := range found {
			files = append(files, kind+"/"+file.Name)
		}
	}
	var adding sync.Mutex
	err := store.InParallel(ctx, len(files), 16, func(ctx context.Context, i int) error {
		kind, name, _ := strings.Cut(files[i], "/")
		name, isJSON := strings.CutSuffix(name, ".json")
		if !isJSON {
			return nil
		}
		place := folder.Join(files[i])
		data, err := place.ReadAll(ctx, 1<<20)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // deleted meanwhile
		} else if err != nil {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		var tag Tag
		var branch Branch
		if kind == "tags" && json.Unmarshal(data, &tag) == nil && tag.Version != 0 {
			refs.Tags = append(refs.Tags, tag)
		} else if kind == "branches" && json.Unmarshal(data, &branch) == nil && branch.Version != 0 {
			refs.Branches[unescape(name)] = branch
		} else {
			return fmt.Errorf("%s is damaged", place)
		}
		return nil
	})
	return refs, err
}

// unescape undoes the escapes in a branch's name, which Lance applies twice to a slash.
func unescape(name string) string {
	for {
		plain, err := url.PathUnescape(name)
		if err != nil || plain == name {
			return name
		}
		name = plain
	}
}

// ForkOf returns the version of an ancestor that a branch descends from, if it does.
func (r Refs) ForkOf(branch, ancestor string) (version uint64, descends bool) {
	for range len(r.Branches) {
		start, known := r.Branches[branch]
		if !known {
			break
		} else if cmp.Or(start.Parent, "main") == cmp.Or(ancestor, "main") {
			return start.Version, true
		}
		branch = start.Parent
	}
	return 0, false
}

// ListBranches returns the manifests of each branch. One that is being created has no record yet.
func (r Refs) ListBranches(ctx context.Context, root store.Path) (map[string][]store.Path, error) {
	files, err := root.Join("tree").List(ctx)
	if err != nil {
		return nil, err
	}
	manifests := map[string][]store.Path{}
	for _, file := range files {
		if branch, ok := strings.CutSuffix(path.Dir(file.Name), "/"+VersionsDir); ok && path.Ext(file.Name) == suffix {
			manifests[unescape(branch)] = append(manifests[unescape(branch)], root.Join("tree", file.Name))
		}
	}
	for branch := range r.Branches {
		if len(manifests[branch]) > 0 {
			continue
		}
		// Its folder may be behind a link.
		folder := root.Join("tree", branch)
		listing, err := List(ctx, folder)
		if err != nil {
			return nil, err
		} else if len(listing.Versions) == 0 {
			return nil, fmt.Errorf("branch %q has no version in %s", branch, folder)
		}
		for _, version := range listing.Versions {
			manifests[branch] = append(manifests[branch], listing.Naming.Path(folder, version))
		}
	}
	return manifests, nil
}
