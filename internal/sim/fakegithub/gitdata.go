package fakegithub

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	maxCompareFiles   = 300
	maxCompareCommits = 250
	// GitHub does not document when it leaves a patch out; these are about where it was seen to.
	maxPatchLines = 2000
	maxPatchBytes = 500_000
)

// comparison is what head adds to base. Within a repository, commits always share an ancestor.
type comparison struct {
	repo                 *Repo
	head                 gitmem.ID
	mergeBase            *gitmem.Commit
	commits              []*gitmem.Commit
	files                []changedFile
	additions, deletions int
}

type changedFile struct {
	gitmem.Change
	gitmem.Patch
}

func (r *Repo) compare(base, head gitmem.ID) *comparison {
	c := &comparison{repo: r, head: head, mergeBase: r.git.MergeBase(base, head), commits: r.git.Between(base, head)}
	for _, change := range gitmem.FindRenames(r.git.Diff(c.mergeBase.Tree, r.treeOf(head))) {
		patch := r.git.Patch(change)
		if patch.Additions+patch.Deletions > maxPatchLines || len(patch.Text) > maxPatchBytes {
			patch.Text = ""
		}
		c.files = append(c.files, changedFile{change, patch})
		c.additions += patch.Additions
		c.deletions += patch.Deletions
	}
	return c
}

func (c *call) compare() (any, error) {
	r := c.repo
	baseName, headName, _ := strings.Cut(c.params["basehead"], "...")
	base, head := r.resolve(baseName), r.resolve(headName)
	if base == nil || head == nil {
		return nil, errNotFound
	}
	diff := r.compare(base.ID, head.ID)
	ahead, behind := len(diff.commits), len(r.git.Between(head.ID, base.ID))
	payload := compareJSON{
		URL: r.apiURL() + "/compare/" + c.params["basehead"], BaseCommit: r.commitJSON(base), MergeBaseCommit: r.commitJSON(diff.mergeBase),
		Status: compareStatus(ahead, behind), AheadBy: ahead, BehindBy: behind, TotalCommits: ahead,
	}
	fillLinks(&payload, r.htmlURL()+"/compare/"+c.params["basehead"])
	if c.query.Has("page") || c.query.Has("per_page") {
		payload.Commits = page(c, diff.commits, r.commitJSON)
	} else {
		payload.Commits = lists.MapNonNil(diff.commits[max(0, ahead-maxCompareCommits):], r.commitJSON)
	}
	if number, _ := c.paging(); number == 1 {
		payload.Files = lists.MapNonNil(diff.files[:min(len(diff.files), maxCompareFiles)], diff.fileJSON)
	}
	return payload, nil
}

func compareStatus(ahead, behind int) string {
	switch {
	case ahead > 0 && behind > 0:
		return "diverged"
	case ahead > 0:
		return "ahead"
	case behind > 0:
		return "behind"
	}
	return "identical"
}

// refs lists all refs by their full names.
func (r *Repo) refs() map[string]gitmem.ID {
	refs := map[string]gitmem.ID{}
	for branch, tip := range r.branches {
		refs["refs/heads/"+branch] = tip
	}
	for tag, commit := range r.tags {
		refs[tagPrefix+tag] = cmp.Or(r.annotated[tag], commit)
	}
	for number, t := range r.threads {
		if t.pull != nil {
			refs[fmt.Sprintf("refs/pull/%d/head", number)] = t.pull.head
		}
	}
	return refs
}

func (c *call) getRef() (any, error) {
	name, api := "refs/"+c.params["ref"], c.repo.apiURL()
	tip := c.repo.refs()[name]
	if tip == "" {
		return nil, errNotFound
	}
	object := c.repo.objectJSON("commit", tip)
	if c.repo.git.Commit(tip) == nil {
		object = c.repo.objectJSON("tag", tip)
	}
	return refJSON{Ref: name, NodeID: nodeID("REF", name), URL: api + "/git/" + name, Object: object}, nil
}

func (r *Repo) objectJSON(kind string, id gitmem.ID) objectJSON {
	return objectJSON{Type: kind, SHA: id, URL: r.apiURL() + "/git/" + kind + "s/" + string(id)}
}

func (c *call) getTree() (any, error) {
	r, id := c.repo, gitmem.ID(c.params["tree_sha"])
	payload := treeJSON{SHA: id, Tree: []treeEntryJSON{}}
	if commit := r.resolve(string(id)); commit != nil {
		payload.SHA, id = commit.ID, commit.Tree // GitHub answers with the commit's id too
	}
	tree, found := r.git.Tree(id)
	if !found {
		return nil, errNotFound
	}
	payload.URL = r.apiURL() + "/git/trees/" + string(payload.SHA)
	if !c.query.Has("recursive") { // any value turns it on, 0 and false too
		payload.Tree = lists.MapNonNil(tree.Names(), func(name string) treeEntryJSON { return r.treeEntryJSON(name, tree[name]) })
		return payload, nil
	}
	for path, entry := range r.git.Walk(id) {
		if len(payload.Tree) >= c.server.options.TreeLimit {
			payload.Truncated = true
			break
		}
		payload.Tree = append(payload.Tree, r.treeEntryJSON(path, entry))
	}
	return payload, nil
}
