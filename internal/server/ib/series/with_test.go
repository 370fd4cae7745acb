package series_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestABuildTakesInAndFollowsTheStandingWith(t *testing.T) {
	w := harness.NewUninstalled(t, harness.WithBuild("after_merge: true, tag: true, with: {acme/recipes: main}")+"with: [acme/recipes, acme/library]\n")
	w.CreateRepo("acme/recipes", false)
	w.AllowErrors = true
	w.Install()
	w.Contains(w.ExpectBuilds("02-0900 waiting")[0].Detail, "every run needs acme/library beside it")
	library := w.CreateRepo("acme/library", false)
	w.Wait(time.Minute)
	job := w.TakeJob()
	w.Equal("checkouts", len(job.Checkouts), 3)
	w.Equal("its pin", job.Checkouts[2].BaseSHA, library.Tip("main"))
	w.Equal("its tag", library.Tag("main_2026-03-02-0900"), "")
	w.Finish(job, "")
	w.Sweep()
	w.ExpectBuilds("02-0900 passed")
	w.PushTo(library)
	w.RunUntilIdle()
	w.ExpectBuilds("02-0900 passed", "02-0901 running")
}

func TestABuildWithAStandingWithIsTheBaselineOfItsOwnRepositoryOnly(t *testing.T) {
	policy := strings.Replace(harness.WithBaseline, "[acme/widgets, acme/tools]", "{acme/widgets: {with: acme/tools}, acme/tools: {}}", 1)
	w := harness.NewUninstalled(t, policy+"  - {repository: acme/tools, branch: main}\n")
	tools := w.CreateRepo("acme/tools", false)
	w.Install()
	w.RunSchedules(0)
	w.RunSchedules(24 * time.Hour)
	w.FailSort()
	w.RunUntilIdle()
	w.PushTo(tools)
	for repo, want := range map[*fakegithub.Repo]string{w.Repo: "Compared with the integration build", tools: "No integration build"} {
		pull := w.Propose(repo, fakegithub.NewPull{})
		pull.Say("core-signer", "please test")
		w.FailSort()
		w.RunUntilIdle()
		w.Contains(pull.ResultComment(), want)
	}
}
