// Package capacity_test measures how many pull requests one installation serves under GitHub's limits, on a simulated clock.
package capacity_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	jobTime    = 20 * time.Minute
	peoplesGap = 10 * time.Minute
	openEvery  = time.Hour / 30
	sweepEvery = 5 * time.Minute
	// rush is for how long the tests open pull requests. That is already too much for one budget.
	rush = 20 * time.Minute
	// tick is the clock's step.
	tick = 5 * time.Second
)

const policy = `
repositories: [acme/widgets]
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [src/]}
optional_tests: [slow]
pipelines:
  default:
    stages:
      build: make
      unit: {needs: build, run: make test}
      devices: {needs: build, run: make test, matrix: {CARD: [a, b, c, d]}, when: {enabled: slow}}
`

// The steps that are not comments.
const (
	push   = "(push)"
	fail   = "(the run fails)"
	button = "(merge)"
)

// story follows the opening, and has as many steps of each kind as the scenario thread-rocm-update.
var story = []string{
	"enable slow", "please test", fail, "ignore tests-rejected with ib-failure", "That test fails everywhere.",
	push, "It is on the new base.", "please test", "hold", fail,
	push, "This is all that it needs.", "please test", fail, "ignore tests-rejected with ib-failure", "Can this go in?",
	"+core", button,
}

type pull struct {
	harness.Thread
	steps   []string
	nextAt  time.Time
	results int
}

type job struct {
	*protocol.Assignment
	runner int
	endsAt time.Time
}

type day struct {
	*harness.World
	// starts is how many jobs may start in a tick.
	starts int
	pulls  []*pull
	jobs   []job
	// askedAt has the time of each command that has no reaction yet, by comment.
	askedAt                       map[int64]time.Time
	activities                    int
	slowestReaction, slowestWrite time.Duration
	busiest                       traffic
}

func BenchmarkDay(b *testing.B) {
	for name, starts := range map[string]int{"enough-runners": 3, "jobs-wait": 1} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d := newDay(b, "", starts)
				if err := d.serve(24 * time.Hour); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(d.slowestReaction.Seconds(), "s/slowest-reaction")
				b.ReportMetric(d.slowestWrite.Seconds(), "s/slowest-write")
				b.ReportMetric(float64(d.busiest.content), "comments/h")
				b.ReportMetric(float64(d.busiest.other), "other-writes/h")
				b.ReportMetric(float64(d.busiest.quota), "requests/h")
			}
		})
	}
}

func TestTwoBudgetsServeThirtyPullRequestsAnHour(t *testing.T) {
	d := newDay(t, "", 3)
	d.OK(d.serve(rush))
	d.Equal("a write waited over a minute", d.slowestWrite > time.Minute, false)
}

func TestOneBudgetDoesNot(t *testing.T) {
	d := newDay(t, "pacing: {per_hour: 450}\n", 3)
	must.Fail(t, d.serve(rush), "a write has waited")
}

func newDay(t testing.TB, pacing string, starts int) *day {
	return &day{starts: starts, askedAt: map[int64]time.Time{}, World: harness.New(t, policy+pacing, harness.Paced, func(w *harness.World) {
		w.Options.JobLease, w.AllowErrors = time.Hour, true
		w.GitHub.EnforceLimits(fakegithub.NewContent)
	})}
}

// serve opens pull requests for a while, and plays them to their end. It stops at a late reaction or write, or a rate limit.
func (d *day) serve(opening time.Duration) error {
	for mark, elapsed := 0, time.Duration(0); elapsed < opening || len(d.pulls) > 0; elapsed += tick {
		if elapsed < opening && elapsed%openEvery == 0 {
			d.open()
		}
		d.pulls = slices.DeleteFunc(d.pulls, d.play)
		if elapsed%sweepEvery == 0 {
			d.OK(d.Bot.Sweep(d.Context()))
		}
		d.RunUntilIdle()
		d.runJobs()
		d.measure()
		switch {
		case d.slowestReaction > time.Minute:
			return fmt.Errorf("after %s, a command got no reaction within a minute", elapsed)
		case d.slowestWrite > 5*time.Minute:
			return fmt.Errorf("after %s, a write has waited for 5 minutes", elapsed)
		case d.GitHub.Limited() > 0:
			return fmt.Errorf("after %s, GitHub answered with a rate limit", elapsed)
		case elapsed > opening+12*time.Hour:
			return fmt.Errorf("%d pull requests never end", len(d.pulls))
		}
		if d.Advance(tick); (elapsed+tick)%time.Hour == 0 {
			requests := d.GitHub.Requests(mark)
			hour := trafficOf(requests)
			mark += len(requests)
			d.busiest = traffic{max(d.busiest.content, hour.content), max(d.busiest.other, hour.other), max(d.busiest.quota, hour.quota)}
		}
	}
	return nil
}

