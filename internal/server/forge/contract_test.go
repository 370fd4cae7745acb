package forge

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/contract"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// TestContract holds every call of the client, and every route and webhook of
// the stand-in, against GitHub's descriptions.
func TestContract(t *testing.T) {
	w := newWorld(t)
	checker := contract.Watch(t, w.gh)
	w.actAsPeople(t)
	checker.CheckWebhooks(w.gh.TakeDeliveries())
	w.deliverOnce(t)

	// These make no request of their own.
	called := []string{
		"App.Budgets", "App.Close", "App.IsEcho", "App.IsOwnIssue", "App.IsSelf", "App.Repo", "App.SignIn", "Repo.Budget", "Repo.MayLackWorkflows", "Repo.Wary",
		"Registry.NewAppURL", "Registry.SiteURL", "SignIn.AuthorizeURL",
	}
	for _, c := range append(w.mergeLaterCalls(t), w.everyCall(t)...) {
		from := len(w.gh.Requests(0))
		if err := c.make(); err != nil || len(w.gh.Requests(from)) == 0 {
			t.Errorf("%s: %d requests, error %v", c.method, len(w.gh.Requests(from)), err)
		}
		called = append(called, c.method)
	}
	for _, client := range []reflect.Type{reflect.TypeFor[*App](), reflect.TypeFor[*Repo](), reflect.TypeFor[*Registry](), reflect.TypeFor[*SignIn]()} {
		for method := range client.Methods() {
			if name := client.Elem().Name() + "." + method.Name; !slices.Contains(called, name) {
				t.Errorf("%s is not in everyCall", name)
			}
		}
	}
	w.provokeRefusals(t)
	w.installation.Uninstall()
	checker.CheckWebhooks(w.gh.TakeDeliveries())

	for _, problem := range checker.Problems() {
		t.Error(problem)
	}
	for _, name := range checker.Unexercised() {
		t.Error(name, "was not exercised")
	}
}

// actAsPeople causes the webhooks that the App's own calls do not.
func (w *world) actAsPeople(t *testing.T) {
	const by = "core-signer"
	w.gh.Ping()
	w.gh.AddTeamMember("acme", "core", "leaver")
	w.gh.RemoveTeamMember("acme", "core", "leaver")
	w.gh.AddTeamMember("acme", "core", by)
	w.remote.SetCollaborator(by, fakegithub.Maintain)
	w.remote.AddMilestone("v1")
	must.OK(t, w.remote.CreateBranch("release/1", ""))
	must.OK(t, w.remote.CreateAnnotatedTag("v0", "main"))

	issue := must.Get(w.remote.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "A fault"}))
	fork := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Forked", Fork: true, Change: files("fork.c", "int a;\n")}))
	for _, thread := range []*fakegithub.Thread{issue, fork} {
		must.OK(t, thread.AddLabels(by, "bug", "question"))
		must.OK(t, thread.RemoveLabel(by, "question"))
		must.OK(t, thread.SetMilestone(by, "v1"))
		thread.Edit(by, "Another title", "A description")
		comment := must.Get(thread.Comment(by, "first"))
		must.OK(t, thread.EditComment(by, comment, "second"))
		must.OK(t, thread.DeleteComment(by, comment))
		must.OK(t, thread.SetMilestone(by, ""))
		must.OK(t, thread.Close(by))
		must.OK(t, thread.Reopen(by))
	}
	w.remote.DeleteLabel("bug")
	must.OK(t, fork.ConvertToDraft(by))
	must.OK(t, fork.MarkReady(by))
	must.OK(t, fork.Retarget(by, "release/1"))
	must.Get(fork.ForcePush(files("fork.c", "int b;\n")))
	must.OK(t, w.pull.DismissReview(by, must.Get(w.pull.Review(by, fakegithub.RequestChanges, ""))))
	// Beyond 300 files the patches come from the pull request's own list.
	change := files("src/new.c", lines(100, 120))
	change.Delete, change.Modes = []string{"src/old.c"}, map[string]string{"run.sh": "100755"}
	for i := range 301 {
		change.Files["data/"+strings.TrimSpace(lines(i, i+1))] = lines(i, i+1)
	}
	must.Get(w.pull.Push(change))

	other := must.Get(w.gh.CreateRepo("acme/tools", fakegithub.RepoOptions{}))
	other.SetPrivate(true)
	other.SetPrivate(false)
	must.OK(t, other.Rename("gadgets"))
	w.installation.RemoveRepo(other)
	w.gh.Install("umbrella", fakegithub.InstallOptions{})
	must.OK(t, other.Transfer("umbrella"))
	w.installation.Accept()
	w.installation.Suspend()
	w.installation.Unsuspend()
}

