package flaky_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestAQuarantinedTestIsShownAndDoesNotReject(t *testing.T) {
	harness.OnBothDatabases(t, harness.WithBuild(""), func(w *harness.World) {
		issue, _ := quarantined(w)
		w.Contains(lastReply(issue), "**Quarantined.**", "2026-04-01")
		w.Restart(harness.WithBuild(""))
		pull := tested(w, races)
		pull.ExpectLabels("core-pending pending-signatures tests-approved")
		w.ExpectNoJob()
		const note = "**quarantined** by `core-signer` until 2026-04-01: `it races on MI300`"
		w.Contains(pull.ResultComment(), "+1\n", "counts as passed", "`Sort.Large` of `unit`", note)
		w.Contains(pull.StatusComment(), "passed, but for quarantined tests")
		w.Equal("the run's state", harness.Decode[api.Run](w.Visitor(), "runs/3").State, "passed")
		for _, page := range []string{"/runs/3", "/flaky"} {
			w.Contains(w.Visitor().Page(page), "by core-signer until 2026-04-01: it races on MI300")
		}
		w.Equal("the cost", ranking(w.Visitor()), []string{"Sort.Large 1 1"})

		// The pass stands, and the next run is judged without the quarantine.
		pull.Say(lead, "unquarantine Sort.Large")
		pull.ExpectLabel("tests-approved")
		tested(w, races).ExpectLabel("tests-rejected")
	})
}

func TestAQuarantineCoversNothingButItsKnownCause(t *testing.T) {
	t.Parallel()
	changed := func(change func(*report.Results)) ending { return ending{sort: race, change: change} }
	for name, c := range map[string]struct {
		ending
		says string
	}{
		"another cause":     {ending{sort: other}, "quarantine does not cover this failure"},
		"a second cause":    {ending{sort: race + "\nunit.cc:9: Failure\n" + other}, "quarantine does not cover this failure"},
		"another test":      {ending{sort: race, scan: other}, "**New**"},
		"another exit code": {ending{sort: race, exitCode: 139}, "not accepted automatically, because a job"},
		"a later error":     {ending{sort: race, after: "error: cannot link the benchmarks\n"}, "not accepted automatically, because a job"},
		"a time-out":        {ending{sort: race, outcome: string(protocol.OutcomeTimedOut)}, "timed out"},
		"a broken report":   {changed(func(r *report.Results) { r.Problems = []string{"a.xml is cut"} }), "a.xml is cut"},
		"no cause": {changed(func(r *report.Results) {
			for i := range r.Failures {
				r.Failures[i].Finding = report.Finding{NamedOnly: true}
			}
		}), "quarantine does not cover this failure"},
		"a crash of the program": {changed(func(r *report.Results) {
			for i, c := range r.Failures {
				if c.Test == "unit" {
					r.Failures[i].Status = report.Errored
				}
			}
		}), "`unit` in"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, policy+"accept_ib_failures: true\n")
			quarantined(w)
			pull := tested(w, c.ending)
			pull.ExpectLabel("tests-rejected")
			w.Contains(pull.ResultComment(), c.says)
		})
	}
}

func TestAQuarantineDoesNotCoverTestsThatDidNotRun(t *testing.T) {
	w := harness.New(t, policy)
	quarantined(w)
	build(w, ending{change: func(r *report.Results) { r.Passed, r.Counts.Passed = report.NewTestSet("unit", "later"), 2 }})
	pull := tested(w, races)
	pull.ExpectLabel("tests-rejected")
	w.Contains(pull.ResultComment(), "did not run all the IB's tests")

	build(w, ending{sort: race, outcome: string(protocol.OutcomeTimedOut)})
	pull = tested(w, races)
	pull.ExpectLabel("tests-rejected")
	w.Contains(pull.ResultComment(), "no integration build ran that job to its end")
}

