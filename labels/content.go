package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxLapseFiles is how many of the files that ended a signature are remembered.
const maxLapseFiles = 20

func (f Content) apply(st *step) {
	if f.Head != st.Head.SHA || f.Base != st.Head.Base {
		return
	}
	old := st.Content
	files, changed := compareFiles(old.Files, f.Files, old.Revision+1)
	st.Content = content{
		Head: f.Head, Base: f.Base, BaseTip: f.BaseTip, MergeBase: f.MergeBase,
		Commits: f.Commits, TooMany: f.TooMany, Revision: old.Revision, Files: files,
	}
	st.owners = nil
	st.noteOwners()
	if len(changed) == 0 {
		return
	}
	if old.Head == "" && old.Base == f.Base {
		// The base was rewritten, so the sha no longer tells what a writer saw.
		st.invalidateHeadUntil(max(st.Thread.SeenAt, st.now))
	}
	st.Content.Revision++
	st.cancelMerge(whyContentChanged)
	for category, signed := range st.Signatures {
		if signed.Status == "" {
			continue
		}
		signed.Lost = nil
		st.Signatures[category] = signed
		touched := without(changed, func(path string) bool { return !st.covers(category, st.ownersOf(path)) })
		if len(touched) > 0 {
			st.lapse(category, lapsedByChange, touched)
		}
	}
}

func (f BaseRewritten) apply(st *step) {
	if f.MergeBase == st.Content.MergeBase {
		st.Content.Head = ""
	}
}

// compareFiles returns the new files in stored form, and the sorted paths whose
// change is new, different or gone. Those get the given revision.
func compareFiles(old []file, now []File, revision int) (files []file, changed []string) {
	before := make(map[string]file, len(old))
	for _, f := range old {
		before[f.Path] = f
	}
	files = make([]file, len(now))
	for i, f := range now {
		files[i] = file{Path: f.Path, Mode: f.Mode, Blob: f.Blob, BaseMode: f.BaseMode, BaseBlob: f.BaseBlob, Hunks: f.Hunks}
		if was, ok := before[f.Path]; ok && sameChange(was, files[i]) {
			files[i].Revision = was.Revision
		} else {
			files[i].Revision = revision
			changed = append(changed, f.Path)
		}
		delete(before, f.Path)
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.Path, b.Path) })
	return files, sortedSet(append(changed, sortedKeys(before)...))
}

// sameChange tells whether b does to a file just what a did.
func sameChange(a, b file) bool {
	switch {
	case a.Mode != b.Mode || a.BaseMode != b.BaseMode:
		return false
	case a.BaseBlob == b.BaseBlob:
		return a.Blob == b.Blob
	}
	// The base has changed the file. Only the patches can show that the rebase was harmless.
	return a.Hunks != "" && a.Hunks == b.Hunks
}

func (r *reading) ownersOf(path string) []string {
	owners := r.policy.OwnersOf(path)
	if len(owners) == 0 && r.policy.Rules.AnySignerForUnowned {
		return []string{config.UnownedCategory}
	}
	return owners
}

// fileOwners returns the categories of each of Content.Files. A merge makes them final.
func (r *reading) fileOwners() [][]string {
	if r.owners == nil {
		r.owners = make([][]string, len(r.Content.Files))
		for i, f := range r.Content.Files {
			if r.owners[i] = f.Owners; !r.isMerged() || !r.Content.Owned {
				r.owners[i] = r.ownersOf(f.Path)
			}
		}
	}
	return r.owners
}

// covers tells whether a category's signature covers a file with these owners.
func (r *reading) covers(category string, owners []string) bool {
	return r.isRelease(category) || r.Assigned[category].Flag.isSet() || slices.Contains(owners, category)
}

func (r *reading) paths() []string {
	return lists.Map(r.Content.Files, func(f file) string { return f.Path })
}

// touches returns the first of some patterns that a changed path matches.
func (r *reading) touches(patterns config.Patterns) (string, bool) {
	if patterns.Empty() {
		return "", false
	}
	for _, f := range r.Content.Files {
		if pattern, ok := patterns.Which(f.Path); ok {
			return pattern, true
		}
	}
	return "", false
}

// unseenFiles returns the files that a category covers and that have changed since
// it signed. There are some only after a new assignment or a new policy.
func (r *reading) unseenFiles(category string) []string {
	revision := r.Signatures[category].Revision
	if revision == r.Content.Revision {
		return nil
	}
	var unseen []string
	for i, owners := range r.fileOwners() {
		if f := r.Content.Files[i]; f.Revision > revision && r.covers(category, owners) {
			unseen = append(unseen, f.Path)
		}
	}
	return unseen
}

func (st *step) lapseUncovered() {
	for category, signed := range st.Signatures {
		if signed.Status == "" {
			continue
		}
		if unseen := st.unseenFiles(category); len(unseen) > 0 {
			st.lapse(category, lapsedByChange, unseen)
		}
	}
}

func (st *step) lapse(category string, cause lapseCause, files []string) {
	signed := st.Signatures[category]
	signed.Status = ""
	signed.Lapse = lapse{Lapsed: true, Cause: string(cause), Files: files[:min(len(files), maxLapseFiles)], Count: len(files)}
	st.Signatures[category] = signed
}
