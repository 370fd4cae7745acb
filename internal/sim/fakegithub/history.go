package fakegithub

import (
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// History is commits of a repository on disk, which stays in use.
type History struct {
	Lender gitmem.Lender
	// Commits come after their parents, and include Tip and those of Tags.
	Commits []gitmem.Commit
	Tip     gitmem.ID
	Tags    []Tag
}

// Tag is one of a History. Object is the same as Commit unless the tag is annotated.
type Tag struct {
	Name           string
	Object, Commit gitmem.ID
}

// Import adds a history's commits and tags, without a webhook. They must have an ancestor in common with the default branch.
func (r *Repo) Import(history History) error {
	defer r.server.lock()()
	r.borrow(history)
	if r.git.MergeBase(r.branches[r.defaultBranch], history.Tip) == nil {
		return errors.New("it shares no history with " + r.defaultBranch)
	}
	return nil
}

func (r *Repo) borrow(history History) {
	r.git.Borrow(history.Lender, history.Commits)
	for _, tag := range history.Tags {
		if r.tags[tag.Name] = tag.Commit; tag.Object != tag.Commit {
			r.annotated[tag.Name] = tag.Object
		}
	}
}

// firstTip makes the commit that a new repository starts at.
func (r *Repo) firstTip(options RepoOptions) (gitmem.ID, error) {
	var parent gitmem.ID
	if options.History != nil {
		r.borrow(*options.History)
		if parent = options.History.Tip; len(options.Files) == 0 {
			return parent, nil
		}
	}
	return r.commit(parent, r.treeOf(parent), r.server.admin(), Change{Files: options.Files, Modes: options.Modes, Message: "Start " + r.fullName()})
}

// ResetHead force-pushes a pull request's branch to an existing commit, as its author.
func (t *Thread) ResetHead(commit string) error {
	return t.onPull(func(p *pull) error {
		head := t.repo.resolve(commit)
		if head == nil {
			return fmt.Errorf("%s has no commit %q", t.repo.fullName(), commit)
		}
		p.headRepo.moveBranch(t.author, p.headBranch, head.ID)
		return nil
	})
}

// SameFiles tells whether two branches or commits have the same tree.
func (r *Repo) SameFiles(a, b string) bool {
	defer r.server.lock()()
	one, other := r.resolve(a), r.resolve(b)
	return one != nil && other != nil && one.Tree == other.Tree
}
