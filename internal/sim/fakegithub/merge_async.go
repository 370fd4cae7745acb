package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
)

const asyncMergePath = pullPath + "/merge-async"

// asyncMerge is a request to merge in the background.
type asyncMerge struct {
	uuid    string
	request asyncMergeRequest
	// polls is how many more times it is found pending. The result is nil until then.
	polls  int
	result object
}

type asyncMergeRequest struct {
	mergeRequest
	Action string `json:"merge_action"`
}

// DelayAsyncMerges has each merge in the background take effect only after it has been polled so many times.
func (r *Repo) DelayAsyncMerges(polls int) {
	defer r.server.lock()()
	r.asyncPolls = polls
}

func asyncResult(status, message string) object {
	return object{"status": status, "details": object{"message": message}}
}

func (t *Thread) mergedResult() object {
	return object{"status": "merged", "details": object{"message": "Pull request was merged.", "sha": t.pull.mergeCommit}}
}

func (m *asyncMerge) pending() object {
	return object{"status": "pending", "details": object{
		"message": "Merge request is in progress.", "uuid": m.uuid, "expected_head_sha": m.request.SHA,
		"merge_method": cmp.Or(m.request.Method, "default"), "merge_action": cmp.Or(m.request.Action, "default"),
	}}
}

func (c *call) mergeAsync(request asyncMergeRequest) (any, error) {
	t, p := c.thread, c.thread.pull
	switch {
	case request.Action == "merge_queue" && request.Method != "":
		return nil, refuse(http.StatusUnprocessableEntity, "Custom merge params are not supported with the merge_queue merge action.")
	case p.merged():
		return t.mergedResult(), nil
	case t.queueEntry() != nil:
		return asyncResult("enqueued", "Pull request is already in the merge queue."), nil
	case !t.isOpen() || p.draft:
		c.status = http.StatusBadRequest
		return asyncResult("failed", "Pull request is closed, or a draft."), nil
	case p.async != nil && p.async.result == nil:
		c.status = http.StatusConflict
		return p.async.pending(), nil
	}
	request.SHA = cmp.Or(request.SHA, p.head)
	p.async = &asyncMerge{uuid: fmt.Sprintf("00000000-0000-4000-8000-%012d", c.server.nextID()), request: request, polls: c.repo.asyncPolls}
	c.finishAsyncMerge()
	c.status = http.StatusAccepted
	return p.async.pending(), nil
}

func (c *call) getAsyncMerge() (any, error) {
	m := c.thread.pull.async
	switch {
	case m == nil || m.uuid != c.params["uuid"]:
		return nil, errNotFound
	case m.polls > 0:
		m.polls--
		return m.pending(), nil
	}
	c.finishAsyncMerge()
	return m.result, nil
}

func (c *call) finishAsyncMerge() {
	t, m := c.thread, c.thread.pull.async
	if m.polls > 0 || m.result != nil {
		return
	}
	switch err := c.mergeWithAllBelow(m.request); {
	case err != nil:
		m.result = asyncResult("failed", asRefusal(err).Message)
	case t.queue() != nil:
		m.result = asyncResult("enqueued", "Pull request is in the merge queue.")
	default:
		m.result = t.mergedResult()
	}
}

// mergeWithAllBelow pins only the head of the pull request that was named.
func (c *call) mergeWithAllBelow(request asyncMergeRequest) error {
	t, bot := c.thread, c.server.bot
	switch queued := t.queue() != nil; {
	case queued && request.Method != "":
		return refuse(http.StatusUnprocessableEntity, "Custom merge params are not supported when merging via a merge queue")
	case queued && request.Action == "direct_merge":
		return errQueueRequired
	case !queued && request.Action == "merge_queue":
		return refuse(http.StatusUnprocessableEntity, "The base branch has no merge queue")
	}
	unpinned := mergeRequest{Method: cmp.Or(request.Method, "merge")}
	err := cmp.Or(t.checkMerge(mergeRequest{Method: unpinned.Method, SHA: request.SHA}), c.checkWorkflows(t.pull.diff))
	for _, below := range t.openBelow() {
		err = cmp.Or(err, below.checkMerge(unpinned))
	}
	if err == nil && t.queue() != nil {
		t.enqueue(bot)
		return nil
	}
	for _, merged := range append(t.openBelow(), t) {
		if err == nil {
			err = merged.merge(bot, unpinned)
		}
	}
	return err
}
