package forge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// GitHub lists one directory, or all below it, and does not tell beforehand how much that is. So the first costs
// requests and the second bytes. A repository is read in whole subtrees until one of them turns out to be large,
// and from then on a directory at a time, for as long as that takes few requests.
const (
	// smallSubtreeBytes is about 2,000 entries.
	smallSubtreeBytes = 512 << 10
	// Past this many differing directories of a small repository, two large requests beat two small ones for each.
	manyDirectories = 4
	// directoryRequests is what one comparison may spend on single directories.
	directoryRequests = 64
)

var errTooManyFiles = errors.New("too many files")

// treePair is a directory on both sides. A side that lacks it has no sha.
type treePair struct {
	prefix     string // empty, or ending in a slash
	base, head string
}

// treeDiff holds the directories that one comparison has read. Its maps are by sha.
type treeDiff struct {
	repo     *Repo
	listings map[string][]treeEntry
	// whole marks the directories of which all below is in listings.
	whole   map[string]bool
	parents map[string]string
	// spare is what is left of directoryRequests.
	spare int
}

// diffTrees lists the paths that differ between two commits, level by level. No sha stands for an empty tree.
func (r *Repo) diffTrees(ctx context.Context, base, head string, maxFiles int) (files []File, err error) {
	d := treeDiff{
		repo: r, listings: map[string][]treeEntry{"": nil}, whole: map[string]bool{"": true}, parents: map[string]string{},
		spare: directoryRequests,
	}
	for level := []treePair{{base: base, head: head}}; len(level) > 0; {
		var below []treePair
		for _, pair := range level {
			changed, directories, err := d.compare(ctx, pair)
			if err != nil {
				return nil, err
			}
			if files, below = append(files, changed...), append(below, directories...); len(files) > maxFiles {
				return nil, errTooManyFiles
			}
		}
		if level = below; len(level) > 0 {
			if err := d.readAhead(ctx, level); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// compare returns the files and the directories that differ directly in a directory.
func (d *treeDiff) compare(ctx context.Context, pair treePair) ([]File, []treePair, error) {
	if pair.base == "" || pair.head == "" {
		// All below it differs.
		if _, err := d.readSubtree(ctx, pair.base+pair.head, 0); err != nil {
			return nil, nil, err
		}
	}
	base, err := d.readDirectory(ctx, pair.base, pair.prefix)
	if err != nil {
		return nil, nil, err
	}
	head, err := d.readDirectory(ctx, pair.head, pair.prefix)
	if err != nil {
		return nil, nil, err
	}
	files, directories := diffEntries(pair.prefix, base, head)
	for _, directory := range directories {
		d.parents[directory.base], d.parents[directory.head] = pair.base, pair.head
	}
	delete(d.parents, "")
	return files, directories, nil
}

// readDirectory keeps what it returns for the next push, which changes few of a pull request's directories.
func (d *treeDiff) readDirectory(ctx context.Context, sha, prefix string) ([]treeEntry, error) {
	if d.has(sha) {
		d.repo.keepTree(sha, false, tree{Entries: d.listings[sha]})
		return d.listings[sha], nil
	}
	d.spare--
	listed, err := d.repo.tree(ctx, sha, false, 0)
	if err == nil && listed.Truncated {
		err = invalid("the directory %q has more entries than GitHub lists", "/"+prefix)
	}
	d.listings[sha] = listed.Entries
	return listed.Entries, err
}

// has tells whether a directory can be listed without a request.
func (d *treeDiff) has(sha string) bool {
	if _, read := d.listings[sha]; read {
		return true
	}
	cached, found := d.repo.session.app.trees.get(d.repo.treeKey(sha, false))
	if found && !cached.Truncated {
		d.listings[sha] = cached.Entries
	}
	return found && !cached.Truncated
}

// readSubtree reads all below a directory, unless that is more than maxBytes or than GitHub lists.
func (d *treeDiff) readSubtree(ctx context.Context, sha string, maxBytes int) (done bool, err error) {
	if d.whole[sha] {
		return true, nil
	}
	listed, err := d.repo.tree(ctx, sha, true, maxBytes)
	if err != nil || listed.Truncated {
		return false, err
	}
	for sha, entries := range listed.directories(sha) {
		d.listings[sha], d.whole[sha] = entries, true
	}
	return true, nil
}

// readAhead reads the subtrees that are worth their bytes, before a level is compared.
func (d *treeDiff) readAhead(ctx context.Context, level []treePair) error {
	var shas []string
	for _, pair := range level {
		shas = append(shas, pair.base, pair.head)
	}
	large := &d.repo.session.app.largeRepositories
	if _, known := large.Load(d.repo.repository.ID); !known {
		if done, err := d.readSmall(ctx, shas, len(level) > manyDirectories); done || err != nil {
			return err
		}
		large.Store(d.repo.repository.ID, true)
	}
	return d.readWide(ctx, shas)
}

// readSmall reads the subtrees of some directories, or of their parents, and stops at the first that is large.
func (d *treeDiff) readSmall(ctx context.Context, shas []string, parents bool) (done bool, err error) {
	for _, sha := range slices.DeleteFunc(slices.Clone(shas), func(sha string) bool { return d.whole[sha] }) {
		if parents {
			sha = d.parents[sha]
		}
		if done, err := d.readSubtree(ctx, sha, smallSubtreeBytes); !done {
			return false, err
		}
	}
	return true, nil
}

// readWide reads subtrees where a level has more directories than there are requests to spare.
func (d *treeDiff) readWide(ctx context.Context, shas []string) error {
	unread := slices.DeleteFunc(shas, d.has)
	// The next level may be as wide as this one.
	if 2*len(unread) <= d.spare {
		return nil
	}
	children := map[string]int{}
	for _, sha := range unread {
		children[d.parents[sha]]++
	}
	mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(children[b], children[a]), cmp.Compare(a, b)) }
	for _, parent := range slices.SortedFunc(maps.Keys(children), mostFirst) {
		mostDiffer := 2*children[parent] > len(lists.Filter(d.listings[parent], func(e treeEntry) bool { return e.Type == "tree" }))
		if children[parent] == 1 || len(unread) <= d.spare && !mostDiffer {
			continue
		}
		if _, err := d.readSubtree(ctx, parent, 0); err != nil {
			return err
		}
		unread = slices.DeleteFunc(unread, d.has)
	}
	for _, sha := range unread {
		if _, err := d.readSubtree(ctx, sha, 0); err != nil {
			return err
		}
	}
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
