package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// world is the client against the stand-in, with one open pull request.
type world struct {
	gh           *fakegithub.Server
	installation *fakegithub.Installation
	remote       *fakegithub.Repo
	pull         *fakegithub.Thread
	number       int
	app          *App
	repo         *Repo
}

func lines(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&text, "line", i)
	}
	return text.String()
}

func files(path, content string) fakegithub.Change {
	return fakegithub.Change{Files: map[string]string{path: content}}
}

func newWorld(t *testing.T) *world {
	now := func() time.Time { return epoch }
	w := &world{gh: must(fakegithub.Start(fakegithub.Options{Now: now}))}
	w.remote = must(w.gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{
		Files: map[string]string{"main.c": lines(0, 40), "src/old.c": lines(100, 120), "run.sh": "true\n"},
	}))
	w.installation = w.gh.Install("acme", fakegithub.InstallOptions{})
	w.pull = must(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Add a line", Change: files("main.c", lines(0, 41))}))
	w.number = w.pull.Number()
	w.app = must(New(Options{URL: w.gh.URL(), AppID: w.gh.AppID(), PrivateKey: fakegithub.AppKeyPEM(), Now: now}))
	w.repo = w.app.Repo(w.installation.ID(), Repository{ID: w.remote.ID(), FullName: w.remote.FullName()})
	t.Cleanup(func() {
		w.app.Close()
		equal(t, len(w.gh.UnknownRoutes()), 0)
		w.gh.Close()
	})
	return w
}

func (w *world) changes(t *testing.T) Changes {
	return must(w.repo.Changes(t.Context(), w.number, w.remote.Tip("main"), w.pull.View().Head, 0))
}

func TestAppAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	id := w.installation.ID()
	for range 2 {
		equal(t, must(w.app.Identity(ctx)), Identity{w.gh.AppID(), "pleasetest", w.gh.BotLogin()})
	}
	equal(t, len(w.gh.Requests(0)), 1)
	equal(t, must(w.app.Installations(ctx))[0].Account.Login, "acme")
	for i := range 120 {
		must(w.gh.CreateRepo(fmt.Sprint("acme/extra", i), fakegithub.RepoOptions{}))
	}
	for range 2 {
		repositories, date, err := w.app.Repositories(ctx, id)
		succeed(t, err)
		equal(t, len(repositories), 121)
		equal(t, date, epoch)
	}

	equal(t, must(w.app.UserByLogin(ctx, id, "Contributor")), User{ID: w.gh.AddUser("contributor"), Login: "contributor"})
	equal(t, must(w.app.UserByLogin(ctx, id, w.gh.BotLogin())).Bot, true)
	equal(t, kindOf(w.app.UserByLogin(ctx, id, "nobody")), "not found")
	w.gh.AddTeamMember("acme", "core", "core-signer")
	equal(t, must(w.app.TeamMember(ctx, id, "acme/core", "core-signer")), true)
	w.gh.InviteTeamMember("acme", "core", "contributor")
	equal(t, must(w.app.TeamMember(ctx, id, "acme/core", "contributor")), false)
	w.remote.SetCollaborator("core-signer", fakegithub.Maintain)
	equal(t, must(w.repo.Permission(ctx, "core-signer")).CanWrite(), true)
	equal(t, must(w.repo.Permission(ctx, "contributor")).CanWrite(), false)

	narrow := must(w.app.CloneToken(ctx, id, w.remote.ID()))
	w.app.session(id).token.value = narrow
	equal(t, kindOf(w.repo.CreateComment(ctx, w.number, "with a clone token")), "refused")
	w.gh.RevokeTokens()
	equal(t, kindOf(w.repo.CreateComment(ctx, w.number, "with a new token")), "ok")

	w.installation.Suspend()
	equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "suspended")
	equal(t, must(w.app.Installations(ctx))[0].Suspended, true)
	w.installation.Unsuspend()
	equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "ok")
	w.installation.Uninstall()
	equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "suspended")
}

