package web

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	mostThreadRuns = 30
	hiddenPull     = "another pull request"
)

// pullReference matches how the bot names a pull request, with any backticks around it.
var pullReference = regexp.MustCompile("`([\\w-]+/[\\w.-]+)#\\d+`|([\\w-]+/[\\w.-]+)#\\d+")

type threadPage struct {
	api.Thread
	History api.Page[api.HistoryEntry]
}

func (s *server) addThreadRoutes() {
	const path = "threads/{owner}/{repo}/{number}"
	addResource(s, resource[api.Thread]{api: path, load: ofThread(s, threadCall.describe)})
	addResource(s, resource[api.Page[api.HistoryEntry]]{api: path + "/history", load: ofThread(s, threadCall.history)})
	addResource(s, resource[threadPage]{page: "/" + path, template: "thread.html", load: ofThread(s, threadCall.page)})
}

// threadCall is a call about the thread that its path names.
type threadCall struct {
	call
	repo     Repository
	thread   store.ThreadID
	view     labels.View
	parked   time.Time
	readOnly gate.Reason
}

func ofThread[T any](s *server, load func(threadCall) (T, error)) func(call) (T, error) {
	return func(c call) (none T, err error) {
		t := threadCall{call: c}
		if t.repo, err = s.servedNamed(c, c.PathValue("owner")+"/"+c.PathValue("repo")); err != nil {
			return none, err
		}
		number, err := c.id("number")
		if err != nil {
			return none, err
		}
		t.thread = store.ThreadID{RepositoryID: t.repo.ID, Number: int(number)}
		if t.parked, err = c.parkedSince(t.thread); err != nil {
			return none, err
		}
		if t.view, err = t.readView(s.Gate); err != nil && !t.parked.IsZero() {
			return none, errParkedUnread
		} else if err != nil {
			return none, err
		}
		return load(t)
	}
}

func (t *threadCall) readView(g gate.Gate) (view labels.View, err error) {
	stored, err := t.tx.Thread(t.thread)
	if errors.Is(err, store.ErrNotFound) {
		return view, errNotFound
	} else if err != nil {
		return view, err
	}
	t.readOnly = g.Thread(t.repo.Policy, t.repo.Repository, stored)
	var state labels.State
	if err := state.UnmarshalJSON([]byte(stored.State)); err != nil {
		return view, err
	}
	if view = state.View(t.repo.Policy); view.State == "" {
		return view, errNotFound
	}
	return view, nil
}

func (t threadCall) page() (page threadPage, err error) {
	if page.Thread, err = t.describe(); err == nil {
		page.History, err = t.history()
	}
	return page, err
}

func (t threadCall) url() string {
	if t.view.PullRequest {
		return fmt.Sprintf("%s/pull/%d", t.repo.HTMLURL, t.thread.Number)
	}
	return fmt.Sprintf("%s/issues/%d", t.repo.HTMLURL, t.thread.Number)
}

func (t threadCall) commitURL(sha string) string {
	if sha == "" {
		return ""
	}
	return t.repo.HTMLURL + "/commit/" + sha
}

func peopleNames(people config.People) []string {
	return append(listOf(people.Logins), people.Teams...)
}

func (t threadCall) describe() (api.Thread, error) {
	v := t.view
	sameHead, err := t.tx.OpenWithHead(t.repo.ID, cmp.Or(v.Head, "none"))
	if err != nil {
		return api.Thread{}, err
	}
	sameHead = slices.DeleteFunc(sameHead, func(number int) bool { return number == t.thread.Number })
	words := wording.Thread{View: v, SameHeadPRs: sameHead}
	if words.Triage, err = t.triageOfFailedRuns(); err != nil {
		return api.Thread{}, err
	}
	verdict, summary := words.Verdict()
	thread := api.Thread{
		Repository: t.repo.Name, Number: t.thread.Number, PullRequest: v.PullRequest, URL: t.url(),
		Title: v.Title, Author: v.Author.Login, State: string(v.State), Draft: v.Draft,
		Base: v.Base, Head: v.Head, HeadURL: t.commitURL(v.Head), ParkedSince: t.parked, Silent: string(t.readOnly),
		Ready: verdict == wording.Green, Summary: summary, MergeRefusal: v.MergeRefusal, Mergers: peopleNames(v.Mergers),
		Blockers: []api.Blocker{}, Signatures: []api.Signature{}, Holds: listOf(v.Holders), Labels: []api.Label{},
	}
	if !t.readOnly.ReadOnly() {
		thread.AdoptedAt = v.AdoptedAt
	}
	if v.State == labels.Open {
		for _, b := range v.Blockers {
			blocker := t.describeBlocker(t.repo.Repository, listing.Blocker{Kind: string(b.Kind), Subject: b.Subject, Failed: b.Failed, Why: words.Why(b)})
			blocker.Who = peopleNames(b.Who)
			thread.Blockers = append(thread.Blockers, blocker)
		}
	}
	for _, category := range v.Categories {
		thread.Signatures = append(thread.Signatures, t.describeSignature(category))
	}
	for _, label := range v.Labels {
		thread.Labels = append(thread.Labels, api.Label{Name: label.Name, Why: t.HidePulls(t.repo.Repository, label.Why, true)})
	}
	thread.Runs, err = t.runs()
	return thread, err
}

func (c call) describeBlocker(home store.Repository, b listing.Blocker) api.Blocker {
	return api.Blocker{Kind: b.Kind, Subject: c.HidePulls(home, b.Subject, true), Failed: b.Failed, Why: c.HidePulls(home, b.Why, true)}
}

