package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Every name that belongs to a private repository starts with "hush".
const withPrivate = `
repositories:
  acme/widgets: {}
  acme/tools: {}
  acme/hush-repo:
    categories:
      hush-category: {signers: [hush-signer], paths: [src/]}
    pipeline: hush-pipeline
    cms_bot: {account: hush-bot}
pipeline: default
categories:
  core: {signers: [core-signer], paths: [src/]}
pipelines:
  hush-pipeline:
    stages:
      hush-stage: {run: make hush-script, artifacts: ["*.html"]}
  default:
    stages:
      build: {run: make, artifacts: ["*.html"]}
integration_builds:
  - {repository: acme/hush-repo, branch: hush-branch, schedule: "0 3 * * *"}
  - {repository: acme/widgets, branch: main, with: {acme/hush-repo: hush-branch}, schedule: "0 3 * * *"}
`

func hush(what string) string { return "hush-" + what }

// stagePrivate gives every route something private to show. It returns the texts that a reader must find.
func stagePrivate(w *harness.World) (secrets []string, fill fillings) {
	private := must.Get(w.GitHub.CreateRepo("acme/hush-repo", fakegithub.RepoOptions{Private: true, DefaultBranch: "hush-branch"}))
	tools := w.CreateRepo("acme/tools", false)
	for _, repo := range []*fakegithub.Repo{private, tools} {
		repo.SetCollaborator("reader", fakegithub.Read)
	}
	w.Repo.SetCollaborator("stranger", fakegithub.Admin)
	w.Sweep()
	w.Equal("adoption", w.Admin().Do(http.MethodPost, api.Prefix+"adoptions/acme/hush-repo").Code, http.StatusOK)
	w.RequestBuild()
	w.FailAll(hush)

	// A public run that fails, with a baseline that took in the private repository.
	public := w.OpenStarted()
	w.FailAll(func(what string) string { return "open-" + what })
	if comment := public.ResultComment(); strings.Contains(comment, "hush") {
		w.Errorf("a public comment names something private:\n%s", comment)
	}

	// A public run whose companion turns private.
	w.Propose(tools, fakegithub.NewPull{Title: "hush-companion"})
	w.OpenPull().Say("core-signer", "please test with acme/tools#1")
	tools.SetPrivate(true)
	w.FailAll(hush)

	failed := w.Propose(private, fakegithub.NewPull{Title: "hush-title"})
	failed.Say("hush-signer", "hold")
	failed.Say("hush-signer", "please test")
	w.FailAll(hush)
	w.Propose(private, fakegithub.NewPull{Title: "hush-running"}).Say("hush-signer", "please test")
	w.LeaveTraces(w.TakeJob(), hush)
	w.Propose(private, fakegithub.NewPull{Title: "hush-waiting"}).Say("hush-signer", "please test")

	secrets = []string{failed.View().Head[:7]}
	for what := range strings.FieldsSeq("repo title running waiting companion branch stage test category signer log headline detail artifact content") {
		secrets = append(secrets, hush(what))
	}
	fill = fillingsFor(w, hush, "hush-repo", "hush-branch")
	fill.queries = append(fill.queries, "category=hush-category", "signer=hush-signer")
	return secrets, fill
}

// fillingsFor returns values that lead to the data of a repository whose jobs left traces.
func fillingsFor(w *harness.World, name func(string) string, repo, series string) fillings {
	names := []string{"runner", "base.css"}
	for _, build := range w.AllBuilds() {
		names = append(names, build.Name)
	}
	test := url.QueryEscape(name("test"))
	return fillings{
		wildcards: map[string][]string{
			"id": numbers(16), "number": numbers(2), "owner": {"acme"}, "repo": {repo, "widgets", "tools"},
			"name": names, "card": {"0"},
		},
		queries: []string{
			"limit=1", "repository=acme/" + repo + "&pull_request=1", "repository=acme/" + repo,
			"series=" + series, "test=" + test + "&series=" + series, "test=" + test, "test=everywhere",
			"flavour=cpu", "text=error", "name=acme/" + repo + "%231",
		},
	}
}

