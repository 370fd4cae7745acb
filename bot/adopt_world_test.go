package bot

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	formerBot = "old-bot"

	adoptable = `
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
	adoptionPath = "adoptions/acme/widgets"
)

// takeover is a world whose repository is still cms-bot's.
type takeover struct {
	*world
	admin *api.Client
}

func newTakeover(t *testing.T) takeover {
	t.Helper()
	return asTakeover(newWorld(t, adoptable))
}

func asTakeover(w *world) takeover {
	for _, branch := range []string{"checked", "retired"} {
		w.ok(w.repo.CreateBranch(branch, "main"))
	}
	w.github.AddTeamMember("acme", "writers", "writer")
	// This one takes pre-checks too, so that none can start unnoticed.
	w.runner = protocol.NewClient(publicURL, must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "any", Scope: queue.Scope{Untrusted: true}})), w)
	token := must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin}))
	return takeover{w, api.NewClient(publicURL, token, w)}
}

// begin only asks for the adoption, and adopt lets the bot carry it out too.
func (w takeover) begin() api.Adoption {
	w.advance(time.Minute)
	return must(api.Call[api.Adoption](w.Context(), w.admin, http.MethodPost, adoptionPath, nil))
}

func (w takeover) adopt() api.Adoption {
	w.Helper()
	adoption := w.begin()
	w.settle()
	return adoption
}

func (w takeover) report(t thread, suffix string) api.AdoptedThread {
	return must(api.Call[api.AdoptedThread](w.Context(), w.admin, http.MethodGet, fmt.Sprint(adoptionPath, "/", t.Number(), suffix), nil))
}

// found lists a thread's findings of one outcome, by subject.
func (w takeover) found(t thread, outcome string) string {
	var subjects []string
	for _, f := range w.report(t, "").Findings {
		if f.Outcome == outcome {
			subjects = append(subjects, f.Subject)
		}
	}
	slices.Sort(subjects)
	return strings.Join(subjects, "; ")
}

// expectQuiet checks that the bot has done no more to a thread than to label it and show its state.
func (w takeover) expectQuiet(t thread) {
	w.Helper()
	for _, a := range w.github.BotWrites(0) {
		shows := a.Kind == fakegithub.Labeled || a.Kind == fakegithub.Unlabeled ||
			wording.KindOf(a.Text) == wording.KindStatus && !strings.Contains(a.Text, " @")
		if a.Number == t.Number() && !shows {
			w.Errorf("the bot acted on #%d: %s %q", a.Number, a.Kind, a.Text)
		}
	}
	if job := w.takeJob(); job != nil {
		w.Errorf("a job has started: %+v", job)
	}
}

// old opens a pull request on some paths, which the bot does not see before it next settles.
func (w takeover) old(base string, paths ...string) thread {
	return w.propose(w.repo, fakegithub.NewPull{Base: base, Change: w.change(paths...)})
}

// ready returns a pull request on src/ and kernels/ that cms-bot has left with every approval but those of some categories.
func (w takeover) ready(pending ...string) thread {
	pull, names := w.old("main", "src/a.cc", "kernels/a.cu"), "tests-approved"
	pull.write("core-signer", "please test")
	for _, c := range [][2]string{{"core", "core-signer"}, {"gpu", "gpu-signer"}, {"orp", "coordinator"}} {
		if slices.Contains(pending, c[0]) {
			names += " " + c[0] + "-pending"
			continue
		}
		pull.write(c[1], "+1")
		names += " " + c[0] + "-approved"
	}
	pull.labelAsCMSBot(names)
	return pull
}

// labelAsCMSBot has cms-bot make these the thread's labels.
func (t thread) labelAsCMSBot(names string) {
	t.w.advance(20 * time.Second)
	want := strings.Fields(names)
	for _, name := range t.View().Labels {
		if !slices.Contains(want, name) {
			t.w.ok(t.RemoveLabel(formerBot, name))
		}
	}
	t.w.ok(t.AddLabels(formerBot, want...))
}

// reportAsCMSBot posts statuses in cms-bot's name, each as "context state" with N for the thread's number.
func (t thread) reportAsCMSBot(statuses ...string) {
	for _, text := range statuses {
		t.w.advance(5 * time.Second)
		words := append(strings.Fields(strings.Replace(text, "/N/", fmt.Sprintf("/%d/", t.Number()), 1)), "")
		t.w.ok(t.SetStatus(formerBot, fakegithub.Status{Context: words[0], State: words[1], URL: words[2]}))
	}
}

// handOverAsCMSBot writes a request, and the status by which cms-bot says that it has passed it on.
func (t thread) handOverAsCMSBot(request string) {
	t.reportAsCMSBot(fmt.Sprint("bot/N/jenkins success https://github.example/pull#issuecomment-", t.write("core-signer", request)))
}

func (t thread) buildAsJenkins(arch, marker string) {
	root := "cms/N/" + arch
	t.reportAsCMSBot(root+"/"+marker+" pending", root+" pending", root+"/"+marker+" success", root+"/unittest pending", root+" success")
}

func (t thread) pushLater(paths ...string) {
	t.w.advance(20 * time.Second)
	must(t.Push(t.w.change(paths...)))
}
