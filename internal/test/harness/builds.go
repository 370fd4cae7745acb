package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// WithBuild returns a configuration with one integration build of acme/widgets.
func WithBuild(keys string) string {
	return Manual + "integration_builds:\n  - {repository: acme/widgets, branch: main, " + keys + "}\n"
}

// WithBaseline is Manual with a nightly integration build.
const WithBaseline = Manual + `
integration_builds:
  - {repository: acme/widgets, branch: main, schedule: "0 3 * * *"}
`

// TwiceDaily is a schedule for WithBuild. The clock starts at 10:00 in Zurich.
const TwiceDaily = `schedule: "0 11,23 * * *", time_zone: Europe/Zurich`

// RequestBuild asks for every configured integration build, as an admin does.
func (w *World) RequestBuild() {
	w.Helper()
	w.WriteStore(func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.Options.Config.IntegrationBuilds, "admin")
		return err
	})
}

// RunSchedules moves the clock, starts the builds that are due, and runs until idle.
func (w *World) RunSchedules(d time.Duration) {
	w.Helper()
	w.Advance(d)
	w.OK(w.Bot.Parts().FireSchedules(w.Context()))
	w.RunUntilIdle()
}

// BuildWith runs a build whose one job passes and fails some tests.
func (w *World) BuildWith(passed, failed string) {
	w.Helper()
	w.Advance(time.Minute)
	w.RequestBuild()
	w.RunUntilIdle()
	job := w.TakeJob()
	results := report.Results{Passed: report.NewTestSet(strings.Fields(passed)...)}
	results.Counts = report.Counts{Passed: len(strings.Fields(passed)), Failed: len(strings.Fields(failed))}
	for test := range strings.FieldsSeq(failed) {
		results.Failures = append(results.Failures, report.Case{Test: test, Status: report.Failed, Finding: report.Finding{Headline: "error in " + test}})
	}
	w.OK(w.Runner.SendResults(w.Context(), job.Lease, results))
	w.Finish(job, failed)
	w.RunUntilIdle()
}

// BreakBaseline runs a build in which the test sort fails.
func (w *World) BreakBaseline() {
	w.Helper()
	w.RequestBuild()
	w.RunUntilIdle()
	w.FailSort()
	w.Advance(3 * time.Hour)
}

// AllBuilds returns the oldest first.
func (w *World) AllBuilds() (builds []ib.Build) {
	w.Helper()
	w.ReadStore(func(tx *store.Tx) (err error) {
		builds, err = ib.List(tx, store.Series{}, 0, 100)
		return err
	})
	slices.Reverse(builds)
	return builds
}

// ExpectBuilds takes each build as "day-time state", oldest first.
func (w *World) ExpectBuilds(want ...string) []ib.Build {
	w.Helper()
	var got []string
	builds := w.AllBuilds()
	for _, b := range builds {
		got = append(got, fmt.Sprint(strings.TrimPrefix(b.Name, "main_2026-03-"), " ", b.State))
	}
	w.Equal("builds", got, want)
	return builds
}

// ExpectOwnIssues checks the states of the issues that the bot has opened, and returns the last.
func (w *World) ExpectOwnIssues(want ...string) (last Thread) {
	w.Helper()
	var states []string
	for number := 1; w.Repo.Thread(number) != nil; number++ {
		if view := w.Repo.Thread(number).View(); view.Author == w.GitHub.BotLogin() {
			states, last = append(states, view.State), Thread{w.Repo.Thread(number), w}
		}
	}
	w.Equal("the bot's issues", states, want)
	return last
}