func TestNoRouteShowsAPrivateRepository(t *testing.T) {
	w := harness.New(t, withPrivate, harness.WithSignIn, harness.Investigating)
	secrets, fill := stagePrivate(w)
	reader := w.SignIn("reader")
	visits := withLinks(reader, everyVisit(w, fill))

	var read strings.Builder
	reached := map[string]bool{}
	admin := w.Admin()
	for _, v := range visits {
		if v.method == http.MethodGet {
			answer := reader.Get(v.target)
			// A page may repeat its query, which proves nothing.
			if !strings.Contains(v.target, "?") {
				read.WriteString(transcript(answer))
			}
			reached[v.pattern] = reached[v.pattern] || answer.Code == http.StatusOK || admin.Get(v.target).Code == http.StatusOK
		}
	}
	for _, secret := range secrets {
		if !strings.Contains(read.String(), secret) {
			t.Errorf("a reader finds %q nowhere, so this test could not see it leak", secret)
		}
	}
	w.Contains(read.String(), `id="trials"`, `id="trial"`, `id="investigation-`)
	for pattern, found := range reached {
		if !found && (wildcard.MatchString(pattern) || strings.HasPrefix(pattern, "GET "+api.Prefix)) {
			t.Errorf("%s: none of this test's values leads to data", pattern)
		}
	}

	leak := regexp.MustCompile(`(?i).{0,60}(hush|` + secrets[0] + `).{0,60}`)
	// Signing out comes last, since it changes who asks.
	signOut := visit{"POST /signout", http.MethodPost, "/signout"}
	visits = append(slices.DeleteFunc(visits, func(v visit) bool { return v == signOut }), signOut)
	for who, b := range map[string]*harness.Browser{"signed out": w.Browser(), "a stranger": w.SignIn("stranger")} {
		for _, v := range visits {
			// A page may repeat its own address, so ask for a name that does not exist.
			got, absent := transcript(b.Do(v.method, v.target)), strings.ReplaceAll(v.target, "hush", "none")
			if absent != v.target {
				want := transcript(b.Do(v.method, absent))
				// Each sign-in has a state of its own.
				if v.pattern != "GET /signin" && strings.ReplaceAll(got, "hush", "none") != want {
					t.Errorf("%s, %s %s: the answer differs from that for an absent name:\n%.600s", who, v.method, v.target, got)
				}
				got = want
			}
			if text := strings.ToLower(got); strings.Contains(text, "hush") || strings.Contains(text, secrets[0]) {
				t.Errorf("%s, %s %s: %s", who, v.method, v.target, leak.FindString(got))
			}
		}
	}
	t.Logf("%d visits", len(visits))
}

func TestHiddenRunLooksLikeNone(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	runIn(w, true)
	w.FailAll(hush)
	fill := fillingsFor(w, hush, "tools", "main")
	fill.wildcards["id"] = []string{"1"}
	visits := everyVisit(w, fill)
	for _, b := range []*harness.Browser{w.Browser(), w.SignIn("stranger")} {
		for _, v := range visits {
			if strings.Contains(v.pattern, "{id}") {
				absent := strings.Replace(v.target, "/1", "/9", 1)
				w.Equal(v.method+" "+v.target, transcript(b.Do(v.method, v.target)), transcript(b.Do(v.method, absent)))
			}
		}
	}
}

var markupSink = regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|createContextualFragment`)

func TestPeoplesTextStaysTextOnEveryPage(t *testing.T) {
	policy := strings.Replace(harness.WithBaseline, "build: make", `build: {run: make, artifacts: ["*.html"]}`, 1)
	w := harness.New(t, policy, harness.WithSignIn, harness.Investigating)
	w.RequestBuild()
	w.FailAll(harness.Markup)
	pull := w.Open(fakegithub.NewPull{Title: harness.Markup("title")})
	pull.Say("core-signer", "please test "+harness.Markup("comment"))
	pull.Say("core-signer", "please test")
	w.FailAll(harness.Markup)
	// Another cause than the baseline's is investigated.
	pull.Say("core-signer", "please test")
	w.FailAll(func(what string) string { return harness.Markup(strings.Replace(what, "cause", "other cause", 1)) })
	w.Open(fakegithub.NewPull{Title: harness.Markup("title")}).Say("core-signer", "please test")
	w.LeaveTraces(w.TakeJob(), harness.Markup)

	fill := fillingsFor(w, harness.Markup, "widgets", "main")
	for _, name := range []string{"repository", "category", "signer", "series", "test", "flavour", "after", "why"} {
		fill.queries = append(fill.queries, name+"="+url.QueryEscape(harness.Markup("query")))
	}
	b := w.SignIn("core-signer")
	var pages, plain strings.Builder
	for _, v := range withLinks(b, everyVisit(w, fill)) {
		if v.method != http.MethodGet {
			continue
		}
		answer := b.Get(v.target)
		body, header := answer.Body.String(), answer.Header()
		kind, _, _ := strings.Cut(header.Get("Content-Type"), ";")
		active := strings.Contains(body, "<odd-element") || strings.Contains(body, `data-odd="`)
		inert := kind == "application/json" || kind == "text/plain" || strings.HasPrefix(header.Get("Content-Disposition"), "attachment")
		if active && (!inert || header.Get("X-Content-Type-Options") != "nosniff") {
			t.Errorf("%s: text has become markup, as %s", v.target, kind)
		}
		if inert {
			plain.WriteString(transcript(answer))
		}
		if kind == "text/javascript" && markupSink.MatchString(body) {
			t.Errorf("%s uses %s, which reads text as markup", v.target, markupSink.FindString(body))
		}
		if kind == "text/html" {
			pages.WriteString(body)
			w.Contains(header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
		}
	}
	// A script renders the log, and artifacts are only downloaded.
	for _, what := range []string{"log", "content"} {
		w.Equal("the "+what+" is served", strings.Contains(plain.String(), harness.Markup(what)), true)
	}
	w.Contains(pages.String(), `id="findings"`, `id="trial"`, `id="investigation-`)
	for _, what := range []string{"title", "test", "headline", "excerpt", "detail"} {
		if !strings.Contains(pages.String(), what+"&#34;&#39; data-odd=") {
			t.Errorf("no page shows the %s, so this test could not see it become markup", what)
		}
	}
}
