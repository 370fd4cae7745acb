package repos_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	withToken = "with a token"
	public    = "public"
	// asAnyone leaves the runner to what it can fetch with a token that opens nothing private.
	asAnyone = "as anyone"
)

func access(w *harness.World, job *protocol.Assignment, repository, namedBy string) string {
	switch got := must.Get(w.Runner.Access(w.Context(), job.Lease, protocol.AccessRequest{Repository: repository, NamedBy: namedBy})); {
	case got.Refusal != "":
		w.Equal("a refusal", got, protocol.Access{Refusal: got.Refusal})
		return got.Refusal
	case got.CloneToken != "" && !got.Public:
		return withToken
	case got.CloneURL != "":
		return public
	}
	return asAnyone
}

func naming(repo *fakegithub.Repo, address string) {
	must.Get(repo.Commit("main", fakegithub.Change{Files: map[string]string{".gitmodules": "[submodule \"a\"]\n\tpath = a\n\turl = " + address + "\n"}}))
}

func TestAPrivateRepositoryReadsWhatMergedCodeNamesOrItsPeopleCanRead(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		w.Repo.SetPrivate(true)
		naming(w.Repo, "../lib.git")
		naming(w.CreateRepo("acme/lib", true), "git@127.0.0.1:acme/inner")
		w.CreateRepo("acme/inner", true)
		w.CreateRepo("acme/open", false)
		w.CreateRepo("rival/lib", true)
		w.GitHub.Install("rival", fakegithub.InstallOptions{})
		payroll := w.CreateRepo("acme/payroll", true)
		w.RunUntilIdle()
		pull := w.Open(fakegithub.NewPull{Change: fakegithub.Change{Files: map[string]string{".gitmodules": "url = ../payroll\n"}}})
		pull.Say("core-signer", "please test")
		job := w.TakeJob()

		w.Equal("before its parent", access(w, job, "acme/inner", "acme/lib"), ci.WhyUnreadable("acme/inner"))
		w.Equal("named by the base", access(w, job, "acme/lib", "acme/widgets"), withToken)
		w.Equal("after its parent", access(w, job, "acme/inner", "acme/lib"), withToken)
		w.Equal("a public one", access(w, job, "acme/open", "acme/widgets"), public)
		w.Equal("another owner's", access(w, job, "rival/lib", "acme/widgets"), asAnyone)
		w.Equal("an absent one", access(w, job, "acme/absent", "acme/widgets"), asAnyone)
		for _, readers := range [][2]fakegithub.Role{{fakegithub.Read, fakegithub.NoRole}, {fakegithub.NoRole, fakegithub.Read}} {
			payroll.SetCollaborator("contributor", readers[0])
			payroll.SetCollaborator("core-signer", readers[1])
			w.Equal("added by the pull request", access(w, job, "acme/payroll", "acme/lib"), ci.WhyUnreadable("acme/payroll"))
			w.Equal("added by the pull request", access(w, job, "acme/payroll", "acme/widgets"), ci.WhyUnreadable("acme/payroll"))
		}
		payroll.SetCollaborator("contributor", fakegithub.Read)
		w.Equal("added by people who can read it", access(w, job, "acme/payroll", "acme/widgets"), withToken)

		w.Finish(job, "")
		_, err := w.Runner.Access(w.Context(), job.Lease, protocol.AccessRequest{Repository: "acme/lib"})
		must.Fail(w.TB, err, "the attempt has ended")
	})
}

func TestAPublicRepositoryReadsOnlyWhatTheConfigurationLists(t *testing.T) {
	w := harness.New(t, harness.Manual+"      unit: {needs: build, run: make}\n  check: {stages: {lint: lint}}\npipeline: default\nprecheck: check\ncheckout: {private: [Acme/Lib]}\n")
	naming(w.Repo, "../unlisted")
	w.CreateRepo("acme/lib", true)
	w.CreateRepo("acme/unlisted", true)
	w.RunUntilIdle()
	as := func(name string, scope queue.Scope) {
		w.Runner = protocol.NewClient(harness.PublicURL, w.NewToken(queue.TokenSpec{Name: name, Scope: scope}), w)
	}
	pull := w.OpenPull()
	pull.Say("core-signer", "code-checks")
	as("untrusted", queue.Scope{Untrusted: true})
	job, requests := w.TakeJob(), w.RequestCount()
	w.Equal("in a pre-check", access(w, job, "acme/lib", "acme/widgets"), asAnyone)
	w.Equal("requests to GitHub", w.RequestCount(), requests)
	w.Finish(job, "")

	pull.Say("core-signer", "please test")
	as("narrow", queue.Scope{Repositories: []string{"acme/widgets"}})
	narrow, job := w.Runner, w.TakeJob()
	page := fmt.Sprint("/runs/", job.Run)
	w.Equal("beyond the runner's token", access(w, job, "acme/lib", "acme/widgets"), "the runner's token is not for acme/lib")
	w.OK(w.Runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomeInfraError}))
	w.Visitor().Text(page, http.StatusOK)

	as("wide", queue.Scope{})
	job = w.TakeJob()
	w.Equal("unlisted", access(w, job, "acme/unlisted", "acme/widgets"), asAnyone)
	w.Equal("listed", access(w, job, "acme/lib", "acme/widgets"), withToken)
	w.Visitor().Text(page, http.StatusNotFound)
	w.Finish(job, "")
	w.Runner = narrow
	w.ExpectNoJob()
}