func TestQuarantinedFailuresJoinThoseOfTheBuild(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string][2]string{
		"":                           {"tests-rejected", "ignore tests-rejected"},
		"accept_ib_failures: true\n": {"tests-approved", "with the same cause or is quarantined"},
	} {
		t.Run(want[0], func(t *testing.T) {
			w := harness.New(t, policy+setting)
			quarantined(w)
			w.PushTo(w.Repo)
			build(w, ending{scan: other})
			pull := tested(w, ending{sort: race, scan: other})
			pull.ExpectLabel(want[0])
			w.Contains(pull.ResultComment(), want[1])
		})
	}
}

func TestStagesThatNeedAnExcusedJobStillRun(t *testing.T) {
	w := harness.New(t, strings.Replace(policy, "build: make", "build: make\n      later: {needs: build, run: make later}", 1))
	quarantined(w)
	for detail, label := range map[string]string{"": "tests-approved", "it broke": "tests-rejected"} {
		pull := tested(w, races)
		pull.ExpectLabel("tests-started")
		w.EndJob(detail)
		w.RunUntilIdle()
		pull.ExpectLabel(label)
	}
	tested(w, ending{sort: other}).ExpectLabel("tests-rejected")
	w.RequestBuild()
	w.RunUntilIdle()
	races.finish(w, w.TakeJob())
	w.ExpectNoJob()
}

func TestAPassOnRetryShowsHowAQuarantinedFailureEnds(t *testing.T) {
	w := harness.New(t, strings.Replace(policy, "build: make", "build: {run: make, retries: 1}\n      later: {needs: build, run: make later}", 1))
	w.RequestBuild()
	w.RunUntilIdle()
	races.finish(w, w.TakeJob())
	passes.finish(w, w.TakeJob())
	passes.finish(w, w.TakeJob())
	w.Equal("flaky tests", ranking(w.Visitor()), []string{"Sort.Large 1 1"})
	w.OpenIssue("Sort.Large is flaky").Say(lead, ask)
	pull := tested(w, races)
	races.finish(w, w.TakeJob())
	passes.finish(w, w.TakeJob())
	pull.ExpectLabel("tests-approved")
}

func TestAKnownFailureOfTheLastAttemptHidesNoneOfAnEarlierOne(t *testing.T) {
	noTests := func(r *report.Results) { *r = report.Results{} }
	for name, c := range map[string]struct {
		first ending
		label string
	}{
		"the known cause twice":        {races, "tests-approved"},
		"a test that has since passed": {ending{scan: other}, "tests-approved"},
		"two known causes":             {ending{sort: "Expected: it ends in time"}, "tests-approved"},
		"another cause":                {ending{sort: other}, "tests-rejected"},
		"a time-out":                   {ending{sort: race, outcome: "timed_out"}, "tests-rejected"},
		"outside the tests":            {ending{sort: race, change: noTests}, "tests-rejected"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, policy)
			build(w, ending{sort: "Expected: it ends in time"}, passes)
			quarantined(w)
			w.Restart(strings.Replace(policy, "build: make", "build: {run: make, retries: 1}", 1))
			pull := tested(w, c.first)
			races.finish(w, w.TakeJob())
			pull.ExpectLabel(c.label)
			w.Equal("the reason", strings.Contains(pull.ResultComment(), "an earlier attempt of a job failed in another way"), c.label == "tests-rejected")
		})
	}
}

func TestAStageDoesNotRunWithoutTheArtifactsOfAnExcusedJob(t *testing.T) {
	w := harness.New(t, strings.Replace(policy, "build: make", "build: {run: make, artifacts: [out]}\n      later: {needs: build, run: make later}", 1))
	quarantined(w)
	pull := tested(w, races)
	pull.ExpectLabel("tests-rejected")
	w.Contains(pull.ResultComment(), "not accepted automatically, because the jobs that need a failed one did not run")

	pull.Say(lead, "retest")
	job := w.TakeJob()
	w.LeaveTraces(job, func(what string) string { return what })
	races.finish(w, job)
	w.Equal("inputs", len(w.TakeJob().Inputs), 1)
}

