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
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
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

// threadCall is a call about the thread that its path names.
type threadCall struct {
	Call
	repo     Repository
	thread   store.ThreadID
	view     labels.View
	parked   time.Time
	readOnly gate.Reason
}

func ofThread[T any](load func(threadCall) (T, error)) func(Call) (T, error) {
	return func(c Call) (none T, err error) {
		t := threadCall{Call: c}
		if t.repo, err = c.ServedNamed(c.PathValue("owner") + "/" + c.PathValue("repo")); err != nil {
			return none, err
		}
		t.thread = store.ThreadID{RepositoryID: t.repo.ID, Number: int(pathID(c.Request, "number"))}
		if t.thread.Number <= 0 {
			return none, ErrNotFound
		}
		if t.parked, err = c.parkedSince(t.thread); err != nil {
			return none, err
		}
		if t.view, err = t.readView(); err != nil && !t.parked.IsZero() {
			return none, errParkedUnread
		} else if err != nil {
			return none, err
		}
		return load(t)
	}
}

func (t *threadCall) readView() (view labels.View, err error) {
	stored, err := t.tx.Thread(t.thread)
	if err != nil {
		return view, notFoundAs(err, ErrNotFound)
	}
	t.readOnly = t.server.Gate.Thread(t.repo.Policy, t.repo.Repository, stored)
	var state labels.State
	if err := state.UnmarshalJSON([]byte(stored.State)); err != nil {
		return view, err
	}
	if view = state.View(t.repo.Policy); view.State == "" {
		return view, ErrNotFound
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
		Blockers: []api.Blocker{}, Signatures: lists.MapNonNil(v.Categories, t.describeSignature), Holds: listOf(v.Holders),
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
	thread.Labels = lists.MapNonNil(v.Labels, func(label labels.Label) api.Label {
		return api.Label{Name: label.Name, Why: t.HidePulls(t.repo.Repository, label.Why, true)}
	})
	runs, err := t.queue.LatestRunsOf(t.tx, t.thread, mostThreadRuns)
	if err == nil {
		thread.Runs, err = describeVisible(runs, t.describeThreadRun)
	}
	return thread, err
}

func (c Call) describeBlocker(home store.Repository, b listing.Blocker) api.Blocker {
	return api.Blocker{Kind: b.Kind, Subject: c.HidePulls(home, b.Subject, true), Failed: b.Failed, Why: c.HidePulls(home, b.Why, true)}
}

// HidePulls keeps only those names of pull requests that the viewer surely may know, so
// that a hidden repository looks like one that does not exist. What the bot has accepted
// on a public thread is public, even where the App is not installed.
func (c Call) HidePulls(home store.Repository, text string, accepted bool) string {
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

func (t threadCall) describeThreadRun(run ci.Run) (api.ThreadRun, error) {
	if err := t.checkRun(run.RunSpec); err != nil {
		return api.ThreadRun{}, err
	}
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

func (t threadCall) history() (page api.Page[api.HistoryEntry], _ error) {
	limit, after, err := t.paging()
	if err != nil {
		return page, err
	}
	before, err := strconv.ParseInt(cmp.Or(after, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	if err != nil {
		return page, errForeignCursor
	}
	entries, err := history.Before(t.tx, t.thread, before, limit+1)
	if err != nil {
		return page, err
	}
	return cutPage(entries, limit, func(last history.Entry) string { return fmt.Sprint(last.ID) }, t.describeEntry)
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
	if err != nil {
		return 0, store.IgnoreNotFound(err)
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

// triageOfFailedRuns reads what the advice on failed tests rests on, by run number.
func (t threadCall) triageOfFailedRuns() (map[int]triage.Report, error) {
	reports := map[int]triage.Report{}
	for _, run := range t.view.Runs {
		if run.Phase != labels.RunFailed {
			continue
		}
		queued, err := t.queue.Run(t.tx, ci.ThreadOwner(t.repo.ID, t.thread.Number, run.Number))
		if err == nil {
			reports[run.Number], err = baseline.TriageOf(t.tx, queued.ID)
		}
		if store.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return reports, nil
}
