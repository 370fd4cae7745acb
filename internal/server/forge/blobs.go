package forge

import (
	"context"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// EntryKind tells what a path is in a commit.
type EntryKind int

// The kinds of entry. EntryLink is a symbolic link or a submodule, at the path or on the way to it.
const (
	EntryMissing EntryKind = iota
	EntryFile
	EntryDirectory
	EntryLink
)

// Entry is what a commit has at a path. Equal entries have the same content.
type Entry struct {
	Kind EntryKind
	SHA  string
	// Size is that of a file, in bytes.
	Size int64
}

// Entry looks a path up in a commit's trees. A commit that GitHub does not have is an error, never a missing path.
func (r *Repo) Entry(ctx context.Context, commit, path string) (Entry, error) {
	if !isFullSHA(commit) {
		return Entry{}, invalid("the commit %q is not a full sha", commit)
	}
	entry := Entry{Kind: EntryDirectory, SHA: commit}
	for name := range strings.SplitSeq(path, "/") {
		if entry.Kind == EntryLink {
			break
		}
		if entry.Kind != EntryDirectory {
			return Entry{}, nil
		}
		listed, err := r.tree(ctx, entry.SHA, false, 0)
		if err != nil {
			return Entry{}, err
		}
		if listed.Truncated {
			return Entry{}, invalid("a directory above %q has more entries than GitHub lists", path)
		}
		at, found := slices.BinarySearchFunc(listed.Entries, name, func(e treeEntry, name string) int { return strings.Compare(e.Path, name) })
		if !found {
			return Entry{}, nil
		}
		entry = listed.Entries[at].entry()
	}
	return entry, nil
}

func (e treeEntry) entry() Entry {
	const symbolicLink = "120000"
	switch {
	case e.Type == "tree":
		return Entry{Kind: EntryDirectory, SHA: e.SHA}
	case e.Type != "blob" || e.Mode == symbolicLink:
		return Entry{Kind: EntryLink, SHA: e.SHA}
	}
	return Entry{Kind: EntryFile, SHA: e.SHA, Size: e.Size}
}

// Blob returns the content of a file, which is read-only and never nil. The caller has judged its size.
func (r *Repo) Blob(ctx context.Context, file Entry) ([]byte, error) {
	key := fmt.Sprint(r.repository.ID, " ", file.SHA)
	if cached, found := r.session.app.blobs.get(key); found {
		return cached, nil
	}
	var blob struct {
		Content string `json:"content"`
	}
	if _, err := r.do(ctx, get("read a file", "git/blobs/%s", file.SHA), &blob); err != nil {
		return nil, err
	}
	content, err := base64.StdEncoding.DecodeString(blob.Content)
	if err != nil || int64(len(content)) != file.Size {
		return nil, fmt.Errorf("read a file: the answer does not hold the %d bytes of %s", file.Size, file.SHA)
	}
	r.session.app.blobs.put(key, content, len(content))
	return content, nil
}

// MergeBase returns the newest commit that two others share.
func (r *Repo) MergeBase(ctx context.Context, base, head string) (string, error) {
	if cached, found := r.session.app.mergeBases.get(r.mergeBaseKey(base, head)); found {
		return cached, nil
	}
	compared, err := r.compare(ctx, base, head)
	return compared.MergeBase.SHA, err
}

func (r *Repo) mergeBaseKey(base, head string) string {
	return fmt.Sprint(r.repository.ID, " ", base, " ", head)
}

// FormerPath returns where a file that is new since the commit older was moved from, or "" if it was written anew.
// It is not known if GitHub's list of changes ends before that file.
func (r *Repo) FormerPath(ctx context.Context, older, newer, path string) (former string, known bool, err error) {
	compared, err := r.compare(ctx, older, newer)
	if err == nil && compared.bare {
		return r.formerPathInTrees(ctx, compared.MergeBase.SHA, newer, path)
	}
	for _, file := range compared.Files {
		if file.Path == path && file.Status == "renamed" {
			return file.Previous, true, nil
		}
		known = known || file.Path == path
	}
	return "", known, err
}

// formerPathInTrees knows only a file that was moved as it was, or that nothing was removed for.
func (r *Repo) formerPathInTrees(ctx context.Context, older, newer, path string) (former string, known bool, err error) {
	files, err := r.diffTrees(ctx, older, newer, math.MaxInt)
	added, _ := lists.Find(files, func(f File) bool { return f.Path == path })
	removed := lists.Filter(files, func(f File) bool { return f.Blob == "" })
	if same := lists.Filter(removed, func(f File) bool { return f.BaseBlob == added.Blob }); len(same) == 1 {
		return same[0].Path, true, nil
	}
	return "", err == nil && len(removed) == 0, err
}
