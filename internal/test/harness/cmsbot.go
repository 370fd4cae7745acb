package harness

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// CMSBot is cms-bot's login.
const CMSBot = "old-bot"

// AdoptionPath is the API's path for adopting acme/widgets.
const AdoptionPath = "adoptions/acme/widgets"

// FollowEvery is how often the statuses of a run in Jenkins are read.
const FollowEvery = time.Minute

// SettleTime is the default of the key `settle`.
const SettleTime = 2 * time.Minute

// Adoptable is the configuration of a Takeover.
const Adoptable = `
repositories: [acme/widgets]
cms_bot: {account: old-bot}
rules: {reviews_sign: false, test_on_push: false, writers_test: false}
merge: {automatic: true, wait_for_companions: false}
release_category: orp
issue_trackers: [tracker]
hold_managers: [holder]
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [kernels/]}
  docs: {signers: [acme/writers], paths: [docs/]}
  ops: {approved_by_tests: true, paths: [ops/]}
  orp: {signers: [coordinator]}
types: {additive: [bug, feature]}
optional_tests: [slow]
ignorable_checks: [warnings]
limits: {commits_warn: 4}
targets: {releases: [R1], archs: [amd64, arm64]}
pipeline: default
branches:
  main: {release: R1, arch: amd64}
  checked: {release: R1, arch: amd64, precheck: lint}
  retired: {closed: true}
pipelines:
  default: {stages: {build: make}}
  lint: {stages: {lint: make lint}}
`

// Takeover is a world whose repository is still cms-bot's.
type Takeover struct {
	*World
	Admin *api.Client
}

// AsTakeover adds the branches, the team and the tokens that Adoptable needs.
func AsTakeover(w *World) Takeover {
	for _, branch := range []string{"checked", "retired"} {
		w.OK(w.Repo.CreateBranch(branch, "main"))
	}
	w.GitHub.AddTeamMember("acme", "writers", "writer")
	// This one takes pre-checks too, so that none can start unnoticed.
	w.Runner = protocol.NewClient(PublicURL, w.NewToken(queue.TokenSpec{Name: "any", Scope: queue.Scope{Untrusted: true}}), w)
	token := w.NewToken(queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin})
	return Takeover{w, api.NewClient(PublicURL, token, w)}
}

// BeginAdoption only asks for the adoption.
func (w Takeover) BeginAdoption() api.Adoption {
	w.Advance(time.Minute)
	return must.Get(api.Call[api.Adoption](w.Context(), w.Admin, http.MethodPost, AdoptionPath, nil))
}

// Adopt asks for the adoption, and lets the bot carry it out.
func (w Takeover) Adopt() api.Adoption {
	w.Helper()
	adoption := w.BeginAdoption()
	w.RunUntilIdle()
	return adoption
}

// OldPull opens a pull request on some paths, which the bot has not seen yet.
func (w Takeover) OldPull(base string, paths ...string) Thread {
	return w.Propose(w.Repo, fakegithub.NewPull{Base: base, Change: w.Change(paths...)})
}

// ReadyPull returns a pull request on src/ and kernels/ that cms-bot has left with every approval but those of some categories.
func (w Takeover) ReadyPull(pending ...string) Thread {
	pull, names := w.OldPull("main", "src/a.cc", "kernels/a.cu"), "tests-approved"
	pull.Write("core-signer", "please test")
	for _, c := range [][2]string{{"core", "core-signer"}, {"gpu", "gpu-signer"}, {"orp", "coordinator"}} {
		if slices.Contains(pending, c[0]) {
			names += " " + c[0] + "-pending"
			continue
		}
		pull.Write(c[1], "+1")
		names += " " + c[0] + "-approved"
	}
	pull.LabelAsCMSBot(names)
	return pull
}

// LabelAsCMSBot has cms-bot make these the thread's labels.
func (t Thread) LabelAsCMSBot(names string) {
	t.W.Advance(20 * time.Second)
	want := strings.Fields(names)
	for _, name := range t.View().Labels {
		if !slices.Contains(want, name) {
			t.W.OK(t.RemoveLabel(CMSBot, name))
		}
	}
	t.W.OK(t.AddLabels(CMSBot, want...))
}

// ReportAsCMSBot posts statuses in cms-bot's name, each as "context state" with N for the thread's number.
func (t Thread) ReportAsCMSBot(statuses ...string) {
	for _, text := range statuses {
		t.W.Advance(5 * time.Second)
		words := append(strings.Fields(strings.Replace(text, "/N/", fmt.Sprintf("/%d/", t.Number()), 1)), "")
		t.W.OK(t.SetStatus(CMSBot, fakegithub.Status{Context: words[0], State: words[1], URL: words[2]}))
	}
}

// HandOverAsCMSBot writes a request, and the status by which cms-bot says that it has passed it on.
func (t Thread) HandOverAsCMSBot(request string) {
	t.ReportAsCMSBot(fmt.Sprint("bot/N/jenkins success https://github.example/pull#issuecomment-", t.Write("core-signer", request)))
}

// BuildAsJenkins reports a run whose build has passed, and whose unit tests are pending.
func (t Thread) BuildAsJenkins(arch, marker string) {
	root := "cms/N/" + arch
	t.ReportAsCMSBot(root+"/"+marker+" pending", root+" pending", root+"/"+marker+" success", root+"/unittest pending", root+" success")
}
