package bot

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	besideCMSBot = "cms_bot: {account: old-bot}\n"
	inShadow     = besideCMSBot + "shadow: true\n"

	// busyPolicy gives the bot every kind of write and of job. It takes the directory for Jenkins.
	busyPolicy = `
repositories: [acme/widgets]
rules: {reviews_sign: true, test_on_push: true}
merge: {automatic: true}
types: {additive: {bug: []}}
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [kernels/]}
pipeline: default
release_managers: [core-signer]
branches:
  main: {milestone: next}
  checked: {precheck: lint}
  handed: {pipeline: handed}
  retired: {closed: true}
  alias: {retarget: main}
pipelines:
  default: {stages: {build: make}}
  lint: {stages: {lint: make lint}}
  handed: {jenkins: {directory: %q, account: old-bot}}
integration_builds:
  - {branch: main, schedule: "*/20 * * * *", after_merge: true, tag: true, open_issue: true}
`
)

var (
	dayBranches = []string{"main", "checked", "handed", "retired", "alias"}
	dayPeople   = []string{"core-signer", "core-signer", "core-signer", "gpu-signer", "contributor", "old-bot"}
	dayComments = []string{
		"please test", "please test", "+1", "+1", "-1", "hold", "unhold", "abort", "build", "retest", "code-checks", "+code-checks",
		"assign gpu", "type bug", "urgent", "close", "reopen", "merge", "help", "status", "plese test", "please test with #1",
		"allow @contributor test rights", "backport of #1", "Looks fine to me.",
	}
)

// day is a random history of acme/widgets. What GitHub refuses people is simply left out of it.
type day struct {
	*world
	random  *rand.Rand
	policy  string
	jenkins string
	threads []thread
	jobs    int
}

func readOnly() fakegithub.InstallOptions {
	permissions := fakegithub.DefaultPermissions()
	for name := range permissions {
		permissions[name] = "read"
	}
	return fakegithub.InstallOptions{Permissions: permissions}
}

func newDay(t *testing.T, seed uint64, keys string, install fakegithub.InstallOptions) *day {
	d := &day{random: rand.New(rand.NewPCG(seed, 0)), jenkins: t.TempDir()}
	d.policy = fmt.Sprintf(busyPolicy, d.jenkins) + keys
	d.world = newUninstalledWorld(t, d.policy)
	d.repo.AddMilestone("next")
	for _, branch := range dayBranches[1:] {
		d.ok(d.repo.CreateBranch(branch, "main"))
	}
	d.threads = append(d.threads, d.propose(d.repo, fakegithub.NewPull{}))
	d.advance(time.Minute)
	d.installation = d.github.Install("acme", install)
	d.settle()
	d.sweep()
	return d
}

func anyOf[T any](d *day, list []T) T { return list[d.random.IntN(len(list))] }