func (d *day) newFile() fakegithub.Change { return d.Change(fmt.Sprint("src/", d.Serial.Add(1))) }

func (d *day) open() {
	opened := must.Get(d.Repo.OpenPull(fakegithub.NewPull{Author: "gpu-signer", Title: "An update", Change: d.newFile()}))
	d.pulls = append(d.pulls, &pull{Thread: harness.Thread{Thread: opened, W: d.World}, steps: story, nextAt: d.Now().Add(peoplesGap)})
}

// play takes a pull request's next step if that is due, and tells whether its story has ended.
func (d *day) play(p *pull) (ended bool) {
	if d.Now().Before(p.nextAt) {
		return false
	}
	if len(p.steps) == 0 {
		p.ExpectLabels("core-approved gpu-pending hold pending-signatures tests-approved tests-ib-failure")
		d.Contains(p.StatusComment(), "### Merged")
		for kind, want := range map[string]int{"welcome": 1, "updated": 2, "hold": 1, "result": 3} {
			d.Equal(kind+" comments", len(p.BotComments(kind)), want)
		}
		return true
	}
	switch step := p.steps[0]; step {
	case fail:
		if len(p.BotComments("result")) == p.results {
			p.nextAt = d.Now().Add(time.Minute)
			return false
		}
		p.results++
	case push:
		must.Get(p.ForcePush(d.newFile()))
	case button:
		d.OK(p.Merge("core-signer", "merge"))
	case "+core":
		d.say(p, "core-signer", step)
	default:
		d.say(p, "gpu-signer", step)
	}
	p.steps, p.nextAt = p.steps[1:], d.Now().Add(peoplesGap)
	return false
}

func (d *day) say(p *pull, by, text string) {
	id := must.Get(p.Comment(by, text))
	if isRemark := strings.ContainsAny(text, ".?"); !isRemark {
		d.askedAt[id] = d.Now()
	}
}

func (d *day) runJobs() {
	for ; len(d.jobs) > 0 && !d.Now().Before(d.jobs[0].endsAt); d.jobs = d.jobs[1:] {
		d.Finish(d.jobs[0].Assignment, map[string]string{"unit": "1 test failed"}[d.jobs[0].Stage])
	}
	for range d.starts {
		d.takeJob()
	}
	d.RunUntilIdle()
}

func (d *day) takeJob() {
	runner := 0
	for slices.ContainsFunc(d.jobs, func(j job) bool { return j.runner == runner }) {
		runner++
	}
	name := fmt.Sprint("runner-", runner)
	claim := protocol.Claim{Runner: name, Session: name, Key: fmt.Sprint(d.Serial.Add(1)), CPUSlotFree: true}
	if taken := must.Get(d.Runner.Claim(d.Context(), claim)); taken != nil {
		d.jobs = append(d.jobs, job{taken, runner, d.Now().Add(jobTime)})
	}
}

func (d *day) measure() {
	activities := d.GitHub.Activities(d.activities)
	d.activities += len(activities)
	for _, a := range activities {
		if asked, waits := d.askedAt[a.ID]; waits && a.Kind == fakegithub.Reacted && a.Text == "+1" {
			d.slowestReaction = max(d.slowestReaction, a.Time.Sub(asked))
			delete(d.askedAt, a.ID)
		}
	}
	for _, asked := range d.askedAt {
		d.slowestReaction = max(d.slowestReaction, d.Now().Sub(asked))
	}
	backlog := must.Get(store.Get(d.Context(), d.Bot.Parts().Store, func(tx *store.Tx) (store.Backlog, error) { return tx.Backlog(store.OutboxLane) }))
	if backlog.Items > 0 {
		d.slowestWrite = max(d.slowestWrite, d.Now().Add(tick).Sub(backlog.Oldest))
	}
}

// traffic counts requests. Those in quota count against the primary limit of the REST API.
type traffic struct{ content, other, quota int }

func trafficOf(requests []fakegithub.Request) (t traffic) {
	for _, r := range requests {
		switch {
		case r.Write && strings.HasSuffix(r.Route, "/comments"):
			t.content++
		case r.Write:
			t.other++
		}
		if r.Route != fakegithub.GraphQLRoute && r.Status != http.StatusNotModified && !strings.HasPrefix(r.Route, "/app") {
			t.quota++
		}
	}
	return t
}
