package forge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// compareFileCap is where GitHub cuts a comparison's files, without saying so.
const compareFileCap = 300

// Changes is what a head changes, measured from its merge base.
type Changes struct {
	MergeBase string
	Commits   int
	Files     []File // sorted by path
	TooMany   bool   // more paths changed than were asked for; Files is empty
}

// File is one changed path: a file, a symbolic link or a submodule.
type File struct {
	Path string
	// Mode and Blob are empty for a deleted path.
	Mode string
	Blob string
	// BaseMode and BaseBlob are empty for an added path. The new path of a
	// rename has those of the old one.
	BaseMode string
	BaseBlob string
	// Hunks is a digest of the patch that ignores where in the file its hunks
	// lie. It is empty when GitHub gave no patch, and then proves nothing.
	Hunks string
}

// Changes lists exactly the paths that differ between the commit head and its
// merge base with baseTip. The list comes from git trees, because GitHub's lists
// of files are capped and lack modes; those supply only patches and renames.
//
// A rename counts as two paths against maxFiles; 0 means no limit.
func (r *Repo) Changes(ctx context.Context, number int, baseTip, head string, maxFiles int) (Changes, error) {
	if !isFullSHA(head) {
		return Changes{}, invalid("the head %q is not a full sha", head)
	}
	if maxFiles <= 0 {
		maxFiles = math.MaxInt
	}
	compared, err := r.compare(ctx, baseTip, head)
	if err != nil {
		return Changes{}, err
	}
	changes := Changes{MergeBase: compared.MergeBase.SHA, Commits: compared.Commits}
	changes.Files, err = r.diffTrees(ctx, changes.MergeBase, head, maxFiles)
	if errors.Is(err, errTooManyFiles) {
		changes.TooMany = true
		return changes, nil
	}
	if err != nil {
		return Changes{}, err
	}
	slices.SortFunc(changes.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })

	pending := make(unpatched, len(changes.Files))
	for i := range changes.Files {
		pending[changes.Files[i].Path] = &changes.Files[i]
	}
	pending.apply(convert(compared.Files, wireFile.patch))
	if len(compared.Files) >= compareFileCap && len(pending) > 0 {
		patches, err := r.pullRequestPatches(ctx, number, head)
		if err != nil {
			return Changes{}, err
		}
		pending.apply(patches)
	}
	return changes, nil
}

// pullRequestPatches returns nothing unless the pull request is still at head:
// the list of files cannot be pinned to a commit.
func (r *Repo) pullRequestPatches(ctx context.Context, number int, head string) ([]patch, error) {
	var patches []patch
	_, err := eachPage(ctx, r, get("list a pull request's files", "pulls/%d/files", number), func(page []wireFile) (int, bool) {
		patches = append(patches, convert(page, wireFile.patch)...)
		return len(page), false
	})
	if IsRefusal(err) || errors.Is(err, ErrSlowDiff) {
		// GitHub declines to diff some very large changes. The paths are exact without it.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	after, err := r.PullRequest(ctx, number)
	if err != nil || after.HeadSHA != head {
		return nil, err
	}
	return patches, nil
}

type wireFile struct {
	Path     string `json:"filename"`
	Previous string `json:"previous_filename"`
	Status   string `json:"status"`
	SHA      string `json:"sha"`
	Patch    string `json:"patch"`
}

// patch is a file of one of GitHub's lists, its text reduced to a digest.
type patch struct {
	path, previous, status, blob string
	hunks                        string
}

func (w wireFile) patch() patch {
	p := patch{path: w.Path, previous: w.Previous, status: w.Status, blob: w.SHA}
	if w.Patch != "" {
		p.hunks = digestHunks(w.Patch)
	}
	return p
}

// digestHunks keeps of each hunk's header only that a hunk starts there. No
// other line can look like a header, since all begin with a space, +, - or \.
func digestHunks(text string) string {
	hash := sha256.New()
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "@@") {
			line = "@@\n"
		}
		_, _ = io.WriteString(hash, line)
	}
	return shortDigest(hash.Sum(nil))
}

func digestRename(from, to, hunks string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "rename\x00%s\x00%s\x00%s", from, to, hunks))
	return shortDigest(sum[:])
}

// shortDigest keeps 160 bits, as a blob ID does: an author chooses both of the
// patches that are compared, so collisions must be out of reach.
func shortDigest(sum []byte) string { return hex.EncodeToString(sum[:20]) }

// unpatched holds, by path, the files that no list has accounted for yet.
type unpatched map[string]*File

// apply takes only the patches that agree with the trees.
func (u unpatched) apply(patches []patch) {
	for _, p := range patches {
		file := u[p.path]
		switch {
		case file == nil:
		case p.status == "renamed":
			u.rename(p, u[p.previous], file)
		case p.describes(file):
			file.Hunks = p.hunks
			delete(u, p.path)
		}
	}
}

func (p patch) describes(file *File) bool {
	switch p.status {
	case "added":
		return file.BaseBlob == "" && p.blob == file.Blob
	case "removed":
		return file.Blob == "" && p.blob == file.BaseBlob
	case "modified", "changed":
		return file.BaseBlob != "" && file.Blob != "" && (p.blob == file.Blob || p.hunks == "")
	}
	return false // a copy's patch is against some other file
}

func (u unpatched) rename(p patch, from, to *File) {
	if from == nil || from.Blob != "" || to.BaseBlob != "" || p.blob != to.Blob {
		return
	}
	to.BaseMode, to.BaseBlob = from.BaseMode, from.BaseBlob
	if p.hunks != "" || to.Blob == from.BaseBlob {
		to.Hunks = digestRename(from.Path, to.Path, p.hunks)
		from.Hunks = to.Hunks
	}
	delete(u, from.Path)
	delete(u, to.Path)
}
