package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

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

// WithBuild returns a policy with one integration build of acme/widgets.
func WithBuild(keys string) string {
	return Manual + "integration_builds:\n  - {repository: acme/widgets, branch: main, " + keys + "}\n"
}

// The world starts at 10:00 in Zurich.
const TwiceDaily = `schedule: "0 11,23 * * *", time_zone: Europe/Zurich`

func (w *World) RequestBuild() {
	w.Helper()
	w.WriteStore(func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, w.Options.Config.IntegrationBuilds, "admin")
		return err
	})
}

// RunSchedules moves the clock and does what Run would.
func (w *World) RunSchedules(d time.Duration) {
	w.Helper()
	w.Advance(d)
	w.OK(w.Bot.Parts().FireSchedules(w.Context()))
	w.RunUntilIdle()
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

const WithBaseline = Manual + `
integration_builds:
  - {repository: acme/widgets, branch: main, schedule: "0 3 * * *"}
`