// deliverOnce puts an attempt in the webhook's log.
func (w *world) deliverOnce(t *testing.T) {
	arrived := make(chan bool, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- true }))
	t.Cleanup(receiver.Close)
	defer w.gh.DeliverTo(receiver.URL, nil)()
	w.gh.Ping()
	<-arrived
}

type namedCall struct {
	method string
	make   func() error
}

func errOf[T any](_ T, err error) error            { return err }
func errOfTwo[T, U any](_ T, _ U, err error) error { return err }

func keep[T any](into *T) func(T, error) error {
	return func(value T, err error) error {
		*into = value
		return err
	}
}

// everyCall is in an order in which each succeeds.
func (w *world) everyCall(t *testing.T) []namedCall {
	ctx, app, repo, n, id := t.Context(), w.app, w.repo, w.number, w.installation.ID()
	base, head := w.remote.Tip("main"), w.pull.View().Head
	var (
		comment, reaction, check int64
		entry                    Entry
		issue                    int
		label                    string
		edited                   Comment
		attempts                 []DeliveryAttempt
	)
	waiting := Check{
		Name: "ci", HeadSHA: head, ExternalID: CheckExternalID(n), DetailsURL: "https://pleasetest.example/1",
		Status: "in_progress", Title: "Waiting", Summary: "For tests", Text: "Details",
	}
	return []namedCall{
		{"App.Time", func() error { return errOf(app.Time(ctx)) }},
		{"App.Identity", func() error { return errOf(app.Identity(ctx)) }},
		{"App.Settings", func() error { return errOf(app.Settings(ctx)) }},
		{"App.IsPublic", func() error { return errOf(app.IsPublic(ctx, "pleasetest")) }},
		{"App.Webhook", func() error { return errOf(app.Webhook(ctx)) }},
		{"App.DeliveryAttempts", func() error { return keep(&attempts)(app.DeliveryAttempts(ctx, time.Hour)) }},
		{"App.Redeliver", func() error { return app.Redeliver(ctx, attempts[0].ID) }},
		{"App.Installations", func() error { return errOf(app.Installations(ctx)) }},
		{"App.Repositories", func() error { return errOfTwo(app.Repositories(ctx, id)) }},
		{"App.RepositoryByName", func() error { return errOf(app.RepositoryByName(ctx, id, "acme/widgets")) }},
		{"App.PullRequestByName", func() error { return errOfTwo(app.PullRequestByName(ctx, id, "acme/widgets", n)) }},
		{"App.PublicCloneToken", func() error { return errOf(app.PublicCloneToken(ctx, id, w.remote.ID())) }},
		{"App.CloneToken", func() error { return errOf(app.CloneToken(ctx, id, w.remote.ID())) }},
		{"App.UserByLogin", func() error { return errOf(app.UserByLogin(ctx, id, "contributor")) }},
		{"App.TeamMember", func() error { return errOf(app.TeamMember(ctx, id, "acme/core", "leaver")) }},
		{"App.TeamMember", func() error { return errOf(app.TeamMember(ctx, id, "acme/core", "core-signer")) }},
		{"Repo.Permission", func() error { return errOf(repo.Permission(ctx, "core-signer")) }},
		{"Repo.ReadableBy", func() error { return errOf(repo.ReadableBy(ctx, User{ID: w.gh.AddUser("leaver"), Login: "leaver"})) }},

		{"Repo.CreateLabel", func() error {
			return keep(&label)(repo.CreateLabel(ctx, Label{Name: "c#", Colour: "#00ff00", Description: "Odd"}))
		}},
		{"Repo.RepositoryLabels", func() error { return errOf(repo.RepositoryLabels(ctx)) }},
		{"Repo.AddLabels", func() error { return errOf(repo.AddLabels(ctx, n, []string{"c#", "hold"})) }},
		{"Repo.SwapLabels", func() error {
			return errOf(repo.SwapLabels(ctx, must.Get(repo.PullRequest(ctx, n)).NodeID, []string{label}, []string{label}))
		}},
		{"Repo.RemoveLabel", func() error { return errOf(repo.RemoveLabel(ctx, n, "c#")) }},
		{"Repo.Labels", func() error { return errOf(repo.Labels(ctx, n)) }},
		{"Repo.SetMilestone", func() error { return repo.SetMilestone(ctx, n, "v1") }},
		{"Repo.CreateComment", func() error { return keep(&comment)(repo.CreateComment(ctx, n, "first")) }},
		{"Repo.EditComment", func() error { return repo.EditComment(ctx, comment, "second") }},
		{"Repo.React", func() error { return keep(&reaction)(repo.React(ctx, n, comment, "eyes")) }},
		{"Repo.Comments", func() error { return errOfTwo(repo.Comments(ctx, n, epoch)) }},
		{"Repo.Comment", func() error { return keep(&edited)(repo.Comment(ctx, comment)) }},
		{"Repo.Edits", func() error { return errOf(repo.Edits(ctx, edited)) }},
		{"Repo.Reactions", func() error { return errOf(repo.Reactions(ctx, n, comment)) }},
		{"Repo.Unreact", func() error { return repo.Unreact(ctx, n, comment, reaction) }},
		{"Repo.React", func() error { return keep(&reaction)(repo.React(ctx, n, 0, "+1")) }},
		{"Repo.Reactions", func() error { return errOf(repo.Reactions(ctx, n, 0)) }},
		{"Repo.Unreact", func() error { return repo.Unreact(ctx, n, 0, reaction) }},

		{"Repo.CreateIssue", func() error { return keep(&issue)(repo.CreateIssue(ctx, "Broken", "Since today")) }},
		{"Repo.EditIssue", func() error { return repo.EditIssue(ctx, issue, "Mended", StateClosed) }},
		{"Repo.SetState", func() error { return repo.SetState(ctx, issue, false, true) }},
		{"Repo.Issue", func() error { return errOf(repo.Issue(ctx, issue)) }},
		{"Repo.IssuesOpenedSince", func() error { return errOf(repo.IssuesOpenedSince(ctx, epoch)) }},
		{"Repo.UpdatedThreads", func() error { return errOfTwo(repo.UpdatedThreads(ctx, epoch)) }},
		{"Repo.SetState", func() error { return repo.SetState(ctx, n, true, false) }},
		{"Repo.SetState", func() error { return repo.SetState(ctx, n, true, true) }},
		{"Repo.SetBase", func() error { return repo.SetBase(ctx, n, "release/1") }},
		{"Repo.PullRequest", func() error { return errOf(repo.PullRequest(ctx, n)) }},
		{"Repo.Statuses", func() error {
			set := w.remote.SetStatus("core-signer", head, fakegithub.Status{Context: "cms/1/code-checks", State: "pending", URL: "https://ci.example/1"})
			_, _, err := repo.Statuses(ctx, head)
			return errors.Join(set, err)
		}},
		{"Repo.IssueEvents", func() error { return errOf(repo.IssueEvents(ctx, n)) }},
		{"Repo.OpenThreads", func() error { _, _, err := repo.OpenThreads(ctx); return err }},
		{"Repo.OpenPullRequests", func() error { return errOf(repo.OpenPullRequests(ctx)) }},
		{"Repo.Reviews", func() error { return errOf(repo.Reviews(ctx, n)) }},
		{"Repo.Entry", func() error { return keep(&entry)(repo.Entry(ctx, head, "src/new.c")) }},
		{"Repo.Changes", func() error { return errOf(repo.Changes(ctx, n, base, head, 0)) }},
		{"Repo.Files", func() error { return errOf(repo.Files(ctx, w.remote.Tip("main"))) }},
		{"Repo.Blob", func() error { return errOf(repo.Blob(ctx, entry)) }},
		{"Repo.MergeBase", func() error { return errOf(repo.MergeBase(ctx, head, head)) }},
		{"Repo.FormerPath", func() error { return errOfTwo(repo.FormerPath(ctx, base, head, "src/new.c")) }},
		{"Repo.OnBranch", func() error {
			defer w.failCompare()()
			return errOf(repo.OnBranch("main").Changes(ctx, n, base, head, 0))
		}},
		{"Repo.HeadBranchTip", func() error { return errOf(repo.HeadBranchTip(ctx, must.Get(repo.PullRequest(ctx, n)))) }},
		{"Repo.BranchTip", func() error { return errOf(repo.BranchTip(ctx, "release/1")) }},
		{"Repo.LacksWrite", func() error { return errOf(repo.LacksWrite(ctx, "workflows")) }},
		{"Repo.Resolve", func() error { return errOfTwo(repo.Resolve(ctx, "v0")) }},
		{"Repo.CreateTag", func() error { return repo.CreateTag(ctx, "v1", base) }},
		{"Repo.IsAncestor", func() error { return errOf(repo.IsAncestor(ctx, head, base)) }},

		{"Repo.CreateCheck", func() error { return keep(&check)(repo.CreateCheck(ctx, waiting)) }},
		{"Repo.UpdateCheck", func() error { return repo.UpdateCheck(ctx, check, waiting) }},
		{"Repo.UpdateCheck", func() error {
			done := waiting
			done.Status, done.Conclusion = "completed", "success"
			return errors.Join(repo.UpdateCheck(ctx, check, done), w.remote.Rerun("core-signer", check), w.remote.RerunAll("core-signer", head))
		}},
		{"Repo.UnfinishedChecks", func() error { return errOf(repo.UnfinishedChecks(ctx, head, "ci", CheckExternalID(n))) }},
		{"Repo.Merge", func() error { return errOf(repo.Merge(ctx, n, head, "merge")) }},
		{"Repo.PullRequest", func() error { return errOf(repo.PullRequest(ctx, n)) }},
		{"Repo.CommitsBetween", func() error { return errOf(repo.CommitsBetween(ctx, base, w.remote.Tip("release/1"))) }},
		{"Repo.FirstCommitsBetween", func() error { return errOf(repo.FirstCommitsBetween(ctx, base, head)) }},
		{"Repo.HistoryBetween", func() error { return errOf(repo.HistoryBetween(ctx, "release/1", base, w.remote.Tip("release/1"))) }},
		{"Repo.Landings", func() error {
			must.OK(t, w.open("release/1", "rebased.c", 2).Merge("core-signer", "rebase"))
			return errOfTwo(repo.Landings(ctx, "release/1", base, w.remote.Tip("release/1")))
		}},
		{"Repo.OpenRevert", func() error {
			return errOf(repo.OpenRevert(ctx, must.Get(repo.PullRequest(ctx, n)), "Revert", "It broke the build."))
		}},
		{"Repo.PullRequestsAfter", func() error { return errOf(repo.PullRequestsAfter(ctx, must.Get(repo.PullRequest(ctx, n)))) }},

		{"", func() error { return errOf(app.session(asApp).do(ctx, get("read", "app/installations/%d", id), nil)) }},
		{"", func() error {
			return errOf(app.session(asApp).do(ctx, get("read", "repos/acme/widgets/installation"), nil))
		}},
		{"SignIn.Finish", func() error {
			signIn, verifier := app.SignIn(w.gh.ClientID(), w.gh.ClientSecret(), w.gh.URL()+"/back"), strings.Repeat("v", 43)
			code := w.codeFrom(httptest.NewRequest(http.MethodGet, signIn.AuthorizeURL("state", verifier)+"&login=core-signer", nil))
			return errOf(signIn.Finish(ctx, code, verifier))
		}},
		{"Registry.Convert", func() error {
			registry := must.Get(NewRegistry(w.gh.URL()))
			form := url.Values{"manifest": {`{"name": "ci", "url": "https://ci.example", "redirect_url": "https://ci.example/back",
				"hook_attributes": {"url": "https://ci.example/webhook"}, "default_permissions": {"checks": "write"}}`}}
			request := httptest.NewRequest(http.MethodPost, registry.NewAppURL("acme", "state"), strings.NewReader(form.Encode()))
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			return errOf(registry.Convert(ctx, w.codeFrom(request)))
		}},
	}
}

