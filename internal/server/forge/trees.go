package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// Past this many differing directories, two large requests beat two small ones for each.
	manyDirectories = 4
	// treeEntryOverhead approximates an entry's bytes in memory beyond its text.
	treeEntryOverhead = 80
)

var errTooManyFiles = errors.New("too many files")

type treeEntry struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
}

// tree is a listing sorted by path. A truncated one keeps no entries.
type tree struct {
	Entries   []treeEntry `json:"tree"`
	Truncated bool        `json:"truncated"`
}

// tree lists a tree, or a commit's root. No sha stands for an empty tree.
func (r *Repo) tree(ctx context.Context, sha string, recursive bool) (tree, error) {
	if sha == "" {
		return tree{}, nil
	}
	c := get("read a tree", "git/trees/%s", segment(sha))
	if recursive {
		c.path += "?recursive=1"
	}
	key := fmt.Sprint(r.repository.ID, " ", c.path)
	if cached, found := r.session.app.trees.get(key); found {
		return cached, nil
	}
	var listed tree
	if _, err := r.do(ctx, c, &listed); err != nil {
		return tree{}, err
	}
	if listed.Truncated {
		listed.Entries = nil
	} else if listed.Entries == nil {
		return tree{}, fmt.Errorf("read a tree: the answer has no entries for %s", sha)
	}
	slices.SortFunc(listed.Entries, func(a, b treeEntry) int { return strings.Compare(a.Path, b.Path) })
	size := 0
	for i, entry := range listed.Entries {
		// Names that are not UTF-8 can arrive alike, and one would hide the other.
		if i > 0 && entry.Path == listed.Entries[i-1].Path {
			return tree{}, invalid("the tree %s lists %q twice", sha, entry.Path)
		}
		size += len(entry.Path) + len(entry.SHA) + treeEntryOverhead
	}
	r.session.app.trees.put(key, listed, size)
	return listed, nil
}

// treePair is a directory on both sides. A side that lacks it has no sha.
type treePair struct {
	prefix     string // empty, or ending in a slash
	base, head string
}

// treeDiff collects the paths that differ between two trees.
type treeDiff struct {
	repo     *Repo
	maxFiles int
	files    []File
}

// walk compares one level, then the directories that differ on it.
func (d *treeDiff) walk(ctx context.Context, pair treePair) error {
	base, head, whole, err := d.read(ctx, pair, false)
	if err != nil {
		return err
	}
	if !whole {
		return invalid("the directory %q has more entries than GitHub lists", "/"+pair.prefix)
	}
	files, directories := diffEntries(pair.prefix, base, head)
	// Below the root, a walk means that the recursive listing was already cut short.
	if pair.prefix == "" && len(directories) > manyDirectories {
		if done, err := d.tryRecursively(ctx, pair); done || err != nil {
			return err
		}
	}
	if err := d.add(files); err != nil {
		return err
	}
	for _, directory := range directories {
		if err := d.descend(ctx, directory); err != nil {
			return err
		}
	}
	return nil
}

// descend compares everything below a directory, at once if it can and otherwise level by level.
func (d *treeDiff) descend(ctx context.Context, pair treePair) error {
	if done, err := d.tryRecursively(ctx, pair); done || err != nil {
		return err
	}
	return d.walk(ctx, pair)
}

// tryRecursively compares everything below a directory, unless GitHub truncates it.
func (d *treeDiff) tryRecursively(ctx context.Context, pair treePair) (done bool, err error) {
	base, head, whole, err := d.read(ctx, pair, true)
	if err != nil || !whole {
		return false, err
	}
	files, _ := diffEntries(pair.prefix, base, head)
	return true, d.add(files)
}

func (d *treeDiff) read(ctx context.Context, pair treePair, recursive bool) (base, head []treeEntry, whole bool, err error) {
	before, err := d.repo.tree(ctx, pair.base, recursive)
	if err != nil || before.Truncated {
		return nil, nil, false, err
	}
	after, err := d.repo.tree(ctx, pair.head, recursive)
	if err != nil || after.Truncated {
		return nil, nil, false, err
	}
	return before.Entries, after.Entries, true, nil
}

func (d *treeDiff) add(files []File) error {
	if len(d.files)+len(files) > d.maxFiles {
		return errTooManyFiles
	}
	d.files = append(d.files, files...)
	return nil
}

// diffEntries merges two sorted listings. A path that is a file on one side and
// a directory on the other comes out as both.
func diffEntries(prefix string, base, head []treeEntry) (files []File, directories []treePair) {
	for len(base) > 0 || len(head) > 0 {
		var before, after treeEntry
		switch {
		case len(head) == 0 || (len(base) > 0 && base[0].Path < head[0].Path):
			before, base = base[0], base[1:]
			after.Path = before.Path
		case len(base) == 0 || head[0].Path < base[0].Path:
			after, head = head[0], head[1:]
			before.Path = after.Path
		default:
			before, after, base, head = base[0], head[0], base[1:], head[1:]
		}
		if before == after {
			continue
		}
		file := File{Path: prefix + after.Path}
		directory := treePair{prefix: file.Path + "/"}
		if before.Type == "tree" {
			directory.base = before.SHA
		} else {
			file.BaseMode, file.BaseBlob = before.Mode, before.SHA
		}
		if after.Type == "tree" {
			directory.head = after.SHA
		} else {
			file.Mode, file.Blob = after.Mode, after.SHA
		}
		if file.Blob != "" || file.BaseBlob != "" {
			files = append(files, file)
		}
		if directory.base != directory.head {
			directories = append(directories, directory)
		}
	}
	return files, directories
}

// Files lists the paths of a commit's files, links and submodules.
func (r *Repo) Files(ctx context.Context, sha string) ([]string, error) {
	const most = 2_000_000
	diff := treeDiff{repo: r, maxFiles: most}
	err := diff.descend(ctx, treePair{head: sha})
	return convert(diff.files, func(f File) string { return f.Path }), err
}
