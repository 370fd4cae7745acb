package forge

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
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
	w := &world{gh: must.Get(fakegithub.Start(fakegithub.Options{Now: now}))}
	w.remote = must.Get(w.gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{
		Files: map[string]string{"main.c": lines(0, 40), "src/old.c": lines(100, 120), "run.sh": "true\n"},
	}))
	w.installation = w.gh.Install("acme", fakegithub.InstallOptions{})
	w.pull = must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Add a line", Change: files("main.c", lines(0, 41))}))
	w.number = w.pull.Number()
	w.app = must.Get(New(Options{URL: w.gh.URL(), AppID: w.gh.AppID(), PrivateKey: fakegithub.AppKeyPEM(), Now: now}))
	w.repo = w.app.Repo(w.installation.ID(), Repository{ID: w.remote.ID(), FullName: w.remote.FullName()})
	t.Cleanup(func() {
		w.app.Close()
		must.Equal(t, len(w.gh.UnknownRoutes()), 0)
		w.gh.Close()
	})
	return w
}

func (w *world) changes(t *testing.T) Changes {
	return must.Get(w.repo.Changes(t.Context(), w.number, w.remote.Tip("main"), w.pull.View().Head, 0))
}

func TestAppAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	id := w.installation.ID()
	for range 2 {
		must.Equal(t, must.Get(w.app.Identity(ctx)), Identity{w.gh.AppID(), "pleasetest", w.gh.BotLogin()})
	}
	must.Equal(t, len(w.gh.Requests(0)), 1)
	must.Equal(t, must.Get(w.app.Installations(ctx))[0].Account.Login, "acme")
	for i := range 120 {
		must.Get(w.gh.CreateRepo(fmt.Sprint("acme/extra", i), fakegithub.RepoOptions{}))
	}
	for range 2 {
		repositories, date, err := w.app.Repositories(ctx, id)
		must.OK(t, err)
		must.Equal(t, len(repositories), 121)
		must.Equal(t, date, epoch)
	}

	must.Equal(t, must.Get(w.app.UserByLogin(ctx, id, "Contributor")), User{ID: w.gh.AddUser("contributor"), Login: "contributor"})
	must.Equal(t, must.Get(w.app.UserByLogin(ctx, id, w.gh.BotLogin())).Bot, true)
	must.Equal(t, kindOf(w.app.UserByLogin(ctx, id, "nobody")), "not found")
	w.gh.AddTeamMember("acme", "core", "core-signer")
	must.Equal(t, must.Get(w.app.TeamMember(ctx, id, "acme/core", "core-signer")), true)
	w.gh.InviteTeamMember("acme", "core", "contributor")
	must.Equal(t, must.Get(w.app.TeamMember(ctx, id, "acme/core", "contributor")), false)
	w.remote.SetCollaborator("core-signer", fakegithub.Maintain)
	must.Equal(t, must.Get(w.repo.Permission(ctx, "core-signer")).CanWrite(), true)
	must.Equal(t, must.Get(w.repo.Permission(ctx, "contributor")).CanWrite(), false)

	narrow := must.Get(w.app.CloneToken(ctx, id, w.remote.ID()))
	w.app.session(id).token.value = narrow
	must.Equal(t, kindOf(w.repo.CreateComment(ctx, w.number, "with a clone token")), "refused")
	w.gh.RevokeTokens()
	must.Equal(t, kindOf(w.repo.CreateComment(ctx, w.number, "with a new token")), "ok")

	w.installation.Suspend()
	must.Equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "suspended")
	must.Equal(t, must.Get(w.app.Installations(ctx))[0].Suspended, true)
	w.installation.Unsuspend()
	must.Equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "ok")
	w.installation.Uninstall()
	must.Equal(t, kindOf(w.repo.PullRequest(ctx, w.number)), "suspended")
}

