package fakegithub

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

// QueueOptions configures a merge queue. The zero value merges each group as soon as it and all before it have passed.
type QueueOptions struct {
	// HeadGreen lets a group that passes take those before it along, whatever their checks say.
	HeadGreen bool
	// MinEntries is how many pull requests must be able to merge together before any does.
	MinEntries int
	// Method is "merge", "squash" or "rebase"; "" means "merge".
	Method string
}

type mergeQueue struct {
	QueueOptions
	repo    *Repo
	branch  string
	entries []*queueEntry
}

// queueEntry is a pull request in a queue. Its group is the commit that merges it onto the group before it.
type queueEntry struct {
	id          int64
	thread      *Thread
	base, group gitmem.ID
}

// RequireMergeQueue has everything that merges into a branch go through a queue,
// which waits for the branch's required checks on each group.
func (r *Repo) RequireMergeQueue(branch string, options QueueOptions) {
	defer r.server.lock()()
	r.queues[branch] = &mergeQueue{QueueOptions: options, repo: r, branch: branch}
}

// Enqueue presses "Merge when ready" as an admin, who is not held to the checks on the head.
func (t *Thread) Enqueue(by string) error {
	return t.onPull(func(*pull) error {
		if t.queue() == nil || !t.isOpen() || t.queueEntry() != nil {
			return errors.New("the pull request cannot join a merge queue")
		}
		t.enqueue(t.server.account(by))
		return nil
	})
}

// Dequeue takes the pull request out of its merge queue, for one of GitHub's reasons, such as "MANUAL" or "CI_TIMEOUT".
func (t *Thread) Dequeue(by, reason string) error {
	return t.onPull(func(*pull) error {
		if !t.dequeue(t.server.account(by), reason) {
			return errors.New("the pull request is in no merge queue")
		}
		return nil
	})
}

// MergeGroup returns the commit that the merge queue has made for the pull request, or "" if it is in none.
func (t *Thread) MergeGroup() string {
	defer t.server.lock()()
	if entry := t.queueEntry(); entry != nil {
		return string(entry.group)
	}
	return ""
}

// CheckOn returns the newest check run on a commit, or the zero value.
func (r *Repo) CheckOn(commit string) (newest CheckRun) {
	defer r.server.lock()()
	for _, run := range r.checkRunsOn(gitmem.ID(commit)) {
		newest = run.CheckRun
	}
	return newest
}

func (t *Thread) queue() *mergeQueue { return t.repo.queues[t.trunk()] }

func (t *Thread) queueEntry() *queueEntry {
	if t.queue() == nil {
		return nil
	}
	return first(t.queue().entries, func(e *queueEntry) bool { return e.thread == t })
}

func (t *Thread) enqueue(by *account) {
	for _, added := range append(t.openBelow(), t) {
		if q := t.queue(); added.queueEntry() == nil {
			q.entries = append(q.entries, &queueEntry{id: t.server.nextID(), thread: added})
			added.emit(by, threadEvent{envelope: envelope{Action: "enqueued"}})
		}
	}
	t.queue().advance()
}

func (t *Thread) dequeue(by *account, reason string) (was bool) {
	if t.pull == nil || t.queueEntry() == nil {
		return false
	}
	t.queue().remove(t.queueEntry(), by, reason)
	t.queue().advance()
	return true
}

func (q *mergeQueue) remove(e *queueEntry, by *account, reason string) {
	q.entries = without(q.entries, e)
	if reason == "MERGE" {
		q.destroyGroup(e, "merged")
	} else {
		q.destroyGroup(e, "dequeued")
	}
	e.thread.pull.dequeuedFor, e.thread.pull.dequeuedBy = reason, by
	e.thread.emit(by, threadEvent{envelope: envelope{Action: "dequeued"}, Reason: reason})
}

func (q *mergeQueue) account() *account { return q.repo.server.account("github-merge-queue") }

// advance builds the groups that are missing or outdated, and then merges or removes what the checks have decided.
func (q *mergeQueue) advance() {
	for q.buildGroups(); q.settle(); {
		q.buildGroups()
	}
}

func (q *mergeQueue) buildGroups() {
	base := q.repo.branches[q.branch]
	for _, e := range slices.Clone(q.entries) {
		if e.base != base {
			q.destroyGroup(e, "invalidated")
			// The number keeps apart groups that are otherwise alike.
			request := mergeRequest{Method: q.Method, Message: fmt.Sprint("Group ", q.repo.server.nextID())}
			group, err := e.thread.mergeCommits(q.account(), base, request)
			if err != nil {
				q.remove(e, q.account(), "MERGE_CONFLICT")
				continue
			}
			e.base, e.group = base, group
			q.repo.branches[q.groupBranch(e)] = group
			q.emitGroup(e, "checks_requested", "")
		}
		base = e.group
	}
}

func (q *mergeQueue) settle() (changed bool) {
	passed := 0
	for i, e := range q.entries {
		if q.repo.unmetCheck(q.branch, e.group) == "" && (passed == i || q.HeadGreen) {
			passed = i + 1
		}
	}
	if passed > 0 && passed >= q.MinEntries {
		q.merge(slices.Clone(q.entries[:passed]))
		return true
	}
	hasFailed := func(e *queueEntry) bool {
		return slices.ContainsFunc(latestByName(q.repo.checkRunsOn(e.group)), func(run *checkRun) bool {
			return run.Conclusion != "" && !run.passed() && slices.Contains(q.repo.requiredChecks[q.branch], run.Name)
		})
	}
	failed := first(q.entries, hasFailed)
	if failed == nil || q.HeadGreen && !hasFailed(q.entries[len(q.entries)-1]) {
		return false
	}
	q.remove(failed, q.account(), "CI_FAILURE")
	return true
}

