package fakegithub

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// Change is what a person commits.
type Change struct {
	// Files gives new content by path. A file that exists keeps its mode.
	Files map[string]string
	// Modes sets modes by path: "100644", "100755", "120000" for a link whose
	// content is its target, or "160000" for a submodule whose content is a commit id.
	Modes map[string]string
	// Delete removes paths.
	Delete []string
	// Restore takes paths out of a pull request: they become what they are at its merge base.
	Restore []string
	// Commits is how many commits the change arrives as, each touching all of Files. By default one.
	Commits int
	// By is the committer: by default a pull request's author, otherwise AdminLogin.
	By string
	// Date is the commits' date; by default now.
	Date    time.Time
	Message string
}

var badBranchName = regexp.MustCompile(`^$|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|^/|[/.]$|\.lock(/|$)`)

func checkBranchName(name string) error {
	if badBranchName.MatchString(name) {
		return fmt.Errorf("git does not allow the branch name %q", name)
	}
	return nil
}

// CreateBranch starts a branch at a branch or commit; "" means the default branch.
func (r *Repo) CreateBranch(name, from string) error {
	defer r.server.lock()()
	if err := r.checkNewBranch(name); err != nil {
		return err
	}
	start := r.resolve(cmp.Or(from, r.defaultBranch))
	if start == nil {
		return fmt.Errorf("%s has no branch or commit %q", r.fullName(), from)
	}
	r.moveBranch(r.server.admin(), name, start.ID)
	return nil
}

func (r *Repo) checkNewBranch(name string) error {
	if r.branches[name] != "" {
		return fmt.Errorf("%s has a branch %q already", r.fullName(), name)
	}
	return checkBranchName(name)
}

// Commit pushes a change onto a branch, and returns the new tip.
func (r *Repo) Commit(branch string, change Change) (string, error) {
	defer r.server.lock()()
	tip, err := r.tip(branch)
	if err != nil {
		return "", err
	}
	by := r.server.account(change.By)
	if tip, err = r.commit(tip, r.treeOf(tip), by, change); err != nil {
		return "", err
	}
	r.moveBranch(by, branch, tip)
	r.advanceQueues()
	return string(tip), nil
}

// ResetBranch force-pushes a branch to a branch or commit.
func (r *Repo) ResetBranch(name, to string) error {
	defer r.server.lock()()
	id := cmp.Or(r.branches[to], gitmem.ID(to))
	if r.branches[name] == "" || r.git.Commit(id) == nil {
		return fmt.Errorf("%s has no branch %q, or no commit %q", r.fullName(), name, to)
	}
	r.moveBranch(r.server.admin(), name, id)
	return nil
}

// Tip returns the commit that a branch is at, or "" if there is no such branch.
func (r *Repo) Tip(branch string) string {
	defer r.server.lock()()
	return string(r.branches[branch])
}

// File returns a file's content at a branch or commit.
func (r *Repo) File(ref, path string) (content string, found bool) {
	defer r.server.lock()()
	commit := r.resolve(ref)
	if commit == nil {
		return "", false
	}
	entry := r.git.Lookup(commit.Tree, path)
	if entry.ID == "" || entry.Mode == gitmem.Directory {
		return "", false
	}
	return r.git.Content(entry), true
}

func (r *Repo) tip(branch string) (gitmem.ID, error) {
	if tip := r.branches[branch]; tip != "" {
		return tip, nil
	}
	return "", fmt.Errorf("%s has no branch %q", r.fullName(), branch)
}

// resolve finds the commit that a full id or a branch names, or nil.
func (r *Repo) resolve(ref string) *gitmem.Commit {
	branch := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/"), "heads/")
	return r.git.Commit(cmp.Or(r.branches[ref], r.branches[branch], gitmem.ID(ref)))
}

// treeOf gives the empty id, which stands for the empty tree, if there is no such commit.
func (r *Repo) treeOf(id gitmem.ID) gitmem.ID {
	if commit := r.git.Commit(id); commit != nil {
		return commit.Tree
	}
	return ""
}

// commit makes the commits of a change on top of parent, starting from the given tree.
func (r *Repo) commit(parent, tree gitmem.ID, by *account, change Change) (gitmem.ID, error) {
	if len(change.Restore) > 0 {
		return "", fmt.Errorf("cannot restore %s: only a push to a pull request can", change.Restore[0])
	}
	if change.Date.IsZero() {
		change.Date = r.server.now()
	}
	for remaining := max(change.Commits, 1) - 1; remaining >= 0; remaining-- {
		edits, err := r.edits(tree, change, remaining)
		if err != nil {
			return "", err
		}
		if tree, err = r.git.Edit(tree, edits); err != nil {
			return "", err
		}
		// The number keeps apart commits that are otherwise alike, while a simulated clock stands still.
		message := cmp.Or(change.Message, fmt.Sprintf("Change %d", r.server.nextID()))
		parent = r.putCommit(by, change.Date, message, tree, parent)
	}
	return parent, nil
}

func (r *Repo) putCommit(by *account, date time.Time, message string, tree gitmem.ID, parents ...gitmem.ID) gitmem.ID {
	return r.git.PutCommit(gitmem.Commit{
		Tree: tree, Parents: without(parents, ""), Name: by.login, Email: by.email(), Time: date, Message: message,
	})
}

// edits turns a change into tree entries. While commits remain to be made, files get interim content.
func (r *Repo) edits(tree gitmem.ID, change Change, remaining int) (map[string]gitmem.Entry, error) {
	edits := map[string]gitmem.Entry{}
	for path, mode := range change.Modes {
		entry := r.git.Lookup(tree, path)
		if _, written := change.Files[path]; !written && (entry.ID == "" || entry.Mode == gitmem.Directory) {
			return nil, fmt.Errorf("cannot set the mode of %s: there is no such file", path)
		}
		edits[path] = gitmem.Entry{Mode: gitmem.Mode(mode), ID: entry.ID}
	}
	for path, content := range change.Files {
		mode := cmp.Or(edits[path].Mode, r.git.Lookup(tree, path).Mode)
		switch mode {
		case gitmem.Submodule:
			edits[path] = gitmem.Entry{Mode: mode, ID: gitmem.ID(content)}
			continue
		case "", gitmem.Directory:
			mode = gitmem.Regular
		}
		if remaining > 0 {
			content += fmt.Sprintf("%d commits to go\n", remaining)
		}
		edits[path] = gitmem.Entry{Mode: mode, ID: r.git.PutBlob(content)}
	}
	for _, path := range change.Delete {
		edits[path] = gitmem.Entry{}
	}
	return edits, nil
}

// moveBranch is a push: it also moves the open pull requests that come from the branch.
func (r *Repo) moveBranch(by *account, branch string, to gitmem.ID) {
	from := r.branches[branch]
	r.branches[branch], r.pushed = to, r.server.now()
	r.requestSuite(by, branch, to)
	r.emitPush(by, branch, from, to)
	for _, t := range cmp.Or(r.parent, r).sortedThreads() {
		if t.pull != nil && t.isOpen() && t.pull.headRepo == r && t.pull.headBranch == branch {
			t.synchronize(by)
		}
	}
}

func (r *Repo) sortedThreads() []*Thread {
	return slices.SortedFunc(maps.Values(r.threads), func(a, b *Thread) int { return a.number - b.number })
}
