// Package capacity_test measures how many pull requests one installation serves under GitHub's limits, on a simulated clock.
package capacity_test

import (
	"flag"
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

var (
	opening = flag.Duration("capacity.for", 8*time.Minute, "for how long pull requests are opened, in simulated time")
	perHour = flag.Int("capacity.rate", 30, "how many are opened in an hour")
	claims  = flag.Int("capacity.claims", 3, "how many jobs may start in a tick; with 1 they wait in the queue")
)

const (
	jobTime    = 20 * time.Minute
	peoplesGap = 10 * time.Minute
	sweepEvery = 5 * time.Minute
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
	pulls []*pull
	jobs  []job
	// askedAt has the time of each command that has no reaction yet, by comment.
	askedAt                       map[int64]time.Time
	commands, activities          int
	slowestReaction, slowestWrite time.Duration
}

func TestThirtyPullRequestsAnHour(t *testing.T) {
	d := &day{askedAt: map[int64]time.Time{}, World: harness.New(t, policy, harness.Paced, func(w *harness.World) {
		w.Options.JobLease = time.Hour
		w.GitHub.EnforceLimits(fakegithub.NewContent)
	})}
	d.AllowErrors = true
	start, nextOpening, opened := d.Now(), d.Now(), 0
	var busiest traffic
	for mark, elapsed := 0, time.Duration(0); elapsed < *opening || len(d.pulls) > 0; elapsed = d.Now().Sub(start) {
		if elapsed > *opening+12*time.Hour {
			t.Fatalf("%d pull requests never end", len(d.pulls))
		}
		if elapsed < *opening && !d.Now().Before(nextOpening) {
			d.open()
			nextOpening, opened = nextOpening.Add(time.Hour/time.Duration(*perHour)), opened+1
		}
		d.pulls = slices.DeleteFunc(d.pulls, d.play)
		if elapsed%sweepEvery == 0 {
			// It fails under a rate limit, and those are counted.
			_ = d.Bot.Sweep(t.Context())
		}
		d.RunUntilIdle()
		d.runJobs()
		d.measure()
		if d.Advance(tick); (elapsed+tick)%time.Hour == 0 {
			requests := d.GitHub.Requests(mark)
			hour := trafficOf(requests)
			mark += len(requests)
			t.Logf("hour %d ends with %d open: %+v", (elapsed+tick)/time.Hour, len(d.pulls), hour)
			busiest = traffic{max(busiest.content, hour.content), max(busiest.other, hour.other), max(busiest.quota, hour.quota)}
		}
	}
	t.Logf("%d pull requests, %d commands; the slowest reaction took %s, and the slowest write of any kind %s; %d rate limits",
		opened, d.commands, d.slowestReaction, d.slowestWrite, d.GitHub.Limited())
	t.Logf("the most in an hour: %d new comments, %d other writes, %d of the 5,000 REST requests", busiest.content, busiest.other, busiest.quota)
	if len(d.askedAt) > 0 || d.slowestReaction > time.Minute || d.slowestWrite > time.Minute || d.GitHub.Limited() > 0 {
		t.Errorf("want every write within a minute, and no rate limit; %d commands have no reaction", len(d.askedAt))
	}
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
		d.commands++
	}
}

func (d *day) runJobs() {
	for ; len(d.jobs) > 0 && !d.Now().Before(d.jobs[0].endsAt); d.jobs = d.jobs[1:] {
		d.Finish(d.jobs[0].Assignment, map[string]string{"unit": "1 test failed"}[d.jobs[0].Stage])
	}
	for range *claims {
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
