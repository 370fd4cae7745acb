package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

const maxRebaseCommits = 100

var (
	errNotMergeable = refuse(http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	errCannotRebase = refuse(http.StatusMethodNotAllowed, "This branch can't be rebased")
)

// trialMerge remembers whether head merges into base without a conflict.
type trialMerge struct {
	base, head gitmem.ID
	clean      bool
}

type mergeRequest struct {
	SHA     gitmem.ID `json:"sha"`
	Method  string    `json:"merge_method"`
	Title   string    `json:"commit_title"`
	Message string    `json:"commit_message"`
}

// Merge presses the merge button. The method is "merge", "squash" or "rebase"; "" means "merge".
func (t *Thread) Merge(by, method string) error {
	return t.onPull(func(*pull) error { return t.merge(t.server.account(by), mergeRequest{Method: method}) })
}

// DelayMergeable makes mergeable null for the next reads of the pull request,
// as while GitHub computes it.
func (t *Thread) DelayMergeable(reads int) error {
	return t.onPull(func(p *pull) error {
		p.undecided = reads
		return nil
	})
}

// RequireCheck protects a branch: nothing merges into it unless the head's latest check run of this name passed.
func (r *Repo) RequireCheck(branch, name string) {
	defer r.server.lock()()
	r.requiredChecks[branch] = append(r.requiredChecks[branch], name)
}

func (t *Thread) mergesCleanly() bool {
	p, r := t.pull, t.repo
	if base := r.branches[p.baseBranch]; p.trial.base != base || p.trial.head != p.head {
		_, err := r.git.Merge(r.git.MergeBase(base, p.head).Tree, r.treeOf(base), r.treeOf(p.head))
		p.trial = trialMerge{base, p.head, err == nil}
	}
	return p.trial.clean
}

// DelayChecks has a check count for a merge only some time after it has passed.
func (r *Repo) DelayChecks(delay time.Duration) {
	defer r.server.lock()()
	r.checkDelay = delay
}

func (run *checkRun) passed() bool {
	return slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion)
}

func (t *Thread) unmetCheck() string { return t.repo.unmetCheck(t.trunk(), t.pull.head) }

// unmetCheck names a check that a branch requires and that has not passed on a commit, if there is one.
func (r *Repo) unmetCheck(branch string, commit gitmem.ID) string {
	latest := latestByName(r.checkRunsOn(commit))
	for _, name := range r.requiredChecks[branch] {
		run := first(latest, func(run *checkRun) bool { return run.Name == name })
		if run == nil || !run.passed() || r.checkDelay > 0 && r.server.now().Sub(run.CompletedAt) < r.checkDelay {
			return name
		}
	}
	return ""
}

func (t *Thread) mergeability() (mergeable *bool, state string) {
	p := t.pull
	if p.merged() || p.undecided > 0 {
		p.undecided = max(0, p.undecided-1)
		return nil, "unknown"
	}
	switch clean := t.mergesCleanly(); {
	case !clean:
		return new(false), "dirty"
	case p.draft:
		return new(true), "draft"
	case t.unmetCheck() != "":
		return new(true), "blocked"
	}
	return new(true), "clean"
}

func (t *Thread) checkMerge(request mergeRequest) error {
	clean := t.mergesCleanly()
	switch check := t.unmetCheck(); {
	case !slices.Contains([]string{"merge", "squash", "rebase"}, request.Method):
		return invalid("PullRequest", "merge_method", "invalid", "must be merge, squash or rebase")
	case !t.isOpen():
		return errNotMergeable
	case request.SHA != "" && request.SHA != t.pull.head:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case t.pull.draft:
		return refuse(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	case !clean:
		return errNotMergeable
	case check != "":
		return refuse(http.StatusMethodNotAllowed, fmt.Sprintf("Required status check %q is expected.", check))
	}
	return nil
}

func (t *Thread) merge(by *account, request mergeRequest) error {
	request.Method = cmp.Or(request.Method, "merge")
	if err := t.checkMerge(request); err != nil {
		return err
	}
	tip, err := t.mergeCommits(by, t.repo.branches[t.pull.baseBranch], request)
	if err != nil {
		return err
	}
	t.pull.mergedOnto, t.pull.mergeCommit = t.repo.branches[t.pull.baseBranch], tip
	t.close(by, Merged, request.Method)
	t.repo.moveBranch(by, t.pull.baseBranch, tip)
	t.restack(by)
	return nil
}

// mergeCommits makes the commits of a merge onto base, and returns the last.
func (t *Thread) mergeCommits(by *account, base gitmem.ID, request mergeRequest) (gitmem.ID, error) {
	p, r, now := t.pull, t.repo, t.server.now()
	tree, err := r.git.Merge(r.git.MergeBase(base, p.head).Tree, r.treeOf(base), r.treeOf(p.head))
	if err != nil {
		return "", errNotMergeable
	}
	message := func(title string) string {
		return strings.TrimSpace(cmp.Or(request.Title, title) + "\n\n" + request.Message)
	}
	switch request.Method {
	case "squash":
		return r.putCommit(t.author, now, message(fmt.Sprintf("%s (#%d)", t.title, t.number)), tree, base), nil
	case "rebase":
		return r.replay(by, base, r.git.Between(base, p.head))
	}
	title := fmt.Sprintf("Merge pull request #%d from %s/%s", t.number, p.headRepo.owner.login, p.headBranch)
	return r.putCommit(by, now, message(title), tree, base, p.head), nil
}

func (r *Repo) replay(by *account, onto gitmem.ID, commits []*gitmem.Commit) (gitmem.ID, error) {
	if len(commits) > maxRebaseCommits {
		return "", errCannotRebase
	}
	for _, commit := range commits {
		if len(commit.Parents) != 1 {
			continue
		}
		tree, err := r.git.Merge(r.treeOf(commit.Parents[0]), r.treeOf(onto), commit.Tree)
		if err != nil {
			return "", errCannotRebase
		}
		onto = r.putCommit(by, r.server.now(), commit.Message, tree, onto)
	}
	return onto, nil
}

func (c *call) mergePull(request mergeRequest) (any, error) {
	switch {
	case c.thread.pull.stack != nil:
		return nil, errStacked
	case c.thread.queue() != nil:
		return nil, errQueueRequired
	}
	if err := c.checkWorkflows(c.thread.pull.diff); err != nil {
		return nil, err
	}
	if err := c.thread.merge(c.server.bot, request); err != nil {
		return nil, err
	}
	return struct {
		SHA     gitmem.ID `json:"sha"`
		Merged  bool      `json:"merged"`
		Message string    `json:"message"`
	}{c.thread.pull.mergeCommit, true, "Pull Request successfully merged"}, nil
}