// HidePulls keeps only those names of pull requests that the viewer surely may know, so
// that a hidden repository looks like one that does not exist. What the bot has accepted
// on a public thread is public, even where the App is not installed.
func (c call) HidePulls(home store.Repository, text string, accepted bool) string {
	if c.viewer.Admin != "" || !strings.Contains(text, "#") {
		return text
	}
	return pullReference.ReplaceAllStringFunc(text, func(reference string) string {
		name, _, _ := strings.Cut(strings.Trim(reference, "`"), "#")
		// The transaction keeps any other error, and fails the request with it.
		repo, err := c.tx.RepositoryNamed(name)
		if err == nil && c.viewer.sees(repo) || errors.Is(err, store.ErrNotFound) && accepted && !home.Private {
			return reference
		}
		return hiddenPull
	})
}

func (t threadCall) describeSignature(c labels.Category) api.Signature {
	signature := api.Signature{
		Category: c.Name, Status: string(c.Status), Signers: peopleNames(c.Signers), AssignedBy: c.AssignedBy, ByTests: c.ByTests,
		By: c.By.Login, Commit: c.Commit, CommitURL: t.commitURL(c.Commit), At: c.At,
	}
	if l := c.Lapse; l != nil {
		signature.Lapse = &api.Lapse{By: l.By.Login, Commit: l.Commit, CommitURL: t.commitURL(l.Commit), Why: l.Why()}
	}
	return signature
}

// maySee is checkRun for lists, which go on without what is hidden.
func (c call) maySee(run ci.Run) (bool, error) {
	err := c.checkRun(run.RunSpec)
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (t threadCall) runs() ([]api.ThreadRun, error) {
	latest, err := t.queue.LatestRunsOf(t.tx, t.thread, mostThreadRuns)
	if err != nil {
		return nil, err
	}
	runs := []api.ThreadRun{}
	for _, run := range latest {
		if seen, err := t.maySee(run); err != nil {
			return nil, err
		} else if !seen {
			continue
		}
		described, err := t.describeThreadRun(run)
		if err != nil {
			return nil, err
		}
		runs = append(runs, described)
	}
	return runs, nil
}

func (t threadCall) describeThreadRun(run ci.Run) (api.ThreadRun, error) {
	described := api.ThreadRun{
		ID: run.ID, Kind: string(run.Kind), State: cmp.Or(string(run.Outcome), string(labels.RunStarted)), Round: run.Round,
		Requester: run.Requester, Target: run.Target.String(), With: listOf(run.With), CreatedAt: run.CreatedAt, EndedAt: run.EndedAt,
	}
	if len(run.Checkouts) > 0 && len(run.Checkouts[0].Heads) > 0 {
		described.Commit = run.Checkouts[0].Heads[0].SHA
		described.CommitURL = t.commitURL(described.Commit)
	}
	i := slices.IndexFunc(t.view.Runs, func(r labels.Run) bool { return r.Number == run.Owner.Sequence && !r.Outdated })
	if i < 0 {
		return described, nil
	}
	described.Current, described.Override = true, t.view.Runs[i].Override
	run, err := t.queue.RunByID(t.tx, run.ID)
	for _, job := range run.Jobs {
		described.Jobs = append(described.Jobs, api.ThreadJob{ID: job.ID, JobKey: job.JobKey, State: jobState(job)})
	}
	return described, err
}

func (t threadCall) history() (api.Page[api.HistoryEntry], error) {
	page := api.Page[api.HistoryEntry]{Items: []api.HistoryEntry{}}
	limit, after, err := t.paging()
	if err != nil {
		return page, err
	}
	before := int64(math.MaxInt64)
	if after != "" {
		if before, err = strconv.ParseInt(after, 10, 64); err != nil {
			return page, errForeignCursor
		}
	}
	entries, err := history.ReadBack(t.tx, t.thread, before, limit+1)
	if err != nil {
		return page, err
	}
	if len(entries) > limit {
		entries, page.Next = entries[:limit], strconv.FormatInt(entries[limit-1].ID, 10)
	}
	for _, entry := range entries {
		described, err := t.describeEntry(entry)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, described)
	}
	return page, nil
}

func (t threadCall) describeEntry(e history.Entry) (described api.HistoryEntry, err error) {
	accepted := e.Outcome == string(labels.Done)
	described = api.HistoryEntry{
		ID: e.ID, At: e.At, Action: string(e.Action), By: e.By, Commit: e.Commit, CommitURL: t.commitURL(e.Commit), Outcome: e.Outcome,
		Subject: t.HidePulls(t.repo.Repository, e.Subject, accepted), Why: t.HidePulls(t.repo.Repository, e.Why, accepted),
	}
	if e.CommentID != 0 {
		described.CommentURL = fmt.Sprintf("%s#issuecomment-%d", t.url(), e.CommentID)
	}
	if e.Run != 0 {
		described.Run, err = t.visibleRunID(e.Run)
	}
	return described, err
}

// visibleRunID is 0 for a run that is hidden, or that never reached the queue.
func (t threadCall) visibleRunID(sequence int) (int64, error) {
	id, err := t.queue.RunID(t.tx, ci.ThreadOwner(t.repo.ID, t.thread.Number, sequence))
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	run, err := t.queue.RunWithoutJobs(t.tx, id)
	if err != nil {
		return 0, err
	}
	if seen, err := t.maySee(run); !seen {
		return 0, err
	}
	return id, nil
}
