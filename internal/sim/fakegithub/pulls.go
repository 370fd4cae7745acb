package fakegithub

import (
	"cmp"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

const maxPullFiles = 3000

// pull is what a Thread has in addition when it is a pull request.
type pull struct {
	id         int64
	draft      bool
	headRepo   *Repo
	headBranch string
	head       gitmem.ID
	lastPush   lastPush
	baseBranch string
	// base is where the base branch was at the last push or retarget. As on
	// GitHub, it does not follow the branch.
	base        gitmem.ID
	diff        *comparison // of base and head
	reviews     []*review
	mergeCommit gitmem.ID
	mergedOnto  gitmem.ID // where the base branch was before the merge
	trial       trialMerge
	// undecided is the number of reads for which mergeable is still null.
	undecided int
	stack     *stack
	async     *asyncMerge
	// dequeuedFor is why it last left a merge queue, and dequeuedBy who took it out.
	dequeuedFor string
	dequeuedBy  *account
}

func (p *pull) merged() bool { return p.mergeCommit != "" }

// NewPull describes a pull request to open.
type NewPull struct {
	Number              int // by default the next one
	Author, Title, Body string
	Draft               bool
	// Base is the branch to merge into; by default the repository's default branch.
	Base string
	// Fork puts the head branch in the author's fork instead of the repository itself.
	Fork bool
	// Change is committed on top of the base branch.
	Change Change
	// Head is an existing commit or branch to propose, in which case Change is not used.
	Head string
}

// OpenPull pushes a new branch, "pull-N", and opens a pull request from it.
func (r *Repo) OpenPull(request NewPull) (*Thread, error) {
	defer r.server.lock()()
	t, err := r.newThread(NewIssue{request.Number, request.Author, request.Title, request.Body})
	if err != nil {
		return nil, err
	}
	p := &pull{
		id: r.server.nextID(), draft: request.Draft, headRepo: r,
		headBranch: fmt.Sprintf("pull-%d", t.number), baseBranch: cmp.Or(request.Base, r.defaultBranch),
	}
	t.pull = p
	head, err := t.firstHead(request)
	if err != nil {
		return nil, err
	}
	if request.Fork {
		p.headRepo = r.forkOf(t.author)
	}
	if err := p.headRepo.checkNewBranch(p.headBranch); err != nil {
		return nil, err
	}
	t.propose(head)
	return t, nil
}

// propose pushes the head branch, and opens the pull request.
func (t *Thread) propose(head gitmem.ID) {
	p := t.pull
	p.headRepo.moveBranch(t.author, p.headBranch, head)
	t.pin(head)
	p.lastPush.at = t.server.now()
	t.open()
}

func (t *Thread) firstHead(request NewPull) (gitmem.ID, error) {
	r := t.repo
	base, err := r.tip(t.pull.baseBranch)
	if err != nil {
		return "", err
	}
	if request.Head == "" {
		return r.commit(base, r.treeOf(base), t.committer(request.Change), request.Change)
	}
	if head := r.resolve(request.Head); head != nil {
		return head.ID, nil
	}
	return "", fmt.Errorf("%s has no branch or commit %q", r.fullName(), request.Head)
}

func (t *Thread) committer(change Change) *account {
	return t.server.account(cmp.Or(change.By, t.author.login))
}

// pin sets the head, and the base to its branch's tip.
func (t *Thread) pin(head gitmem.ID) {
	p := t.pull
	p.head, p.base = head, t.repo.branches[p.baseBranch]
	p.diff = t.repo.compare(p.base, p.head)
}

// synchronize brings the pull request up to its head branch.
func (t *Thread) synchronize(by *account) {
	p := t.pull
	before, after := p.head, p.headRepo.branches[p.headBranch]
	if before != after {
		t.dequeue(by, "UNKNOWN_REMOVAL_REASON")
		t.pin(after)
		p.lastPush = lastPush{t.server.now(), before}
		t.touch(by, Pushed, string(after))
		if common := t.repo.git.MergeBase(before, after); common.ID != before {
			t.noteEvent(by, "head_ref_force_pushed", nil)
		}
		t.emit(by, threadEvent{envelope: envelope{Action: "synchronize"}, Before: before, After: after})
	}
}

// onPull runs an act under the lock, if the thread is a pull request.
func (t *Thread) onPull(act func(*pull) error) error {
	defer t.server.lock()()
	if t.pull == nil {
		return fmt.Errorf("%s#%d is an issue, not a pull request", t.repo.fullName(), t.number)
	}
	return act(t.pull)
}

// Push adds commits to the head branch, and returns its new tip. A closed pull
// request keeps its head until it is reopened.
func (t *Thread) Push(change Change) (string, error) {
	return t.push(change, func(tip, _ *gitmem.Commit) (parent, tree gitmem.ID, err error) {
		return tip.ID, tip.Tree, nil
	})
}

// ForcePush replaces the history since the merge base by new commits that hold
// the old changes and this one. With an empty change it is a clean squash.
func (t *Thread) ForcePush(change Change) (string, error) {
	return t.push(change, func(tip, mergeBase *gitmem.Commit) (parent, tree gitmem.ID, err error) {
		return mergeBase.ID, tip.Tree, nil
	})
}

// Rebase is ForcePush onto the tip of the base branch. It fails if the old
// changes conflict with it; Rewrite does not.
func (t *Thread) Rebase(change Change) (string, error) {
	return t.push(change, func(tip, mergeBase *gitmem.Commit) (parent, tree gitmem.ID, err error) {
		base := t.repo.branches[t.pull.baseBranch]
		tree, err = t.repo.git.Merge(mergeBase.Tree, t.repo.treeOf(base), tip.Tree)
		return base, tree, err
	})
}

// Rewrite force-pushes onto the tip of the base branch, with this as the pull request's whole change.
func (t *Thread) Rewrite(change Change) (string, error) {
	return t.push(change, func(_, _ *gitmem.Commit) (parent, tree gitmem.ID, err error) {
		base := t.repo.branches[t.pull.baseBranch]
		return base, t.repo.treeOf(base), nil
	})
}

// push commits a change to the head branch, on the parent and from the tree that start chooses.
func (t *Thread) push(change Change, start func(tip, mergeBase *gitmem.Commit) (parent, tree gitmem.ID, err error)) (string, error) {
	var head gitmem.ID
	err := t.onPull(func(p *pull) error {
		git, base := t.repo.git, t.repo.branches[p.baseBranch]
		tip := git.Commit(p.headRepo.branches[p.headBranch])
		parent, tree, err := start(tip, git.MergeBase(base, tip.ID))
		if err != nil {
			return err
		}
		restored, original := map[string]gitmem.Entry{}, git.MergeBase(base, parent).Tree
		for _, path := range change.Restore {
			restored[path] = git.Lookup(original, path)
		}
		if tree, err = git.Edit(tree, restored); err != nil {
			return err
		}
		change.Restore = nil
		by := t.committer(change)
		if head, err = t.repo.commit(parent, tree, by, change); err != nil {
			return err
		}
		p.headRepo.moveBranch(by, p.headBranch, head)
		return nil
	})
	return string(head), err
}

// Retarget changes the base branch.
func (t *Thread) Retarget(by, branch string) error {
	return t.onPull(func(*pull) error { return t.retarget(t.server.account(by), branch) })
}

func (t *Thread) retarget(by *account, branch string) error {
	p := t.pull
	switch {
	case branch == p.baseBranch:
		return nil
	case !t.isOpen():
		return invalid("PullRequest", "base", "invalid", "Cannot change the base branch of a closed pull request.")
	case t.repo.branches[branch] == "":
		return invalid("PullRequest", "base", "invalid", fmt.Sprintf("Proposed base branch '%s' was not found", branch))
	}
	changes := &changesJSON{Base: &baseChangesJSON{Ref: fromJSON{p.baseBranch}, SHA: fromJSON{string(p.base)}}}
	p.baseBranch = branch
	t.pin(p.head)
	t.touch(by, Retargeted, branch)
	t.noteEvent(by, "base_ref_changed", nil)
	t.emit(by, threadEvent{envelope: envelope{Action: "edited", Changes: changes}})
	return nil
}

// MarkReady marks a draft as ready for review.
func (t *Thread) MarkReady(by string) error {
	return t.setDraft(by, false, "ready_for_review", "ready")
}

// ConvertToDraft turns the pull request into a draft.
func (t *Thread) ConvertToDraft(by string) error {
	return t.setDraft(by, true, "converted_to_draft", "draft")
}

func (t *Thread) setDraft(by string, draft bool, action, text string) error {
	return t.onPull(func(p *pull) error {
		if p.draft != draft {
			p.draft = draft
			actor := t.server.account(by)
			t.touch(actor, DraftChanged, text)
			t.emit(actor, threadEvent{envelope: envelope{Action: action}})
		}
		return nil
	})
}

func (c *call) getPull() (any, error) {
	payload := c.thread.pullJSON()
	payload.Mergeable, payload.MergeableState = c.thread.mergeability()
	return payload, nil
}

type pullEdit struct {
	threadEdit
	Base string `json:"base"`
}

func (c *call) editPull(request pullEdit) (any, error) {
	if err := request.check(c.thread); err != nil {
		return nil, err
	}
	if err := c.thread.retarget(c.server.bot, cmp.Or(request.Base, c.thread.pull.baseBranch)); err != nil {
		return nil, err
	}
	if err := request.apply(c.thread); err != nil {
		return nil, err
	}
	return c.thread.pullJSON(), nil
}

func (c *call) listPullFiles() (any, error) {
	diff := c.thread.pull.diff
	return page(c, diff.files[:min(len(diff.files), maxPullFiles)], diff.fileJSON), nil
}