// play begins with what every day has, so that no seed misses a kind of write.
func (d *day) play(steps int) {
	for _, base := range dayBranches {
		pull := d.open(fakegithub.NewPull{Base: base})
		pull.say("core-signer", "please test")
		d.threads = append(d.threads, pull)
	}
	d.threads = append(d.threads, thread{must(d.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It breaks"})), d.world})
	d.openPull().say("core-signer", "merge")
	for range steps {
		d.advance(20 * time.Second)
		if d.random.IntN(4) == 0 {
			d.administer()
		} else {
			d.act(anyOf(d, d.threads))
		}
		d.settle()
		if job := d.takeJob(); job != nil {
			d.jobs++
			d.finish(job, anyOf(d, []string{"", "", "it failed"}))
		}
	}
	d.passSlots(25 * time.Hour)
}

func (d *day) act(t thread) {
	by := anyOf(d, dayPeople)
	switch d.random.IntN(16) {
	case 0:
		_, _ = t.Push(d.change(anyOf(d, []string{"src/more.cc", "kernels/more.cu", "unowned.txt"})))
	case 1:
		_, _ = t.Review(by, fakegithub.Approve, "")
	case 2:
		_ = t.AddLabels(by, anyOf(d, []string{"core-approved", "tests-approved", "hold", "wontfix"}))
	case 3:
		_ = t.RemoveLabel(by, "core-pending")
	case 4:
		_ = t.Retarget(by, anyOf(d, dayBranches))
	case 5:
		_ = anyOf(d, []func(string) error{t.Close, t.Reopen, t.ConvertToDraft, t.MarkReady})(by)
	case 6:
		id := t.say(by, anyOf(d, dayComments))
		d.ok(t.EditComment(by, id, anyOf(d, dayComments)))
	case 7:
		id := t.say(by, anyOf(d, dayComments))
		d.ok(t.DeleteComment(by, id))
	case 8:
		for _, context := range []string{"/el9", "/el9/required"} {
			_ = t.SetStatus("old-bot", fakegithub.Status{Context: fmt.Sprint("cms/", t.Number(), context), State: anyOf(d, []string{"pending", "success", "error"})})
		}
	default:
		t.write(by, anyOf(d, dayComments))
	}
}

func (d *day) administer() {
	switch d.random.IntN(8) {
	case 0:
		d.restart(d.policy)
	case 1:
		d.ok(d.bot.Reload(d.Context(), parse(fmt.Sprint(d.policy, "# ", d.serial.Add(1)))))
	case 2:
		d.deaf = true
		d.act(anyOf(d, d.threads))
		d.settle()
		d.deaf = false
		d.sweep()
	case 3:
		d.pushTo(d.repo)
	case 4:
		d.passSlots(20 * time.Minute)
	case 5:
		d.askForBuild()
	case 6:
		d.postAsAdmin("runs", `{"ref": "main"}`)
	case 7:
		d.postAsAdmin("ibs", `{}`)
	}
}

func (w *world) postAsAdmin(path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/api/v1/"+path, strings.NewReader(body))
	request.Header = w.admin().header
	return w.serve(request)
}

// writesSince returns the kinds of request, refused ones included, that neither read nor mint a token.
func (w *world) writesSince(mark int) []string {
	kinds := map[string]bool{}
	for _, r := range w.github.Requests(mark) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.Route, "/access_tokens") {
			kinds[r.Method+" "+strings.TrimPrefix(r.Route, "/repos/{owner}/{repo}/")] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}

// lanesThatOwed counts the threads that have ever owed anything to GitHub or Jenkins, even if it was then dropped.
func (w *world) lanesThatOwed() (count int) {
	db := openSQL(w.options.Database)
	defer db.Close()
	w.ok(db.QueryRow(`SELECT COUNT(*) FROM lanes WHERE kind IN ($1, $2)`, store.OutboxLane, store.JenkinsLane).Scan(&count))
	return count
}

func TestNotOneWriteLeavesASilentRepository(t *testing.T) {
	t.Parallel()
	for seed, variant := range []struct {
		name, keys string
		install    fakegithub.InstallOptions
	}{
		{"in shadow", inShadow, fakegithub.InstallOptions{}},
		{"with an App that can only read", inShadow, readOnly()},
		{"waiting to be adopted", besideCMSBot, fakegithub.InstallOptions{}},
	} {
		t.Run(variant.name, func(t *testing.T) {
			d := newDay(t, uint64(seed), variant.keys, variant.install)
			d.play(60)
			d.equal("writes", d.writesSince(0), []string{})
			d.equal("threads that owed something", d.lanesThatOwed(), 0)
			d.equal("jobs", d.jobs, 0)
			d.equal("files for Jenkins", len(must(os.ReadDir(d.jenkins))), 0)
			for _, r := range d.github.Requests(0) {
				d.equal("whether GitHub forbade "+r.Path, r.Status == http.StatusForbidden, false)
			}
		})
	}
}

// Without this, a day on which the bot has nothing to say would pass for silence.
func TestTheSameDayIsFullOfWritesWithoutShadow(t *testing.T) {
	d := newDay(t, 0, "", fakegithub.InstallOptions{})
	d.play(20)
	writes := d.writesSince(0)
	for _, kind := range []string{
		"POST labels", "POST issues/{issue_number}/labels", "DELETE issues/{issue_number}/labels/{name}", "POST issues/{issue_number}/comments",
		"PATCH issues/comments/{comment_id}", "POST issues/comments/{comment_id}/reactions", "POST check-runs",
		"PATCH issues/{issue_number}", "PATCH pulls/{pull_number}", "PUT pulls/{pull_number}/merge", "POST git/refs",
	} {
		if !slices.Contains(writes, kind) {
			t.Errorf("no %s among %q", kind, writes)
		}
	}
	d.equal("whether anything was owed", d.lanesThatOwed() > 0, true)
	d.equal("whether jobs ran", d.jobs > 0, true)
	d.equal("whether Jenkins was asked", len(must(os.ReadDir(d.jenkins))) > 0, true)
}