func TestEveryRunIsToldWhatItsCheckoutsHold(t *testing.T) {
	w := harness.New(t, harness.WithBuild("tag: true, after_merge: true")+"checkout: {lfs: false, hosts: [GitLab.com]}\n")
	closed, open := w.OpenPull(), w.OpenPull()
	w.OK(closed.Close("core-signer"))
	w.RunUntilIdle()
	open.Say("core-signer", "please test")
	for range 2 {
		job := w.TakeJob()
		c := job.Checkouts[0]
		w.Equal("the checkout", fmt.Sprint(c.Submodules, c.Tags, c.LFS, c.Hosts, c.OpenPullRequests), fmt.Sprintf("true true false [https://gitlab.com] [%d]", open.Number()))
		w.Equal("the tags to skip", c.SkipTags, []string{strings.ReplaceAll("main_####-##-##-####*", "#", "[0-9]")})
		w.Finish(job, "")
	}
}

func TestWhatWasBuiltWithAPrivateSubmoduleIsAsPrivate(t *testing.T) {
	policy := strings.Replace(harness.WithBaseline, "build: make", "build: {run: make, artifacts: [out], baseline_artifacts: [build]}", 1)
	w := harness.New(t, policy+"checkout: {private: [acme/lib]}\n")
	w.CreateRepo("acme/lib", true)
	w.RequestBuild()
	w.RunUntilIdle()
	job := w.TakeJob()
	w.Equal("the build's access", access(w, job, "acme/lib", "acme/widgets"), withToken)
	w.OK(w.Runner.UploadArtifacts(w.Context(), job.Lease, strings.NewReader("an archive")))
	w.Finish(job, "")
	w.RunUntilIdle()
	w.OpenStarted()

	wide := w.Runner
	w.Runner = protocol.NewClient(harness.PublicURL, w.NewToken(queue.TokenSpec{Name: "narrow", Scope: queue.Scope{Repositories: []string{"acme/widgets"}}}), w)
	job = w.TakeJob()
	_, err := w.Runner.OpenInput(w.Context(), job.Lease, job.Baseline.Inputs[0])
	must.Fail(t, err, "the runner's token is not for acme/lib")
	w.OK(w.Runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomeInfraError}))

	w.Runner = wide
	job = w.TakeJob()
	page := fmt.Sprint("/runs/", job.Run)
	w.Visitor().Text(page, http.StatusOK)
	w.OK(must.Get(w.Runner.OpenInput(w.Context(), job.Lease, job.Baseline.Inputs[0])).Close())
	w.Visitor().Text(page, http.StatusNotFound)
	w.Visitor().ExpectWithout("main_2026", "/ibs")
}

func TestWhatWasLeftOutIsShownOnceAndAsText(t *testing.T) {
	w := harness.New(t, harness.Manual+"      docs: make html\n")
	pull := w.OpenStarted()
	omission := ci.Omission{Repository: "acme/widgets", Path: "<b>`lib`", Reason: "the host <i>@someone is not in checkout.hosts"}
	var run int64
	for range 2 {
		job := w.TakeJob()
		run = job.Run
		w.OK(w.Runner.Finish(w.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, Omissions: []ci.Omission{omission}}))
	}
	w.RunUntilIdle()
	for _, text := range []string{pull.ResultComment(), w.Visitor().Page(fmt.Sprint("/runs/", run))} {
		w.Equal("mentions", strings.Count(text, "is not in checkout"), 1)
		w.ExpectAbsent(text, "<i>")
	}
	w.Equal("in the API", harness.Decode[api.Run](w.Visitor(), fmt.Sprint("runs/", run)).Omissions, []ci.Omission{omission})
}