// read reaches a route that the stand-in has and the client does not use.
func (w *world) read(t *testing.T, path string, args ...any) error {
	return errOf(w.repo.do(t.Context(), get("read", path, args...), nil))
}

// codeFrom plays a browser, and returns the code that it is sent back with.
func (w *world) codeFrom(request *http.Request) string {
	answer := httptest.NewRecorder()
	w.gh.ServeHTTP(answer, request)
	return must.Get(url.Parse(answer.Header().Get("Location"))).Query().Get("code")
}

// provokeRefusals asks for the unsuccessful answers that the client tells apart.
func (w *world) provokeRefusals(t *testing.T) {
	ctx, repo, id := t.Context(), w.repo, w.installation.ID()
	pull := must.Get(w.remote.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Refused", Change: files("more.c", "int a;\n")}))
	must.Equal(t, kindOf(repo.Merge(ctx, pull.Number(), w.remote.Tip("main"), "squash")), "head moved")
	w.remote.RequireCheck("main", "ci")
	must.Equal(t, kindOf(repo.Merge(ctx, pull.Number(), pull.View().Head, "rebase")), "refused")
	must.Equal(t, kindOf(repo.CreateComment(ctx, pull.Number(), strings.Repeat("x", MaxCommentLength+1))), "refused")
	must.Equal(t, kindOf(repo.AddLabels(ctx, pull.Number(), []string{strings.Repeat("x", 51)})), "refused")
	must.Equal(t, kindOf(repo.PullRequest(ctx, 999)), "not found")
	must.Get(repo.CreateLabel(ctx, Label{Name: "c#"}))
	must.OK(t, repo.CreateTag(ctx, "v1", w.remote.Tip("main")))
	must.OK(t, w.remote.Rename("renamed"))
	w.gh.RevokeTokens()
	must.OK(t, errOfTwo(w.app.PullRequestByName(ctx, id, "acme/widgets", pull.Number())))
	w.installation.Suspend()
	must.Equal(t, kindOf(repo.PullRequest(ctx, pull.Number())), "suspended")
}

func TestContractCatchesDepartures(t *testing.T) {
	w := newWorld(t)
	checker := contract.Watch(t, w.gh)
	answerWith := func(status int, old, replacement string) {
		defer w.gh.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			maps.Copy(rw.Header(), answer.Header())
			rw.WriteHeader(status)
			_, _ = rw.Write([]byte(strings.Replace(answer.Body.String(), old, replacement, 1)))
		})()
		_, _ = w.repo.PullRequest(t.Context(), w.number)
	}
	must.Get(w.repo.PullRequest(t.Context(), w.number))
	must.Equal(t, checker.Problems(), nil)

	answerWith(http.StatusOK, `"merged":false`, `"merged":null`)
	answerWith(http.StatusOK, `"changed_files"`, `"changed_paths"`)
	answerWith(http.StatusCreated, "", "")
	_, _ = w.repo.React(t.Context(), w.number, 0, "thumbsup")
	_ = w.read(t, "issues?state=merged&after=1")
	_ = w.repo.graphQL(t.Context(), "ask", "{ viewer { userContentEdits } }", nil, nil)
	deliveries := w.gh.TakeDeliveries()
	opened := deliveries[len(deliveries)-1]
	opened.Body = []byte(strings.Replace(string(opened.Body), `"draft":false`, `"draft":"false"`, 1))
	checker.CheckWebhooks([]fakegithub.Delivery{opened})

	found := strings.Join(checker.Problems(), "\n")
	for _, want := range []string{
		"answer 200: at '/merged': got null", "missing property 'changed_files'", "at '/changed_paths': not described",
		"answer 201: the status is not described", "reactions request: at '/content': value must be one of",
		"parameter state:", "parameter after: not described", "pull_request.opened: at '/pull_request/draft': got string",
		`/graphql: Cannot query field "userContentEdits"`,
	} {
		must.Contain(t, found, want)
	}
	unexercised := checker.Unexercised()
	for name, want := range map[string]bool{
		"GET /repos/{owner}/{repo}/pulls/{pull_number}": false, "pull_request.opened": false,
		"POST /repos/{owner}/{repo}/issues/{issue_number}/reactions": true, "push": true,
	} {
		must.Equal(t, slices.Contains(unexercised, name), want)
	}
}