func (q *mergeQueue) merge(entries []*queueEntry) {
	for _, e := range entries {
		q.remove(e, q.account(), "MERGE")
	}
	for _, e := range entries {
		e.thread.pull.mergedOnto, e.thread.pull.mergeCommit = e.base, e.group
		e.thread.close(q.account(), Merged, "queue")
	}
	last := entries[len(entries)-1]
	q.repo.moveBranch(q.account(), q.branch, last.group)
	last.thread.restack(q.account())
}

func (q *mergeQueue) groupBranch(e *queueEntry) string {
	return fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", q.branch, e.thread.number, e.base)
}

func (q *mergeQueue) destroyGroup(e *queueEntry, reason string) {
	if e.group != "" {
		delete(q.repo.branches, q.groupBranch(e))
		q.emitGroup(e, "destroyed", reason)
	}
}

func (q *mergeQueue) emitGroup(e *queueEntry, action, reason string) {
	r := q.repo
	if i := r.installation(); i == nil || !i.permissions.allow("merge_queues", "read") {
		return
	}
	commit := r.pushCommitJSON(r.git.Commit(e.group)).eventCommitJSON
	commit.Author.Username, commit.Committer.Username = "", ""
	r.emit("merge_group", q.account(), &struct {
		envelope
		Reason string `json:"reason,omitzero"`
		Group  object `json:"merge_group"`
	}{envelope{Action: action}, reason, object{
		"head_sha": e.group, "head_ref": "refs/heads/" + q.groupBranch(e), "base_sha": e.base, "base_ref": "refs/heads/" + q.branch, "head_commit": commit,
	}})
}

func (r *Repo) advanceQueues() {
	for _, branch := range slices.Sorted(maps.Keys(r.queues)) {
		r.queues[branch].advance()
	}
}

func (c *call) listMatchingRefs() (any, error) {
	refs, api, listed := c.repo.refs(), c.repo.apiURL(), []refJSON{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if strings.HasPrefix(name, "refs/"+c.params["ref"]) {
			listed = append(listed, refJSON{Ref: name, NodeID: nodeID("REF", name), URL: api + "/git/" + name, Object: c.repo.objectJSON("commit", refs[name])})
		}
	}
	return listed, nil
}

func graphQLRefusal(kind, message string) object {
	return object{"data": nil, "errors": []object{{"type": kind, "message": message}}}
}

// queryMergeQueue answers for a branch or for a pull request, whichever the variables name.
func (c *call) queryMergeQueue(request graphQLRequest) (any, error) {
	number, _ := request.Variables["number"].(float64)
	r := c.server.repoNames[fold(request.text("owner")+"/"+request.text("name"))]
	if r == nil || r.private && !c.token.covers(r) {
		return graphQLRefusal("NOT_FOUND", "Could not resolve to a Repository"), nil
	}
	answer := object{"databaseId": r.id}
	if t, branch := r.threads[int(number)], request.text("branch"); branch != "" {
		answer["mergeQueue"] = r.queues[branch].graphQL()
	} else if t == nil || t.pull == nil {
		return graphQLRefusal("NOT_FOUND", "Could not resolve to a PullRequest"), nil
	} else {
		answer["pullRequest"] = t.graphQLInQueue()
	}
	return object{"data": object{"repository": answer}}, nil
}

func (t *Thread) graphQLInQueue() object {
	removals := []object{}
	if reason := t.pull.dequeuedFor; reason != "" {
		actor := object{}
		if slug, isBot := strings.CutSuffix(t.pull.dequeuedBy.login, "[bot]"); isBot {
			actor["login"] = slug
		}
		removals = append(removals, object{"reason": reason, "actor": actor})
	}
	answer := object{
		"id": node("PR", t.pull.id).NodeID, "closed": !t.isOpen(), "updatedAt": t.updated, "isMergeQueueEnabled": t.queue() != nil,
		"mergeQueue": t.queue().graphQL(), "mergeQueueEntry": nil, "timelineItems": object{"nodes": removals},
	}
	if entry := t.queueEntry(); entry != nil {
		answer["mergeQueueEntry"] = object{"id": node("MQE", entry.id).NodeID}
	}
	return answer
}

func (q *mergeQueue) graphQL() object {
	if q == nil {
		return nil
	}
	nodes := []object{}
	for i, e := range q.entries {
		nodes = append(nodes, object{
			"position": i + 1, "baseCommit": object{"oid": e.base}, "headCommit": object{"oid": e.group},
			"pullRequest": object{"number": e.thread.number, "headRefOid": e.thread.pull.head},
		})
	}
	return object{"id": nodeID("MQ", q.branch), "entries": object{"nodes": nodes}}
}

func (c *call) dequeuePull(id string) (any, error) {
	for _, r := range c.server.repos {
		t := first(r.sortedThreads(), func(t *Thread) bool { return t.pull != nil && node("PR", t.pull.id).NodeID == id })
		switch {
		case t == nil:
		case !c.token.covers(r) || !c.token.permissions.allow("pull_requests", "write"):
			return graphQLRefusal("FORBIDDEN", errNotAccessible.Message), nil
		case !t.dequeue(c.server.bot, "MANUAL"):
			return graphQLRefusal("UNPROCESSABLE", "The pull request is not in the merge queue"), nil
		default:
			return object{"data": object{"dequeuePullRequest": object{"clientMutationId": nil}}}, nil
		}
	}
	return graphQLRefusal("NOT_FOUND", "Could not resolve to a node"), nil
}

var errQueueRequired = refuse(http.StatusMethodNotAllowed, "Repository rule violations found\n\nChanges must be made through the merge queue")