func TestWebhooksAndReadsAgree(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	latest := func(name string) (event Event) {
		for _, d := range w.gh.TakeDeliveries() {
			must.Equal(t, VerifySignature(w.gh.WebhookSecret(), d.Signature, d.Body), true)
			if d.Event == name && must.Get(Route(d.Event, d.Body)).Used {
				event = must.Get(ParseEvent(d.Event, d.Body))
			}
		}
		return event
	}
	before := w.pull.View().Head
	after := must.Get(w.pull.Push(files("new.c", "int a;\n")))
	pushed := latest("pull_request").(ThreadEvent)
	must.Equal(t, pushed.Before, before)
	read, repository, err := w.app.PullRequestByName(ctx, w.installation.ID(), "acme/widgets", w.number)
	must.OK(t, err)
	must.Equal(t, repository, pushed.Repository)
	must.Equal(t, read, must.Get(w.repo.PullRequest(ctx, w.number)))
	must.Equal(t, []any{read.HeadSHA, read.HeadRepoID, read.BaseRef, read.Commits, read.ChangedFiles}, []any{after, w.remote.ID(), "main", 2, 2})
	pushed.Thread.ReadAt, pushed.Thread.Mergeable = epoch, new(true)
	must.Equal(t, read, pushed.Thread)
	must.Equal(t, must.Get(w.repo.IsAncestor(ctx, before, after)), true)
	must.Equal(t, must.Get(w.repo.IsAncestor(ctx, after, before)), false)

	must.Get(w.repo.CreateComment(ctx, w.number, "Welcome"))
	echo := latest("issue_comment").(CommentEvent)
	must.Equal(t, echo.Comment.AppID, w.gh.AppID())
	comments, _, err := w.repo.Comments(ctx, w.number, epoch)
	must.OK(t, err)
	must.Equal(t, comments, []Comment{echo.Comment})
	must.Equal(t, must.Get(w.repo.Issue(ctx, w.number)).IsPullRequest, true)

	must.Get(w.pull.Review("core-signer", fakegithub.RequestChanges, ""))
	review := latest("pull_request_review").(ReviewEvent).Review
	must.Equal(t, review.State, ReviewChangesRequested)
	must.Equal(t, must.Get(w.repo.Reviews(ctx, w.number)), []Review{review})

	check := must.Get(w.repo.CreateCheck(ctx, Check{Name: "ci", HeadSHA: after, ExternalID: CheckExternalID(w.number), Conclusion: "failure"}))
	must.OK(t, w.remote.Rerun("core-signer", check))
	must.Equal(t, latest("check_run").(CheckRerunEvent).Number, w.number)
}

func TestLabelsAndReactionsAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	label := Label{Name: "c#/100%", Colour: "00ff00", Description: "Odd"}
	label.NodeID = must.Get(w.repo.CreateLabel(ctx, label))
	must.Equal(t, must.Get(w.repo.CreateLabel(ctx, label)), "")
	must.Equal(t, must.Get(w.repo.RepositoryLabels(ctx)), []Label{label})
	must.OK(t, w.pull.AddLabels("contributor", "c"))
	must.Equal(t, must.Get(w.repo.AddLabels(ctx, w.number, []string{label.Name})), []string{"c", label.Name})
	must.Equal(t, must.Get(w.repo.RemoveLabel(ctx, w.number, label.Name)), []string{"c"})
	must.Equal(t, must.Get(w.repo.RemoveLabel(ctx, w.number, label.Name)), nil)
	must.Equal(t, must.Get(w.repo.Labels(ctx, w.number)), []string{"c"})

	comment := must.Get(w.repo.CreateComment(ctx, w.number, "first"))
	must.OK(t, w.repo.EditComment(ctx, comment, "second"))
	eyes, threadEyes := must.Get(w.repo.React(ctx, w.number, comment, "eyes")), must.Get(w.repo.React(ctx, w.number, 0, "eyes"))
	must.Equal(t, must.Get(w.repo.React(ctx, w.number, comment, "eyes")), eyes)
	must.Get(w.repo.React(ctx, w.number, comment, "+1"))
	for range 2 {
		must.OK(t, w.repo.Unreact(ctx, w.number, comment, eyes))
		must.OK(t, w.repo.Unreact(ctx, w.number, 0, threadEyes))
	}
	must.Equal(t, w.pull.Comments()[0].Body, "second")
	must.Equal(t, w.pull.Comments()[0].Reactions, []fakegithub.Reaction{{By: w.gh.BotLogin(), Content: "+1"}})
	must.Equal(t, len(w.pull.View().Reactions), 0)
}

func TestThreadWritesAgainstStandIn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	issue := must.Get(w.remote.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "A fault"}))
	must.OK(t, w.repo.SetState(ctx, issue.Number(), false, false))
	must.Equal(t, issue.View().State, "closed")
	must.OK(t, w.repo.SetState(ctx, w.number, true, false))
	must.Equal(t, w.pull.View().State, "closed")
	must.OK(t, w.repo.SetState(ctx, w.number, true, true))

	const branch = "release/1#a"
	w.remote.AddMilestone("v1")
	must.OK(t, w.remote.CreateBranch(branch, ""))
	must.OK(t, w.repo.SetMilestone(ctx, w.number, "v1"))
	must.OK(t, w.repo.SetBase(ctx, w.number, branch))
	view := w.pull.View()
	must.Equal(t, []string{view.State, view.Milestone, view.Base}, []string{"open", "v1", branch})

	w.remote.RequireCheck(branch, "ci")
	check := must.Get(w.repo.CreateCheck(ctx, Check{Name: "ci", HeadSHA: view.Head, Status: "in_progress", Title: "Waiting"}))
	must.Equal(t, kindOf(w.repo.Merge(ctx, w.number, view.Head, "squash")), "refused")
	must.OK(t, w.repo.UpdateCheck(ctx, check, Check{Conclusion: "success", Title: "Ready", Summary: strings.Repeat("é", 70000)}))
	must.Equal(t, kindOf(w.repo.Merge(ctx, w.number, w.remote.Tip("main"), "squash")), "head moved")
	merged := must.Get(w.repo.Merge(ctx, w.number, view.Head, "squash"))
	must.Equal(t, must.Get(w.repo.BranchTip(ctx, branch)), merged)
	must.Equal(t, must.Get(w.repo.Issue(ctx, w.number)).State, StateMerged)
	_, err := w.repo.BranchTip(ctx, "release")
	must.FailWith(t, err, ErrNotFound)
}