func TestWebhooksAndReadsAgree(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	latest := func(name string) (event Event) {
		for _, d := range w.gh.TakeDeliveries() {
			equal(t, VerifySignature(w.gh.WebhookSecret(), d.Signature, d.Body), true)
			if d.Event == name && must(Route(d.Event, d.Body)).Used {
				event = must(ParseEvent(d.Event, d.Body))
			}
		}
		return event
	}
	before := w.pull.View().Head
	after := must(w.pull.Push(files("new.c", "int a;\n")))
	pushed := latest("pull_request").(ThreadEvent)
	equal(t, pushed.Before, before)
	read, repository, err := w.app.PullRequestByName(ctx, w.installation.ID(), "acme/widgets", w.number)
	succeed(t, err)
	equal(t, repository, pushed.Repository)
	equal(t, read, must(w.repo.PullRequest(ctx, w.number)))
	equal(t, []any{read.HeadSHA, read.HeadRepoID, read.BaseRef, read.Commits, read.ChangedFiles}, []any{after, w.remote.ID(), "main", 2, 2})
	pushed.Thread.ReadAt, pushed.Thread.Mergeable = epoch, new(true)
	equal(t, read, pushed.Thread)
	equal(t, must(w.repo.IsAncestor(ctx, before, after)), true)
	equal(t, must(w.repo.IsAncestor(ctx, after, before)), false)

	must(w.repo.CreateComment(ctx, w.number, "Welcome"))
	echo := latest("issue_comment").(CommentEvent)
	equal(t, echo.Comment.AppID, w.gh.AppID())
	comments, _, err := w.repo.Comments(ctx, w.number, epoch)
	succeed(t, err)
	equal(t, comments, []Comment{echo.Comment})
	equal(t, must(w.repo.Issue(ctx, w.number)).IsPullRequest, true)

	must(w.pull.Review("core-signer", fakegithub.RequestChanges, ""))
	review := latest("pull_request_review").(ReviewEvent).Review
	equal(t, review.State, ReviewChangesRequested)
	equal(t, must(w.repo.Reviews(ctx, w.number)), []Review{review})

	check := must(w.repo.CreateCheck(ctx, Check{Name: "ci", HeadSHA: after, ExternalID: CheckExternalID(w.number), Conclusion: "failure"}))
	succeed(t, w.remote.Rerun("core-signer", check))
	equal(t, latest("check_run").(CheckRerunEvent).Number, w.number)
}

func TestLabelsAndReactionsAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	label := Label{Name: "c#/100%", Colour: "00ff00", Description: "Odd"}
	for range 2 {
		succeed(t, w.repo.CreateLabel(ctx, label))
	}
	equal(t, must(w.repo.RepositoryLabels(ctx)), []Label{label})
	succeed(t, w.pull.AddLabels("contributor", "c"))
	equal(t, must(w.repo.AddLabels(ctx, w.number, []string{label.Name})), []string{"c", label.Name})
	equal(t, must(w.repo.RemoveLabel(ctx, w.number, label.Name)), []string{"c"})
	equal(t, must(w.repo.RemoveLabel(ctx, w.number, label.Name)), nil)
	equal(t, must(w.repo.Labels(ctx, w.number)), []string{"c"})

	comment := must(w.repo.CreateComment(ctx, w.number, "first"))
	succeed(t, w.repo.EditComment(ctx, comment, "second"))
	eyes, threadEyes := must(w.repo.React(ctx, comment, "eyes")), must(w.repo.ReactToThread(ctx, w.number, "eyes"))
	equal(t, must(w.repo.React(ctx, comment, "eyes")), eyes)
	must(w.repo.React(ctx, comment, "+1"))
	for range 2 {
		succeed(t, w.repo.Unreact(ctx, comment, eyes))
		succeed(t, w.repo.UnreactToThread(ctx, w.number, threadEyes))
	}
	equal(t, w.pull.Comments()[0].Body, "second")
	equal(t, w.pull.Comments()[0].Reactions, []fakegithub.Reaction{{By: w.gh.BotLogin(), Content: "+1"}})
	equal(t, len(w.pull.View().Reactions), 0)
}

func TestThreadWritesAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	issue := must(w.remote.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "A fault"}))
	succeed(t, w.repo.SetState(ctx, issue.Number(), false, false))
	equal(t, issue.View().State, "closed")
	succeed(t, w.repo.SetState(ctx, w.number, true, false))
	equal(t, w.pull.View().State, "closed")
	succeed(t, w.repo.SetState(ctx, w.number, true, true))

	const branch = "release/1#a"
	w.remote.AddMilestone("v1")
	succeed(t, w.remote.CreateBranch(branch, ""))
	succeed(t, w.repo.SetMilestone(ctx, w.number, "v1"))
	succeed(t, w.repo.SetBase(ctx, w.number, branch))
	view := w.pull.View()
	equal(t, []string{view.State, view.Milestone, view.Base}, []string{"open", "v1", branch})

	w.remote.RequireCheck(branch, "ci")
	check := must(w.repo.CreateCheck(ctx, Check{Name: "ci", HeadSHA: view.Head, Status: "in_progress", Title: "Waiting"}))
	equal(t, kindOf(w.repo.Merge(ctx, w.number, view.Head, "squash")), "refused")
	succeed(t, w.repo.UpdateCheck(ctx, check, Check{Conclusion: "success", Title: "Ready", Summary: strings.Repeat("é", 70000)}))
	equal(t, kindOf(w.repo.Merge(ctx, w.number, w.remote.Tip("main"), "squash")), "head moved")
	merged := must(w.repo.Merge(ctx, w.number, view.Head, "squash"))
	equal(t, must(w.repo.BranchTip(ctx, branch)), merged)
	equal(t, must(w.repo.Issue(ctx, w.number)).State, StateMerged)
	if _, err := w.repo.BranchTip(ctx, "release"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v for the prefix of a branch", err)
	}
}

func TestWriteFollowsTheRepositoryAndNotItsName(t *testing.T) {
	w := newWorld(t)
	succeed(t, w.remote.Rename("gadgets"))
	successor := must(w.gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{}))
	other := must(successor.OpenIssue(fakegithub.NewIssue{Number: w.number, Author: "contributor", Title: "Unrelated"}))
	must(w.repo.AddLabels(t.Context(), w.number, []string{"hold"}))
	equal(t, w.pull.View().Labels, []string{"hold"})
	equal(t, other.View().Labels, []string{})
}

func TestIdleSweepIsOneFreeRequest(t *testing.T) {
	w := newWorld(t)
	first, _, err := w.repo.UpdatedThreads(t.Context(), epoch)
	succeed(t, err)
	author := must(w.repo.Issue(t.Context(), w.number)).Author
	equal(t, first.Threads, []ThreadSummary{{Number: w.number, Author: author, IsPullRequest: true, Open: true, CreatedAt: epoch, UpdatedAt: epoch}})
	budget, seen := w.app.Budgets(), len(w.gh.Requests(0))
	second, _, err := w.repo.UpdatedThreads(t.Context(), epoch)
	succeed(t, err)
	equal(t, second, ThreadList{Threads: first.Threads, Unchanged: true})
	equal(t, convert(w.gh.Requests(seen), func(r fakegithub.Request) int { return r.Status }), []int{http.StatusNotModified})
	equal(t, w.app.Budgets(), budget)
}

func TestHunksSurviveARebase(t *testing.T) {
	w := newWorld(t)
	before := w.changes(t).Files[0]
	tip := must(w.remote.Commit("main", files("main.c", "header\n"+lines(0, 40))))
	equal(t, w.changes(t).Files, []File{before})

	must(w.pull.Rewrite(files("main.c", "header\n"+lines(0, 41))))
	rebased := w.changes(t)
	equal(t, rebased.MergeBase, tip)
	if after := rebased.Files[0]; after.Hunks == "" || after.Hunks != before.Hunks || after.Blob == before.Blob || after.BaseBlob == before.BaseBlob {
		t.Errorf("before the rebase %+v, after it %+v", before, after)
	}
	must(w.pull.Push(files("main.c", "header\n"+lines(0, 42))))
	equal(t, w.changes(t).Files[0].Hunks == before.Hunks, false)
}

func TestLargeChangesAgainstStandIn(t *testing.T) {
	w := newWorld(t)
	change := files("src/new.c", lines(100, 120))
	change.Delete, change.Modes = []string{"src/old.c"}, map[string]string{"run.sh": "100755"}
	for i := range 320 {
		change.Files[fmt.Sprintf("data/%03d", i)] = lines(i, i+1)
	}
	must(w.pull.Push(change))
	changes := w.changes(t)
	equal(t, changes.Commits, 2)
	equal(t, len(changes.Files), 324)
	for _, file := range changes.Files {
		equal(t, file.Hunks == "", file.Path == "run.sh")
	}
	script, renamed, removed := changes.Files[321], changes.Files[322], changes.Files[323]
	equal(t, script, File{"run.sh", "100755", script.Blob, "100644", script.Blob, ""})
	equal(t, renamed, File{"src/new.c", "100644", removed.BaseBlob, "100644", removed.BaseBlob, removed.Hunks})
}
