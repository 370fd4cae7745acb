package thread_test

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAStackedPullRequestMergesOnlyTheFilesThatWereSigned(t *testing.T) {
	for guard, state := range map[string]string{"strict": "merged", "lax": "open"} {
		t.Run(guard, func(t *testing.T) {
			w := harness.New(t, `
repositories: [acme/widgets]
merge: {automatic: true}
categories: {core: {signers: [core-signer], paths: [src/]}, auth: {signers: [auth-signer], paths: [auth/]}}
pipelines: {default: {stages: {build: make}}}
`)
			must.Get(w.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"auth/guard": "lax"}}))
			lower := w.Open(fakegithub.NewPull{Number: 7, Change: fakegithub.Change{Files: map[string]string{"auth/guard": "strict"}}})
			upper := w.Open(fakegithub.NewPull{Number: 8, Head: lower.View().Head})
			must.Get(upper.Push(fakegithub.Change{Files: map[string]string{"auth/guard": guard, "src/a.c": "a"}}))
			w.Wait(time.Minute)
			upper.Say("core-signer", "please test")
			passJobs(w, "build")
			if guard == "strict" {
				upper.Say("auth-signer", "+1")
			}
			w.OK(lower.Merge(fakegithub.AdminLogin, "merge"))
			w.Wait(time.Minute)
			upper.Say("core-signer", "+1")
			upper.ExpectState(state)
			if state == "open" {
				w.Wait(time.Minute)
				upper.Say("auth-signer", "+1")
				upper.ExpectState("merged")
			}
		})
	}
}
