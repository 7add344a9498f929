package manifest

import (
	"context"
	"encoding/json"
	"fmt"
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