func TestWriteFollowsTheRepositoryAndNotItsName(t *testing.T) {
	w := newWorld(t)
	must.OK(t, w.remote.Rename("gadgets"))
	successor := must.Get(w.gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{}))
	other := must.Get(successor.OpenIssue(fakegithub.NewIssue{Number: w.number, Author: "contributor", Title: "Unrelated"}))
	must.Get(w.repo.AddLabels(t.Context(), w.number, []string{"hold"}))
	must.Equal(t, w.pull.View().Labels, []string{"hold"})
	must.Equal(t, other.View().Labels, []string{})
}

func TestIdleSweepIsOneFreeRequest(t *testing.T) {
	w := newWorld(t)
	first, _, err := w.repo.UpdatedThreads(t.Context(), epoch)
	must.OK(t, err)
	author := must.Get(w.repo.Issue(t.Context(), w.number)).Author
	must.Equal(t, first, []ThreadSummary{{Number: w.number, Author: author, IsPullRequest: true, Open: true, CreatedAt: epoch, UpdatedAt: epoch}})
	budget, seen := w.app.Budgets(), len(w.gh.Requests(0))
	second, _, err := w.repo.UpdatedThreads(t.Context(), epoch)
	must.OK(t, err)
	must.Equal(t, second, first)
	must.Equal(t, convert(w.gh.Requests(seen), func(r fakegithub.Request) int { return r.Status }), []int{http.StatusNotModified})
	must.Equal(t, w.app.Budgets(), budget)
}

func TestHunksSurviveARebase(t *testing.T) {
	w := newWorld(t)
	before := w.changes(t).Files[0]
	tip := must.Get(w.remote.Commit("main", files("main.c", "header\n"+lines(0, 40))))
	must.Equal(t, w.changes(t).Files, []File{before})

	must.Get(w.pull.Rewrite(files("main.c", "header\n"+lines(0, 41))))
	rebased := w.changes(t)
	must.Equal(t, rebased.MergeBase, tip)
	if after := rebased.Files[0]; after.Hunks == "" || after.Hunks != before.Hunks || after.Blob == before.Blob || after.BaseBlob == before.BaseBlob {
		t.Errorf("before the rebase %+v, after it %+v", before, after)
	}
	must.Get(w.pull.Push(files("main.c", "header\n"+lines(0, 42))))
	must.Equal(t, w.changes(t).Files[0].Hunks == before.Hunks, false)
}

func TestLargeChangesAgainstStandIn(t *testing.T) {
	w := newWorld(t)
	change := files("src/new.c", lines(100, 120))
	change.Delete, change.Modes = []string{"src/old.c"}, map[string]string{"run.sh": "100755"}
	for i := range 320 {
		change.Files[fmt.Sprintf("data/%03d", i)] = lines(i, i+1)
	}
	must.Get(w.pull.Push(change))
	changes := w.changes(t)
	must.Equal(t, changes.Commits, 2)
	must.Equal(t, len(changes.Files), 324)
	for _, file := range changes.Files {
		must.Equal(t, file.Hunks == "", file.Path == "run.sh")
	}
	script, renamed, removed := changes.Files[321], changes.Files[322], changes.Files[323]
	must.Equal(t, script, File{"run.sh", "100755", script.Blob, "100644", script.Blob, ""})
	must.Equal(t, renamed, File{"src/new.c", "100644", removed.BaseBlob, "100644", removed.BaseBlob, removed.Hunks})
}

func TestReviewsThatHaveNotChangedCostNoQuota(t *testing.T) {
	w := newWorld(t)
	for count := 1; count <= 2; count++ {
		must.Get(w.pull.Review("signer", fakegithub.RequestChanges, ""))
		reviews, left := must.Get(w.repo.Reviews(t.Context(), w.number)), w.repo.Budget().Remaining
		must.Equal(t, len(reviews), count)
		must.Equal(t, must.Get(w.repo.Reviews(t.Context(), w.number)), reviews)
		must.Equal(t, w.repo.Budget().Remaining, left)
	}
}