func TestAMergeGroupIsJudgedByTheQuarantinesOfItsOwnTime(t *testing.T) {
	t.Parallel()
	for comment, state := range map[string]string{"status": "merged", "unquarantine `Sort.Large`": "open"} {
		t.Run(state, func(t *testing.T) {
			w := harness.New(t, policy)
			w.Installation.Grant("merge_queues")
			w.GitHub.RevokeTokens()
			w.Repo.RequireCheck("main", "pleasetest")
			w.Repo.RequireMergeQueue("main", fakegithub.QueueOptions{})
			issue, _ := quarantined(w)
			pull := tested(w, races)
			pull.Say(lead, "+1")
			issue.Say(lead, comment)
			pull.Say(lead, "merge")
			races.finish(w, w.TakeJob())
			w.Wait(2 * time.Second)
			pull.ExpectState(state)
		})
	}
}

func TestAQuarantineIsRefusedWithItsReason(t *testing.T) {
	w := harness.New(t, policy)
	build(w, races, passes)
	for _, c := range [][3]string{
		{"contributor", ask, "Nothing was done"},
		{lead, strings.Replace(ask, "2026-04-01", "2026-03-01", 1), "between today, 2026-03-02, and 2026-05-31, which is 90 days ahead"},
		{lead, strings.Replace(ask, "2026-04-01", "2026-06-01", 1), "90 days ahead"},
		{lead, strings.Replace(ask, "Sort.Large", "sort.large", 1), "Did you mean `Sort.Large`?"},
		{lead, "quarantine `Sort.Large` until 2026-04-01", "needs a reason"},
		{lead, "unquarantine `Sort.Large`", "is not in quarantine"},
	} {
		pull := w.OpenPull()
		pull.Say(c[0], c[1])
		w.Contains(lastReply(pull), c[2])
	}
	tested(w, races).ExpectLabel("tests-rejected")
}

func TestDeletingOrEditingTheCommentChangesTheQuarantine(t *testing.T) {
	w := harness.New(t, policy)
	issue, comment := quarantined(w)
	w.Advance(time.Minute)
	w.OK(issue.EditComment(lead, comment, strings.Replace(ask, "04-01", "04-02", 1)))
	w.RunUntilIdle()
	w.Contains(w.Visitor().Page("/flaky"), "until 2026-04-02: it races")

	// A renewal elsewhere outlasts the first comment.
	pull := w.OpenPull()
	renewal := pull.Say("gpu-signer", ask)
	w.OK(issue.DeleteComment(lead, comment))
	w.RunUntilIdle()
	tested(w, races).ExpectLabel("tests-approved")
	w.OK(pull.DeleteComment("gpu-signer", renewal))
	w.RunUntilIdle()
	tested(w, races).ExpectLabel("tests-rejected")
}

func TestAQuarantineEndsAfterItsLastDayAndSaysSoOnce(t *testing.T) {
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		issue, _ := quarantined(w)
		w.Advance(time.Date(2026, 4, 1, 23, 0, 0, 0, time.UTC).Sub(w.Now()))
		w.Sweep()
		tested(w, races).ExpectLabel("tests-approved")
		w.Advance(time.Hour)
		tested(w, races).ExpectLabel("tests-rejected")
		w.OnThreeReplicas(func(p bot.Parts) error {
			tracker := flaky.Tracker{Store: p.Store, Gate: gate.Open{}, Config: func() *config.Config { return w.Options.Config }}
			return tracker.Expire(w.Context())
		})
		w.Sweep()
		w.Contains(issue.OnlyComment("released").Body, "`Sort.Large` ran out on 2026-04-01")
	})
}

func TestAQuarantineEndsOnceTheTestHasPassedForLongEnough(t *testing.T) {
	t.Parallel()
	for every, needed := range map[time.Duration]int{12 * time.Hour: 20, 7 * time.Hour: 24} {
		t.Run(fmt.Sprint(every), func(t *testing.T) {
			w := harness.New(t, policy)
			issue, _ := quarantined(w)
			build(w, passes, passes, ending{sort: other})
			for range needed {
				w.Equal("releases", len(issue.BotComments("released")), 0)
				w.Advance(every)
				build(w, passes)
			}
			build(w, passes)
			w.Contains(issue.OnlyComment("released").Body, fmt.Sprintf("has passed %d integration builds in a row", needed))
			tested(w, races).ExpectLabel("tests-rejected")
		})
	}
}
