package forge

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// treeEntryOverhead approximates an entry's bytes in memory beyond its text.
const treeEntryOverhead = 80

type treeEntry struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
	Size int64  `json:"size"`
}

// tree is a listing sorted by path. A truncated one keeps no entries.
type tree struct {
	Entries   []treeEntry `json:"tree"`
	Truncated bool        `json:"truncated"`
}

// treeKey names a listing in the App's cache.
func (r *Repo) treeKey(sha string, recursive bool) string {
	return fmt.Sprint(r.repository.ID, " ", sha, " ", recursive)
}

// tree lists a tree, or a commit's root. With maxBytes, a longer answer is broken off and counts as truncated.
func (r *Repo) tree(ctx context.Context, sha string, recursive bool, maxBytes int) (tree, error) {
	if cached, found := r.session.app.trees.get(r.treeKey(sha, recursive)); found {
		return cached, nil
	}
	c := get("read a tree", "git/trees/%s", segment(sha))
	if c.maxBytes = maxBytes; recursive {
		c.path += "?recursive=1"
	}
	var listed tree
	if _, err := r.do(ctx, c, &listed); errors.Is(err, errBrokenOff) {
		return tree{Truncated: true}, nil
	} else if err != nil {
		return tree{}, err
	}
	if listed.Truncated {
		listed.Entries = nil
	} else if listed.Entries == nil {
		return tree{}, fmt.Errorf("read a tree: the answer has no entries for %s", sha)
	}
	slices.SortFunc(listed.Entries, func(a, b treeEntry) int { return strings.Compare(a.Path, b.Path) })
	for i, entry := range listed.Entries {
		// Names that are not UTF-8 can arrive alike, and one would hide the other.
		if i > 0 && entry.Path == listed.Entries[i-1].Path {
			return tree{}, invalid("the tree %s lists %q twice", sha, entry.Path)
		}
	}
	r.keepTree(sha, recursive, listed)
	return listed, nil
}

func (r *Repo) keepTree(sha string, recursive bool, listed tree) {
	size := 0
	for _, entry := range listed.Entries {
		size += len(entry.Path) + len(entry.SHA) + treeEntryOverhead
	}
	r.session.app.trees.put(r.treeKey(sha, recursive), listed, size)
}

// directories splits the recursive listing of sha into that of each directory, by its sha.
func (t tree) directories(sha string) map[string][]treeEntry {
	byPath := map[string][]treeEntry{}
	for _, entry := range t.Entries {
		directory, name := path.Split(entry.Path)
		entry.Path = strings.Clone(name) // or the cache would hold on to the whole path
		byPath[directory] = append(byPath[directory], entry)
	}
	bySHA := map[string][]treeEntry{sha: byPath[""]}
	for _, entry := range t.Entries {
		if entry.Type == "tree" {
			bySHA[entry.SHA] = byPath[entry.Path+"/"]
		}
	}
	return bySHA
}

// Files lists the paths of a commit's files, links and submodules.
func (r *Repo) Files(ctx context.Context, sha string) ([]string, error) {
	const most = 2_000_000
	files, err := r.diffTrees(ctx, "", sha, most)
	return convert(files, func(f File) string { return f.Path }), err
}
