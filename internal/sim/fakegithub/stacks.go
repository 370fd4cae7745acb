package fakegithub

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

var errStacked = refuse(http.StatusForbidden, "Merging stacked PRs via this endpoint is not supported. Use the asynchronous merge endpoint instead.")

// stack is a chain of pull requests, from the bottom up, each on the branch of the one below.
type stack struct {
	id      int64
	number  int
	trunk   string
	created time.Time
	threads []*Thread
}

// Branch is the name of the pull request's head branch.
func (t *Thread) Branch() string {
	defer t.server.lock()()
	return t.pull.headBranch
}

// Stack makes a stack of pull requests, from the bottom up. It sends no webhook, as GitHub describes none.
func (r *Repo) Stack(threads ...*Thread) error {
	defer r.server.lock()()
	for i, t := range threads {
		if t.pull == nil || t.pull.stack != nil || t.pull.headRepo != r || i > 0 && t.pull.baseBranch != threads[i-1].pull.headBranch {
			return errors.New("each pull request of a stack must be on the branch of the one below, and in no other stack")
		}
	}
	r.lastNumber++
	s := &stack{r.server.nextID(), r.lastNumber, threads[0].pull.baseBranch, r.server.now(), threads}
	for _, t := range threads {
		t.pull.stack = s
	}
	return nil
}

// trunk is the branch that the pull request ends up in, whose rules it is held to.
func (t *Thread) trunk() string {
	if s := t.pull.stack; s != nil {
		return s.trunk
	}
	return t.pull.baseBranch
}

func (t *Thread) openBelow() []*Thread {
	s := t.pull.stack
	if s == nil {
		return nil
	}
	return lists.Filter(s.threads[:slices.Index(s.threads, t)], (*Thread).isOpen)
}

// restack follows the merge of a pull request: the next moves onto the trunk, and all above are rebased.
func (t *Thread) restack(by *account) {
	s, r := t.pull.stack, t.repo
	if s == nil {
		return
	}
	onto, was := r.branches[s.trunk], t.pull.head
	for i, above := range s.threads[slices.Index(s.threads, t)+1:] {
		if i == 0 {
			_ = above.retarget(by, s.trunk) // a closed one stays where it is
		}
		head, err := r.replay(by, onto, r.git.Between(was, above.pull.head))
		if err != nil || !above.isOpen() || above.queueEntry() != nil {
			return
		}
		onto, was = head, above.pull.head
		r.moveBranch(by, above.pull.headBranch, head)
	}
}

type stackJSON struct {
	ID       int64 `json:"id"`
	Number   int   `json:"number"`
	Size     int   `json:"size"`
	Position int   `json:"position"`
	Base     struct {
		Ref string    `json:"ref"`
		SHA gitmem.ID `json:"sha"`
	} `json:"base"`
}

func (t *Thread) stackJSON() *stackJSON {
	s := t.pull.stack
	if s == nil {
		return nil
	}
	payload := &stackJSON{ID: s.id, Number: s.number, Size: len(s.threads), Position: slices.Index(s.threads, t) + 1}
	payload.Base.Ref, payload.Base.SHA = s.trunk, t.repo.branches[s.trunk]
	return payload
}

// listStacks knows only the search for the stack of one pull request.
func (c *call) listStacks() (any, error) {
	t := first(c.repo.sortedThreads(), func(t *Thread) bool { return fmt.Sprint(t.number) == c.query.Get("pull_request") })
	if t == nil || t.pull == nil || t.pull.stack == nil {
		return []object{}, nil
	}
	s := t.pull.stack
	pulls := lists.Map(s.threads, func(t *Thread) object {
		p := t.pull
		return object{
			"number": t.number, "state": t.state(), "draft": p.draft, "merged_at": t.simplePullJSON().MergedAt, "head": object{"ref": p.headBranch, "sha": p.head},
		}
	})
	return []object{{
		"id": s.id, "number": s.number, "node_id": node("PRS", s.id).NodeID, "url": fmt.Sprintf("%s/stacks/%d", c.repo.apiURL(), s.number),
		"base": object{"ref": s.trunk}, "open": slices.ContainsFunc(s.threads, (*Thread).isOpen), "created_at": s.created, "pull_requests": pulls,
	}}, nil
}
