package manifest

import (
	"context"
	"encoding/json"
	"fmt"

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
	path, err := root.Join("_refs", "tags").Inside(name + ".json")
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

// BranchRoot returns the folder of a branch, which is laid out like a table.
func BranchRoot(root store.Path, branch string) (store.Path, error) {
	if branch == "" || branch == "main" {
		return root, nil
	}
	return root.Join("tree").Inside(branch)
}
