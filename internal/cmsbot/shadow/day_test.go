package shadow_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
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
	*harness.World
	random  *rand.Rand
	policy  string
	jenkins string
	threads []harness.Thread
	jobs    int
}

func newDay(t *testing.T, seed uint64, keys string, install fakegithub.InstallOptions) *day {
	d := &day{random: rand.New(rand.NewPCG(seed, 0)), jenkins: t.TempDir()}
	d.policy = fmt.Sprintf(busyPolicy, d.jenkins) + keys
	d.World = harness.NewUninstalled(t, d.policy)
	d.Repo.AddMilestone("next")
	for _, branch := range dayBranches[1:] {
		d.OK(d.Repo.CreateBranch(branch, "main"))
	}
	d.threads = append(d.threads, d.Propose(d.Repo, fakegithub.NewPull{}))
	d.Advance(time.Minute)
	d.Installation = d.GitHub.Install("acme", install)
	d.RunUntilIdle()
	d.Sweep()
	return d
}

func anyOf[T any](d *day, list []T) T { return list[d.random.IntN(len(list))] }

// play begins with what every day has, so that no seed misses a kind of write.
func (d *day) play(steps int) {
	for _, base := range dayBranches {
		pull := d.Open(fakegithub.NewPull{Base: base})
		pull.Say("core-signer", "please test")
		d.threads = append(d.threads, pull)
	}
	d.threads = append(d.threads, d.OpenIssue("It breaks"))
	d.OpenPull().Say("core-signer", "merge")
	for range steps {
		d.Advance(20 * time.Second)
		if d.random.IntN(4) == 0 {
			d.administer()
		} else {
			d.act(anyOf(d, d.threads))
		}
		d.RunUntilIdle()
		if job := d.TakeJob(); job != nil {
			d.jobs++
			d.Finish(job, anyOf(d, []string{"", "", "it failed"}))
		}
	}
	d.RunSchedules(25 * time.Hour)
}

func (d *day) act(t harness.Thread) {
	by := anyOf(d, dayPeople)
	switch d.random.IntN(16) {
	case 0:
		_, _ = t.Push(d.Change(anyOf(d, []string{"src/more.cc", "kernels/more.cu", "unowned.txt"})))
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
		id := t.Say(by, anyOf(d, dayComments))
		d.OK(t.EditComment(by, id, anyOf(d, dayComments)))
	case 7:
		id := t.Say(by, anyOf(d, dayComments))
		d.OK(t.DeleteComment(by, id))
	case 8:
		for _, context := range []string{"/el9", "/el9/required"} {
			_ = t.SetStatus("old-bot", fakegithub.Status{Context: fmt.Sprint("cms/", t.Number(), context), State: anyOf(d, []string{"pending", "success", "error"})})
		}
	default:
		t.Write(by, anyOf(d, dayComments))
	}
}

func (d *day) administer() {
	switch d.random.IntN(8) {
	case 0:
		d.Restart(d.policy)
	case 1:
		d.ReloadWith(fmt.Sprint(d.policy, "# ", d.Serial.Add(1)))
	case 2:
		d.DropWebhooks = true
		d.act(anyOf(d, d.threads))
		d.RunUntilIdle()
		d.DropWebhooks = false
		d.Sweep()
	case 3:
		d.PushTo(d.Repo)
	case 4:
		d.RunSchedules(20 * time.Minute)
	case 5:
		d.RequestBuild()
	case 6:
		d.PostAsAdmin("runs", `{"ref": "main"}`)
	case 7:
		d.PostAsAdmin("ibs", `{}`)
	}
}

// writesSince returns the kinds of request, refused ones included, that neither read nor mint a token.
func writesSince(w *harness.World, mark int) []string {
	kinds := map[string]bool{}
	for _, r := range w.GitHub.Requests(mark) {
		if r.Write {
			kinds[r.Method+" "+strings.TrimPrefix(r.Route, "/repos/{owner}/{repo}/")] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}

// lanesEverUsed counts the threads that have ever had a write queued for GitHub or Jenkins, even if it was then dropped.
func lanesEverUsed(w *harness.World) (count int) {
	db := harness.OpenSQL(w.Options.Database)
	defer db.Close()
	w.OK(db.QueryRow(`SELECT COUNT(*) FROM lanes WHERE kind IN ($1, $2)`, store.OutboxLane, store.ExecutorLane).Scan(&count))
	return count
}

func TestNotOneWriteLeavesAReadOnlyRepository(t *testing.T) {
	t.Parallel()
	for seed, variant := range []struct {
		name, keys string
		install    fakegithub.InstallOptions
	}{
		{"in shadow", inShadow, fakegithub.InstallOptions{}},
		{"with an App that can only read", inShadow, harness.ReadOnly()},
		{"waiting to be adopted", besideCMSBot, fakegithub.InstallOptions{}},
	} {
		t.Run(variant.name, func(t *testing.T) {
			d := newDay(t, uint64(seed), variant.keys, variant.install)
			d.play(60)
			d.Equal("writes", writesSince(d.World, 0), []string{})
			d.Equal("threads that queued a write", lanesEverUsed(d.World), 0)
			d.Equal("jobs", d.jobs, 0)
			d.Equal("files for Jenkins", len(must.Get(os.ReadDir(d.jenkins))), 0)
			for _, r := range d.GitHub.Requests(0) {
				d.Equal("whether GitHub forbade "+r.Path, r.Status == http.StatusForbidden, false)
			}
		})
	}
}

// Without this, a day on which the bot has nothing to write would pass for shadow mode.
func TestTheSameDayIsFullOfWritesWithoutShadow(t *testing.T) {
	d := newDay(t, 0, "", fakegithub.InstallOptions{})
	d.play(20)
	writes := writesSince(d.World, 0)
	for _, kind := range []string{
		"POST labels", "POST issues/{issue_number}/labels", "POST issues/{issue_number}/comments",
		"PATCH issues/comments/{comment_id}", "POST issues/comments/{comment_id}/reactions", "POST check-runs",
		"PATCH issues/{issue_number}", "PATCH pulls/{pull_number}", "PUT pulls/{pull_number}/merge", "POST git/refs", "POST /graphql",
	} {
		if !slices.Contains(writes, kind) {
			t.Errorf("no %s among %q", kind, writes)
		}
	}
	d.Equal("whether any write was queued", lanesEverUsed(d.World) > 0, true)
	d.Equal("whether jobs ran", d.jobs > 0, true)
	d.Equal("whether Jenkins was asked", len(must.Get(os.ReadDir(d.jenkins))) > 0, true)
}
