package thread_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/contract"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestBotKeepsToGitHubsDescription(t *testing.T) {
	w := harness.NewUninstalled(t, harness.Automatic)
	checker := contract.Watch(t, w.GitHub)
	w.Install()
	pull := w.Open(fakegithub.NewPull{Fork: true})
	for _, text := range []string{"help", "hold", "unhold", "close", "reopen", "please test"} {
		pull.Say("core-signer", text)
	}
	w.EndJob("a test failed")
	w.RunUntilIdle()
	pull.ExpectCheck("failure")
	must.Get(pull.Push(w.Change("src/mended.cc")))
	w.Sweep()
	pull.Say("core-signer", "please test")
	w.EndJob("")
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
	for _, problem := range checker.Problems() {
		t.Error(problem)
	}
}

func TestWritesQueuedDuringASuspensionAreSentAfterIt(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenStarted()
		job := w.TakeJob()
		id := pull.Write("core-signer", "+1")
		w.ReconcileOnly()
		w.Installation.Suspend()
		w.AllowErrors = true
		w.Finish(job, "")
		for range 40 {
			w.Wait(time.Hour)
		}
		w.Sweep()
		pull.ExpectLabels("core-pending pending-signatures tests-started")
		held := pull.Write("core-signer", "hold")

		w.Installation.Unsuspend()
		w.Sweep()
		w.Wait(5 * time.Minute)
		pull.ExpectLabels("core-approved hold pending-signatures tests-approved")
		pull.ExpectReaction(id, "+1")
		pull.ExpectReaction(held, "+1")
		pull.OnlyComment("result")
		w.Contains(pull.StatusComment(), "passed in")
	})
}

func TestTransferredRepositoryKeepsItsThreadsAndPendingWrites(t *testing.T) {
	t.Parallel()
	for _, private := range []bool{false, true} {
		t.Run(fmt.Sprint("private ", private), func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			w.Repo.SetPrivate(private)
			w.GitHub.Install("umbrella", fakegithub.InstallOptions{})
			pull := w.OpenTested()
			id := pull.Write("core-signer", "+1")
			w.ReconcileOnly()
			w.OK(w.Repo.Transfer("umbrella"))
			// The old installation's token is refused before the webhook comes.
			if _, err := w.Bot.Step(t.Context()); err == nil {
				t.Error("the old installation could still write")
			}
			w.Wait(time.Minute)
			pull.ExpectReaction(id, "+1")
			pull.ExpectLabels("core-approved fully-signed tests-approved")
			w.Sweep()
			pull.Say("core-signer", "merge")
			pull.ExpectState("merged")
			w.Contains(pull.StatusComment(), "/threads/umbrella/widgets/1")
		})
	}
}

func TestMergeDoesNotWaitForMergeable(t *testing.T) {
	w := harness.New(t, harness.Automatic)
	pull := w.OpenTested()
	w.OK(pull.DelayMergeable(100))
	pull.Say("core-signer", "+1")
	pull.ExpectState("merged")
}

func TestRerunOnAForksCheckFindsItsPullRequest(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.Open(fakegithub.NewPull{Fork: true})
	pull.Say("core-signer", "please test")
	w.EndJob("a test failed")
	w.Wait(time.Minute)
	runs := pull.CheckRuns()
	for _, press := range []func() error{
		func() error { return w.Repo.Rerun("core-signer", runs[len(runs)-1].ID) },
		func() error { return w.Repo.RerunAll("core-signer", pull.View().Head) },
	} {
		w.OK(press())
		click := w.GitHub.TakeDeliveries()[0]
		w.Contains(string(click.Body), `"head_branch":null,"pull_requests":[]`)
		w.PostWebhook(click)
		w.RunUntilIdle()
		pull.ExpectLabels("core-pending pending-signatures tests-started")
		w.EndJob("it failed again")
		w.Wait(time.Minute)
	}
}

func TestLabelThatGitHubWouldRefuseIsFoundInTheConfiguration(t *testing.T) {
	for length, fits := range map[int]bool{50: true, 51: false} {
		category := strings.Repeat("c", length-len("-approved"))
		_, err := config.Parse("pleasetest.yaml", []byte(strings.Replace(harness.Manual, "gpu:", category+":", 1)))
		if fits != (err == nil) || err != nil && !strings.Contains(err.Error(), "GitHub allows 50") {
			t.Errorf("a label of %d characters: %v", length, err)
		}
	}
}

func TestStaleCheckIsReplaced(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenTested()
	w.Wait(15 * 24 * time.Hour)
	pull.Say("core-signer", "+1")
	pull.ExpectCheck("success")
}

func TestFullSetOfLabelsKeepsNoStaleApproval(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	pull.Say("core-signer", "+1")
	var others []string
	for i := range 100 - len(pull.View().Labels) {
		others = append(others, fmt.Sprint("topic-", i))
	}
	w.OK(pull.AddLabels("writer", others...))
	ours := func() []string {
		return slices.DeleteFunc(pull.View().Labels, func(name string) bool { return strings.HasPrefix(name, "topic-") })
	}
	pull.Write("core-signer", "hold")
	pull.ExpectReaction(pull.Say("core-signer", "-1"), "+1")
	w.Equal("with no room for the new ones", ours(), "[tests-pending]")
	w.Contains(pull.StatusComment(), "rejected")
	w.OK(pull.RemoveLabel("writer", others[0]))
	w.RunUntilIdle()
	w.Equal("once there is room", ours(), "[core-rejected hold pending-signatures tests-pending]")
}

func TestOneCommentMentionsFewerThanFifty(t *testing.T) {
	var watchers []string
	for i := range 60 {
		watchers = append(watchers, fmt.Sprintf("watcher-%d: [src/]", i))
	}
	w := harness.New(t, harness.Manual+"watchers: {"+strings.Join(watchers, ", ")+"}\n")
	welcome := w.OpenPull().OnlyComment("welcome").Body
	w.Equal("mentions", strings.Count(welcome, "@"), 45)
	w.Contains(welcome, "@core-signer", "16 more")
}

func TestRevokedTokenDelaysNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.GitHub.RevokeTokens()
	mark := w.RequestCount()
	pull.ExpectReaction(pull.Say("core-signer", "hold"), "+1")
	w.Equal("the first answer", w.GitHub.Requests(mark)[0].Status, http.StatusUnauthorized)
	w.Equal("new tokens", w.CountRequests(mark, "POST", "/access_tokens"), 1)
}
