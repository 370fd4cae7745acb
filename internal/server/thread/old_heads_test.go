package thread_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const testsOnPush = harness.Manual + "rules: {test_on_push: true}\n"

// pass lets time go by in steps, so that the bot can try again and again.
func pass(w *harness.World, d time.Duration) {
	w.Helper()
	for end, step := w.Now().Add(d), time.Second; w.Now().Before(end); step = min(2*step, time.Minute) {
		w.Wait(min(step, end.Sub(w.Now())))
	}
}

// pushAsTester returns the new head, which the bot has not seen yet.
func pushAsTester(pull harness.Thread) string {
	pull.W.Advance(20 * time.Second)
	change := pull.W.Change("src/pushed.cc")
	change.By = "core-signer"
	return must.Get(pull.Push(change))
}

// expectJobOn takes the one job that waits.
func expectJobOn(w *harness.World, head string) {
	w.Helper()
	job := w.TakeJob()
	if job == nil {
		w.Fatal("no job waits")
		return
	}
	w.Equal("the tested commit", job.Checkouts[0].Heads[0].SHA, head)
	w.Finish(job, "")
	w.ExpectNoJob()
}

func TestAnOldHeadAfterAPushLosesNoTest(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(harness.Thread){
		"a read":  func(harness.Thread) {},
		"a sweep": func(pull harness.Thread) { pull.W.Sweep() },
		"a later webhook": func(pull harness.Thread) {
			pull.W.Advance(time.Second)
			pull.Edit("contributor", "Another title", "")
		},
		"a read before the push's webhook": func(pull harness.Thread) {
			late := pull.W.GitHub.TakeDeliveries()
			pull.W.Sweep()
			for _, d := range late {
				pull.W.PostWebhook(d)
			}
		},
	} {
		for _, lag := range []time.Duration{3 * time.Second, 5 * time.Minute} {
			t.Run(name+"/"+lag.String(), func(t *testing.T) {
				w := harness.New(t, testsOnPush)
				pull := w.Open(fakegithub.NewPull{Fork: true})
				w.Repo.SetLag(fakegithub.Lag{Head: lag})
				head := pushAsTester(pull)
				meanwhile(pull)
				w.RunUntilIdle()
				pull.ExpectCheck("in_progress")
				w.Contains(pull.StatusComment(), "although `"+head[:7]+"` was pushed")
				pass(w, 2*lag)
				expectJobOn(w, head)
				pull.OnlyComment("updated")
				w.ExpectAbsent(pull.StatusComment(), "although")
			})
		}
	}
}

func TestAFailedReadOfTheBranchTurnsNoHeadBack(t *testing.T) {
	w := harness.New(t, testsOnPush)
	pull := w.Open(fakegithub.NewPull{Fork: true})
	w.Repo.SetLag(fakegithub.Lag{Head: 3 * time.Minute})
	w.FailRequests("GET", "/git/ref/heads/pull-")
	head := pushAsTester(pull)
	w.RunUntilIdle()
	pass(w, 10*time.Minute)
	expectJobOn(w, head)
	pull.OnlyComment("updated")
}

func TestWhileTheHeadIsInDoubtOnlyVetoesCount(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.Repo.SetLag(fakegithub.Lag{Head: 2 * time.Minute})
	head := pull.PushChange()
	unseen, merge := pull.Say("core-signer", "+1"), pull.Say("core-signer", "merge")
	approval := pull.Say("core-signer", "+1 at "+head)
	pull.ExpectReaction(approval, "eyes")
	pull.ExpectReaction(pull.Say("core-signer", "hold"), "+1")
	pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
	pass(w, 5*time.Minute)
	pull.ExpectReaction(approval, "+1")
	pull.ExpectReaction(merge, "-1")
	pull.ExpectReaction(unseen, "-1")
	w.Contains(pull.BotComments("reply")[0].Body, "slow to show", "+1 at "+head)
	pull.ExpectLabels("core-approved hold pending-signatures tests-pending")
}

func TestAForcePushBackIsFollowed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		polling, lost, unreadableBranch bool
		after, within                   time.Duration
	}{
		"by its webhook":          {after: time.Second},
		"by the sweep":            {lost: true, after: time.Minute},
		"just after the push":     {lost: true, after: time.Second, within: 40 * time.Second},
		"by polling":              {polling: true, after: time.Minute},
		"from a fork out of view": {lost: true, unreadableBranch: true, after: time.Second, within: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			var options []harness.Option
			if c.polling {
				options = append(options, harness.Polling)
			}
			w := harness.New(t, harness.Manual, options...)
			pull := w.Open(fakegithub.NewPull{Fork: true})
			w.Sweep()
			first := pull.View().Head
			pull.PushChange()
			w.Sweep()
			if c.unreadableBranch {
				w.Intercept("GET", "/git/ref/heads/pull-", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { rw.WriteHeader(http.StatusNotFound) })
			}
			w.Advance(c.after)
			w.OK(pull.ResetHead(first))
			if c.lost {
				w.GitHub.TakeDeliveries()
			}
			if w.RunUntilIdle(); c.lost || c.polling {
				w.Sweep()
			}
			pass(w, c.within)
			w.Equal("comments on pushes", len(pull.BotComments("updated")), 2)
			pull.Say("core-signer", "please test")
			w.Sweep()
			expectJobOn(w, first)
		})
	}
}

func TestAPollThatShowsTheOldHeadIsRepeated(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.Polling)
	pull := w.OpenPull()
	w.Sweep()
	w.Repo.SetLag(fakegithub.Lag{Head: 30 * time.Second})
	head := pull.PushChange()
	for range 5 {
		w.Sweep()
		w.Advance(15 * time.Second)
	}
	w.Contains(pull.OnlyComment("updated").Body, head[:7])
}
